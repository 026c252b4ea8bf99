/*
 * Saved plans for the statements that reach a table's rows.
 *
 * The statements are SQL on the parent relation, or are equivalent to that
 * (see direct_partition.h), so grants, row-level security, triggers and
 * foreign keys all apply.  They run under the caller's search_path, so every
 * name in them, operators included, must be schema-qualified.
 */
#ifndef DYNAMO_STORE_PLAN_H
#define DYNAMO_STORE_PLAN_H

#include "core/table/table.h"
#include "core/util/statement.h"

#define SQL_OP(symbol) " OPERATOR(pg_catalog." symbol ") "

typedef enum PlanKind
{
	PLAN_FETCH,
	PLAN_LOCK,
	PLAN_INSERT,
	PLAN_UPSERT,
	PLAN_UPSERT_MANY,
	PLAN_UPDATE,
	PLAN_DELETE,
	PLAN_DELETE_RETURNING,
	PLAN_RANGE,
	PLAN_FETCH_AS_OWNER,
	PLAN_ENTRY_FETCH,
	PLAN_ENTRY_PUT,
	PLAN_ENTRY_DELETE,
	PLAN_ENTRY_TAKE,
	PLAN_FETCH_MANY_AS_OWNER,
	PLAN_ENTRY_PUT_MANY,
	PLAN_ENTRY_DELETE_MANY,
	PLAN_ENTRY_AWAIT_MANY,
	PLAN_COLLECTION_GROW,
	PLAN_COLLECTION_DELETE,
	PLAN_EXPIRED_RANGE,
	PLAN_EXPIRED_LOCK,
	PLAN_EXPIRED_FIND,
	PLAN_EXPIRED_DELETE,
	PLAN_COLLECTION_SIZE
} PlanKind;

/* Names a statement among those of one table. */
typedef struct PlanId
{
	PlanKind kind;
	int variant;
	Oid partition; /* if set, the plan names it and checks no privilege */
} PlanId;

extern void plans_init(void);

/*
 * Returns the saved plan, or NULL if there is none or it must be saved again.
 */
extern SPIPlanPtr plan_find(const Table *table, PlanId id);

/*
 * Prepares a plan, and saves it with the table.  The statement's own
 * conditions must reveal nothing about a row, not even by an error, because
 * they may run before those of row-level security.
 */
extern SPIPlanPtr plan_save(Table *table, PlanId id, const char *sql,
							const Arguments *arguments);

/* Like plan_save(), for a statement on no Table.  The plan is never freed. */
extern SPIPlanPtr plan_prepare(const char *sql, const Arguments *arguments);

/* Finds the plan, or else formats the statement and saves one. */
extern SPIPlanPtr plan_get(Table *table, PlanId id, const Arguments *arguments,
						   const char *format, ...) pg_attribute_printf(4, 5);

#endif
