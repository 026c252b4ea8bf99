/* What the three operations that take PartiQL share. */
#ifndef DYNAMO_API_PARTIQL_PARTIQL_H
#define DYNAMO_API_PARTIQL_PARTIQL_H

#include "api/item/write.h"
#include "api/transaction/transaction.h"
#include "core/expr/partiql.h"
#include "core/messages/partiql.h"
#include "core/request/shape.h"

/* Statement, Parameters and ReturnValuesOnConditionCheckFailure. */
extern const Field partiql_fields[];

/* A statement on one item, with the results of each step that prepares it. */
typedef struct ItemStatement
{
	const Json *request; /* has partiql_fields */
	const char
		*operation; /* an Operation's own name, or NULL if it runs alone */
	const Partiql *parsed;

	/* If set, parsed has only its verb, names, RETURNING clause and size. */
	bool abridged;

	MemoryContext memory; /* for items and large parameters */
	Table *table;
	Read *read;	  /* for a SELECT */
	Write *write; /* for the rest */
} ItemStatement;

extern const Partiql *partiql_compile(const Json *request);

/*
 * Sets parsed and memory for one statement of a batch or a transaction.  A
 * large statement is abridged, and parsed again whenever all of it is needed.
 */
extern void partiql_compile_one_of_many(ItemStatement *statement);

/*
 * Frees what a step has left in the memory of such a statement, whether or not
 * the step failed.  A write is suspended.
 */
extern void partiql_suspend(ItemStatement *statement);

/*
 * partiql_open() sets the statement's table, and partiql_prepare() then sets
 * its read or write.  A write has its table even if preparing it fails.
 */
extern void partiql_open(ItemStatement *statement);
extern void partiql_prepare(ItemStatement *statement);

/*
 * Returns the item that a SELECT read or a write returns, or NULL if none.  It
 * outlasts the statement's memory.
 */
extern Json *partiql_result(const ItemStatement *statement);

/* Reads one page of a SELECT, and returns the reply to ExecuteStatement. */
extern Json *partiql_select(const Partiql *select, const Json *request);

#endif
