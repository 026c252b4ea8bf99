/* Finds the attributes that a table's items have. */
#ifndef DYNAMO_SQL_VIEW_DISCOVERY_H
#define DYNAMO_SQL_VIEW_DISCOVERY_H

#include "fmgr.h"

#include "core/table/table.h"
#include "core/util/statement.h"

typedef struct Discovery
{
	const Table *table;
	const char *entity; /* SQL for an item's entity type, or NULL */
	const char *where;	/* SQL, or NULL */
	int max_depth;
	NullableDatum sample_percent; /* float8 */
} Discovery;

/* The columns of a row, which are those of dynamo_attributes(). */
enum
{
	DISCOVERED_ENTITY,
	DISCOVERED_PATH,
	DISCOVERED_TYPE
};

/* Visits a row for each entity, path and type, in that order. */
extern void discover(const Discovery *discovery, RowVisitor visit,
					 void *context);

/*
 * Returns the table that a function's first argument names, locked for
 * reading.
 */
extern const Table *table_argument(FunctionCallInfo fcinfo);

/*
 * Returns SQL that calls one of the extension's functions on the column
 * "item".  The function is in the same schema as the one that is running.
 * "arguments" is SQL for the remaining arguments.
 */
extern char *sql_call_on_item(FunctionCallInfo fcinfo, const char *function,
							  const char *arguments);
extern char *sql_text(Str text);

/*
 * Returns SQL for the string at the path that argument n gives, or NULL if
 * that argument is NULL.
 */
extern char *sql_entity(FunctionCallInfo fcinfo, int n);

#endif
