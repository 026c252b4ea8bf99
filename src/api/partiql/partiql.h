/* What the three operations that take PartiQL share. */
#ifndef DYNAMO_API_PARTIQL_PARTIQL_H
#define DYNAMO_API_PARTIQL_PARTIQL_H

#include "api/item/write.h"
#include "api/transaction/transaction.h"
#include "core/expr/partiql.h"
#include "core/request/shape.h"

/* Statement, Parameters and ReturnValuesOnConditionCheckFailure. */
extern const Field partiql_fields[];

/* A statement on one item, on its way to being run. */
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
 * These fill in the table, and then the read or the write, which has its
 * table even after an error.
 */
extern void partiql_open(ItemStatement *statement);
extern void partiql_prepare(ItemStatement *statement);

/* What a SELECT has read, or what a write returns; NULL if nothing. */
extern Json *partiql_result(const ItemStatement *statement);

/* One page of a SELECT: the reply to an ExecuteStatement request. */
extern Json *partiql_select(const Partiql *select, const Json *request);

#endif
