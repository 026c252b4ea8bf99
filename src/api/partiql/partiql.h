/* What the three operations that take PartiQL share. */
#ifndef DYNAMO_API_PARTIQL_PARTIQL_H
#define DYNAMO_API_PARTIQL_PARTIQL_H

#include "api/item/write.h"
#include "api/transaction/transaction.h"
#include "core/expr/partiql.h"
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
	Table *table;
	Read *read;	  /* for a SELECT */
	Write *write; /* for the rest */
} ItemStatement;

extern const Partiql *partiql_compile(const Json *request);

/*
 * partiql_open() sets the statement's table, and partiql_prepare() then sets
 * its read or write.  A write has its table even if preparing it fails.
 */
extern void partiql_open(ItemStatement *statement);
extern void partiql_prepare(ItemStatement *statement);

/* Returns the item that a SELECT read or a write returns, or NULL if none. */
extern Json *partiql_result(const ItemStatement *statement);

/* Reads one page of a SELECT, and returns the reply to ExecuteStatement. */
extern Json *partiql_select(const Partiql *select, const Json *request);

#endif
