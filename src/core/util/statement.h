/*
 * Runs SQL through SPI, handing each row to a callback.
 *
 * Each statement gets a fresh snapshot at READ COMMITTED, and sees the ones
 * before it.  Users' text goes in arguments, or through quote_identifier().
 */
#ifndef DYNAMO_UTIL_STATEMENT_H
#define DYNAMO_UTIL_STATEMENT_H

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/array.h"
#include "utils/jsonb.h"

#define STATEMENT_MAX_ARGUMENTS 12

/* Initialize this to {0}. */
typedef struct Arguments
{
	int count;
	Oid types[STATEMENT_MAX_ARGUMENTS];
	Datum values[STATEMENT_MAX_ARGUMENTS];
	bool nulls[STATEMENT_MAX_ARGUMENTS];
} Arguments;

/* These return the n of $n.  A NULL text is SQL's NULL. */
extern int argument_add(Arguments *arguments, Oid type, Datum value);
extern int argument_add_text(Arguments *arguments, const char *text);

/* Adds an array, and frees its ArrayBuildState. */
extern int argument_add_array(Arguments *arguments, ArrayBuildState *elements);

/* Returns NULL if there are none. */
extern ParamListInfo arguments_to_parameters(const Arguments *arguments);

static inline Arguments
arguments_of_text(const char *text)
{
	Arguments arguments = {0};

	argument_add_text(&arguments, text);
	return arguments;
}

/*
 * A visitor is called in the caller's memory context, with every column in
 * tts_values.  The row is gone afterwards.  Returning false ends a SELECT
 * early.
 */
typedef bool (*RowVisitor)(TupleTableSlot *row, void *context);

/* These return the number of rows.  arguments and visit may be NULL. */
extern uint64 statement_run(const char *sql, const Arguments *arguments,
							RowVisitor visit, void *context);
extern uint64 statement_run_plan(SPIPlanPtr plan, const Arguments *arguments,
								 RowVisitor visit, void *context);

/* These run a SELECT with the active snapshot instead of a fresh one. */
extern uint64 statement_run_in_snapshot(SPIPlanPtr plan,
										const Arguments *arguments,
										RowVisitor visit, void *context);
extern uint64 statement_read(const char *sql, RowVisitor visit, void *context);

/*
 * Runs as the extension's owner: see extension_owner() for when that is safe.
 */
extern uint64 statement_run_internal(const char *sql,
									 const Arguments *arguments,
									 RowVisitor visit, void *context);

#define statement_format(...) \
	statement_run(psprintf(__VA_ARGS__), NULL, NULL, NULL)

/* These visitors collect the first column.  context points at the result. */
extern bool collect_jsonb(TupleTableSlot *row, void *context); /* Jsonb * */
extern bool collect_int64(TupleTableSlot *row, void *context);
extern bool collect_texts(TupleTableSlot *row, void *context); /* List * */

#endif
