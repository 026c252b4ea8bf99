/*
 * Deletes a table's expired items, a batch at a time.
 *
 * A batch locks its items, passing over those that others hold.  PostgreSQL
 * tests the condition again on the version that it locks, so an item whose
 * time was extended meanwhile is left out.  Each DELETE tests it once more,
 * because a trigger on an earlier item may have changed a later one.
 *
 * Citus locks rows in only one shard at a time, so a distributed table's items
 * are listed first, and each is locked just before it is deleted.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/store/plan.h"
#include "core/store/write_mode.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"
#include "features/ttl/expiry.h"
#include "features/ttl/sweep.h"

#define LOCK_OR_SKIP "FOR UPDATE SKIP LOCKED"

/*
 * A batch is short, since writers and other tasks are waiting, and triggers
 * may be slow.
 */
#define BATCH_MILLISECONDS 50

static const char *
key_columns(const Table *table)
{
	return table_has_sort_key(table) ? "pk, sk" : "pk";
}

/* Adds the key to the arguments, and returns its placeholders. */
static char *
add_key(Arguments *arguments, const Table *table, const SweepPlace *place)
{
	int pk = argument_add(arguments,
						  key_column_type(table->key.attributes[0].type),
						  PointerGetDatum(place->pk));

	if (!table_has_sort_key(table))
		return psprintf("$%d", pk);
	return psprintf("$%d, $%d", pk,
					argument_add(arguments,
								 key_column_type(
									 table->key.attributes[1].type),
								 PointerGetDatum(place->sk)));
}

static bool
collect_place(TupleTableSlot *row, void *context)
{
	List **places = context;
	SweepPlace *place = palloc0(sizeof(SweepPlace));

	place->time = DatumGetFloat8(row->tts_values[0]);
	place->pk = PG_DETOAST_DATUM_COPY(row->tts_values[1]);
	if (row->tts_tupleDescriptor->natts > 2)
		place->sk = PG_DETOAST_DATUM_COPY(row->tts_values[2]);
	*places = lappend(*places, place);
	return true;
}

static List *
find_expired(Table *table, const char *time, const SweepBatch *batch)
{
	bool keyed = batch->after.pk != NULL;
	const char *columns = psprintf("%s, %s", time, key_columns(table));
	Arguments arguments = {0};
	const char *start;
	SPIPlanPtr plan;
	List *places = NIL;

	argument_add(&arguments, FLOAT8OID, Float8GetDatum(batch->after.time));
	argument_add(&arguments, FLOAT8OID, Float8GetDatum(batch->until));
	argument_add(&arguments, INT4OID, Int32GetDatum(batch->limit));
	start = keyed ? psprintf("(%s)" SQL_OP(">") "($1, %s)", columns,
							 add_key(&arguments, table, &batch->after)) :
					psprintf("%s" SQL_OP(">=") "$1", time);
	plan =
		plan_get(table, (PlanId){PLAN_EXPIRED_RANGE, keyed}, &arguments,
				 "SELECT %s FROM %s WHERE %s AND %s OPERATOR(pg_catalog.<) $2 "
				 "ORDER BY %s LIMIT $3 %s",
				 columns, table->relation, start, time, columns,
				 table->distributed ? "" : LOCK_OR_SKIP);
	statement_run_plan(plan, &arguments, collect_place, &places);
	return places;
}

/*
 * Runs a statement on the item if its time is unchanged.  The planner cannot
 * match COALESCE to the index on times, so it keeps to the primary key.
 */
static bool
if_unchanged(Table *table, PlanKind kind, const char *command,
			 const char *time, const SweepPlace *place, Jsonb **item)
{
	Arguments arguments = {0};
	const char *key;
	SPIPlanPtr plan;

	argument_add(&arguments, FLOAT8OID, Float8GetDatum(place->time));
	key = add_key(&arguments, table, place);
	plan = plan_get(table, (PlanId){kind}, &arguments,
					"%s FROM %s WHERE (%s) OPERATOR(pg_catalog.=) (%s) "
					"AND COALESCE(%s OPERATOR(pg_catalog.=) $1, false) %s",
					command, table->relation, key_columns(table), key, time,
					kind == PLAN_EXPIRED_LOCK ? LOCK_OR_SKIP : "");
	return statement_run_plan(plan, &arguments, item ? collect_jsonb : NULL,
							  item) > 0;
}

/*
 * Locks an item of a distributed table, or returns false.  The row is locked
 * before the key, since only the item has the whole of a long key.
 */
static bool
lock_on_node(Table *table, const char *time, const SweepPlace *place)
{
	Jsonb *item;
	Key key;

	if (!if_unchanged(table, PLAN_EXPIRED_LOCK, "SELECT item", time, place,
					  &item))
		return false;
	key = key_from_stored(table, item);
	return distribution_lock_key(table, &key, KEY_LOCK_WRITE_IF_FREE);
}

static void
delete_item(Table *table, const char *time, const SweepPlace *place)
{
	if (!if_unchanged(table, PLAN_EXPIRED_DELETE, "DELETE", time, place,
					  NULL) &&
		if_unchanged(table, PLAN_EXPIRED_FIND, "SELECT", time, place, NULL))
		ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
				errmsg("a trigger or a rule kept an expired item"));
}

/*
 * Items expire even under FORCE ROW LEVEL SECURITY.  role_enter() would also
 * bypass the policies, but would break triggers that are deferred or rely on
 * search_path.
 */
static void
become_owner(const Table *table)
{
	session_become(table->owner);
	SetUserIdAndSecContext(table->owner, SECURITY_LOCAL_USERID_CHANGE |
											 SECURITY_NOFORCE_RLS);
}

static void
delete_batch(Table *table, SweepBatch *batch)
{
	const char *time = expiry_sql(table);
	int64 deadline;
	List *places;
	ListCell *cell;

	places = find_expired(table, time, batch);
	batch->found = list_length(places);
	batch->more = batch->found == batch->limit;
	if (places == NIL)
		return;

	distribution_table_opened(table, RowExclusiveLock);
	deadline = monotonic_now() + BATCH_MILLISECONDS;
	write_mode_begin(table, WRITE_MODE_EXPIRY);
	foreach(cell, places)
	{
		batch->last = *(SweepPlace *) lfirst(cell);
		if (!table->distributed || lock_on_node(table, time, &batch->last))
			delete_item(table, time, &batch->last);
		if (monotonic_now() > deadline)
		{
			batch->more = true;
			break;
		}
	}
	write_mode_end(table, WRITE_MODE_EXPIRY);
}

void
sweep_batch(Table *table, SweepBatch *batch)
{
	bool began;

	become_owner(table);
	began = distribution_begin_write(table, true);
	delete_batch(table, batch);
	distribution_end_write(table, began);
}
