/* Locks and writes one row without the executor. */
#ifndef DYNAMO_STORE_DIRECT_WRITE_H
#define DYNAMO_STORE_DIRECT_WRITE_H

#include "core/store/plan.h"
#include "core/table/keys.h"

/* What a keyed statement is given, and what it gives back. */
typedef struct KeyedStatement
{
	PlanKind kind;
	const Key *key;
	const Jsonb *item;	  /* to be written, or NULL */
	const Jsonb **result; /* receives the row's item, unless it is NULL */
	uint64 rows;
} KeyedStatement;

/*
 * Does what the statement would do, as the current user.  Returns false,
 * having changed nothing, if the statement itself must run.
 */
extern bool direct_write(const Table *table, KeyedStatement *statement);

#endif
