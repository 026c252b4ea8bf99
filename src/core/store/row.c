/* Reads and writes one item by its key. */
#include "postgres.h"

#include "access/table.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "core/item/stored.h"
#include "core/store/absence.h"
#include "core/store/access_method.h"
#include "core/store/as_owner.h"
#include "core/store/change.h"
#include "core/store/direct_partition.h"
#include "core/store/direct_write.h"
#include "core/store/lookup.h"
#include "core/store/pgaudit.h"
#include "core/store/plan.h"
#include "core/store/read_barrier.h"
#include "core/store/row.h"
#include "core/store/validate_row.h"
#include "core/table/distribution.h"

#define MAX_TRIES 100

/* The arguments are the key columns and then, for a write, the item. */
static char *
statement_text(const Table *table, PlanId id)
{
	PlanKind kind = id.kind;
	bool sorted = table_has_sort_key(table);
	const char *relation = direct_partition_sql(id.partition, table->relation);
	const char *columns = sorted ? "pk, sk" : "pk";
	const char *item = sorted ? "$3" : "$2";
	const char *match = sorted ?
							"pk" SQL_OP("=") "$1 AND sk" SQL_OP("=") "$2" :
							"pk" SQL_OP("=") "$1";

	switch (kind)
	{
		case PLAN_FETCH:
		case PLAN_LOCK:
			return psprintf("SELECT item FROM %s WHERE %s%s", relation, match,
							kind == PLAN_LOCK ? " FOR NO KEY UPDATE" : "");
		case PLAN_INSERT:
		case PLAN_UPSERT:
			return psprintf("INSERT INTO %s (%s, item) VALUES (%s, %s) "
							"ON CONFLICT (%s) "
							"DO UPDATE SET item = excluded.item%s",
							relation, columns, sorted ? "$1, $2" : "$1", item,
							columns,
							kind == PLAN_INSERT ? " WHERE false" : "");
		case PLAN_UPDATE:
			return psprintf("UPDATE %s SET item = %s WHERE %s", relation, item,
							match);
		case PLAN_DELETE:
		case PLAN_DELETE_RETURNING:
			return psprintf("DELETE FROM %s WHERE %s%s", relation, match,
							kind == PLAN_DELETE ? "" : " RETURNING item");
		default:
			elog(ERROR, "unexpected plan kind: %d", kind);
	}
}

/*
 * Returns the partition to name directly, or InvalidOid.  An insert needs
 * none, because it opens only the partition that its row is routed to.
 */
static Oid
find_direct_partition(const Table *table, PlanKind kind, const Key *key)
{
	if (kind == PLAN_INSERT || kind == PLAN_UPSERT || table->distributed)
		return InvalidOid;
	return direct_partition_find(table->relid,
								 key_column_type(key->partition->type),
								 key->pk, partition_access_for(kind));
}

/* Returns the statement's plan, and fills in its arguments. */
static SPIPlanPtr
prepare(Table *table, PlanKind kind, const Key *key, const Jsonb *item,
		Arguments *arguments)
{
	PlanId id = {kind, .partition = find_direct_partition(table, kind, key)};
	SPIPlanPtr plan = plan_find(table, id);

	argument_add(arguments, key_column_type(key->partition->type), key->pk);
	if (key->sort != NULL)
		argument_add(arguments, key_column_type(key->sort->type), key->sk);
	if (item != NULL)
		argument_add(arguments, JSONBOID, PointerGetDatum(item));

	if (plan == NULL)
		plan = plan_save(table, id, statement_text(table, id), arguments);
	return plan;
}

/*
 * Takes the lock that the write will need, before the row is locked.  Taking
 * it later would deadlock with a REINDEX that had begun in between, and was
 * waiting for our lock on the primary key.
 */
static void
lock_partition(const Table *table, const Key *key)
{
	Relation partition = partition_open(table->relid,
										key_column_type(key->partition->type),
										key->pk, RowExclusiveLock);

	if (partition != NULL)
		table_close(partition, NoLock);
}

static void
run_sql(Table *table, KeyedStatement *statement)
{
	PlanKind kind = statement->kind;
	bool may_insert = !table->distributed &&
					  (kind == PLAN_INSERT || kind == PLAN_UPSERT);
	Arguments arguments = {0};
	SPIPlanPtr plan;
	uint64 deleted_before;

	if (kind == PLAN_LOCK && !table->distributed)
		lock_partition(table, statement->key);
	plan = prepare(table, kind, statement->key, statement->item, &arguments);
	pgaudit_announce(table, false, plan, &arguments);
	if (may_insert)
		absence_lock(table, statement->key, ABSENCE_INSERT);

	/*
	 * Whoever deleted the row while we waited may have put it again, which
	 * only a new snapshot can see.
	 */
	do
	{
		deleted_before = access_method_rows_found_deleted();
		read_barrier_defer(table, plan);
		statement->rows =
			statement_run_plan(plan, &arguments,
							   statement->result ? collect_jsonb : NULL,
							   statement->result);
	} while (statement->rows == 0 &&
			 access_method_rows_found_deleted() != deleted_before);

	if (may_insert)
		absence_unlock(table, statement->key, ABSENCE_INSERT);
}

static uint64
run(Table *table, PlanKind kind, const Key *key, const Jsonb *item,
	const Jsonb **result)
{
	KeyedStatement statement = {kind, key, item, result};
	bool on_node = table->distributed && kind != PLAN_FETCH;
	bool began = false;
	OwnerSwitch owner_switch;

	if (kind != PLAN_FETCH && kind != PLAN_LOCK)
		consumers_admit(table);
	if (on_node)
	{
		(void) distribution_lock_key(table, key, KEY_LOCK_WRITE);
		began = distribution_begin_write(table, false);
	}
	as_owner_begin(&owner_switch, table, kind != PLAN_FETCH);
	durable_read_note(table, key->pk);
	if (item != NULL)
	{
		validate_trust_item(item);
		absence_begin_api_write(table, key);
	}

	if (kind == PLAN_FETCH || !direct_write(table, &statement))
		run_sql(table, &statement);

	if (item != NULL)
	{
		absence_end_api_write();
		validate_forget_item();
	}
	as_owner_end(&owner_switch, table);
	if (on_node)
		distribution_end_write(table, began);
	durable_read_await(table, key->pk);
	return statement.rows;
}

static bool
fetch_without_sql(const Table *table, const Key *key, Snapshot snapshot,
				  const Jsonb **item)
{
	if (table->as_owner || table->distributed ||
		!lookup_item(table, key, snapshot, item))
		return false;
	durable_read_note(table, key->pk);
	durable_read_await(table, key->pk);
	return true;
}

const Jsonb *
storage_fetch(Table *table, const Key *key)
{
	const Jsonb *item = NULL;

	if (!fetch_without_sql(table, key, InvalidSnapshot, &item))
		run(table, PLAN_FETCH, key, NULL, &item);
	return item;
}

const Jsonb *
storage_fetch_in_snapshot(Table *table, const Key *key)
{
	Arguments arguments = {0};
	const Jsonb *item = NULL;
	SPIPlanPtr plan;
	OwnerSwitch owner_switch;

	Assert(ActiveSnapshotSet());
	if (fetch_without_sql(table, key, GetActiveSnapshot(), &item))
		return item;
	as_owner_begin(&owner_switch, table, false);
	plan = prepare(table, PLAN_FETCH, key, NULL, &arguments);
	pgaudit_announce(table, false, plan, &arguments);
	durable_read_note(table, key->pk);
	read_barrier_defer(table, plan);
	statement_run_in_snapshot(plan, &arguments, collect_jsonb, &item);
	as_owner_end(&owner_switch, table);
	durable_read_await(table, key->pk);
	return item;
}

void
storage_write_prevented(const Table *table)
{
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to write this item of table %s",
				   table->name),
			errdetail("A row-level security policy or a trigger prevents the "
					  "write."));
}

/*
 * Locks or deletes a row.  A policy or a trigger can make either statement
 * skip a row silently, which must not be mistaken for an absent item.  The
 * second try is for a row that was inserted just after the first.
 *
 * Another node does not report a row that was deleted and put again while the
 * statement waited, so a distributed table retries too.  Only a rule that
 * keeps the row each time should use up those tries.
 */
static const Jsonb *
lock_or_delete(Table *table, PlanKind kind, const Key *key)
{
	bool may_be_prevented = table->has_policies ||
							(table->has_triggers && kind != PLAN_LOCK);
	const Jsonb *item = NULL;

	for (int tries = may_be_prevented ? 2 : MAX_TRIES; tries > 0; tries--)
	{
		if (run(table, kind, key, NULL, &item) > 0 ||
			!(may_be_prevented || table->distributed) ||
			storage_fetch(table, key) == NULL)
			return item;
	}
	storage_write_prevented(table);
}

const Jsonb *
storage_fetch_for_update(Table *table, const Key *key)
{
	return lock_or_delete(table, PLAN_LOCK, key);
}

/*
 * This never waits for a row while it holds the key's lock, because the
 * transaction that has the row may want to put the item again.
 */
const Jsonb *
storage_lock_item(Table *table, const Key *key)
{
	if (table->distributed)
	{
		(void) distribution_lock_key(table, key, KEY_LOCK_TRANSACTION);
		return storage_fetch_for_update(table, key);
	}
	for (;;)
	{
		const Jsonb *item = storage_fetch_for_update(table, key);
		TransactionId inserter;

		if (item != NULL)
			return item;

		absence_lock(table, key, ABSENCE_KEEP);
		inserter = absence_find_inserter(table, key);
		if (!TransactionIdIsValid(inserter) &&
			storage_fetch(table, key) == NULL)
			return NULL;

		absence_unlock(table, key, ABSENCE_KEEP);
		if (TransactionIdIsValid(inserter))
			XactLockTableWait(inserter, NULL, NULL, XLTW_None);
	}
}

bool
storage_insert(Table *table, const Key *key, const Jsonb *item)
{
	return run(table, PLAN_INSERT, key, item, NULL) > 0;
}

/* Writes an item.  A trigger may skip the write only if it changes nothing. */
static void
replace(Table *table, PlanKind kind, const Key *key, const Jsonb *item)
{
	const Jsonb *kept;

	if (run(table, kind, key, item, NULL) > 0)
		return;
	kept = storage_fetch(table, key);
	if (kept == NULL || !stored_equal(kept, item))
		storage_write_prevented(table);
}

void
storage_upsert(Table *table, const Key *key, const Jsonb *item)
{
	replace(table, PLAN_UPSERT, key, item);
}

void
storage_update(Table *table, const Key *key, const Jsonb *item)
{
	replace(table, PLAN_UPDATE, key, item);
}

void
storage_delete(Table *table, const Key *key)
{
	(void) lock_or_delete(table, PLAN_DELETE, key);
}

const Jsonb *
storage_delete_returning(Table *table, const Key *key)
{
	return lock_or_delete(table, PLAN_DELETE_RETURNING, key);
}

bool
storage_catch_conflict(Callback work, void *context, bool or_timeout)
{
	ErrorData *error = catch_error(work, context);

	if (error != NULL && error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED &&
		!(or_timeout && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE) &&
		!distribution->ended_deadlock(error))
		ReThrowError(error);
	return error != NULL;
}
