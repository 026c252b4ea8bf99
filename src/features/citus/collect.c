/*
 * Brings the changes in a journal to the index queue and the stream.
 *
 * One two-phase transaction removes the changes from the shards and writes
 * them on the coordinator, so each arrives once.  If a crash leaves that
 * transaction prepared on a node, the next batch meets the same entries there,
 * and waits for their locks.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "core/store/restore.h"
#include "core/table/definition.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/citus/collect.h"
#include "features/citus/journal.h"
#include "features/citus/nodes.h"
#include "features/index/consumer.h"
#include "features/stream/relay.h"
#include "features/stream/stream.h"

typedef struct Registration
{
	char *table_name;
	char *table_id;
} Registration;

static bool
read_registration(TupleTableSlot *row, void *context)
{
	*(Registration *) context =
		(Registration){TextDatumGetCString(row->tts_values[0]),
					   TextDatumGetCString(row->tts_values[1])};
	return false;
}

static void
drop_journal(Oid journal, const char *name)
{
	Arguments arguments = {0};

	nodes_expect_write(journal);
	argument_add_text(&arguments, name);
	journal_drop(journal);
	statement_run_internal("DELETE FROM dynamo_internal.journals "
						   "WHERE relation = $1::name",
						   &arguments, NULL, NULL);
}

static void
relay_entry(Relation relay, const Table *table, const JournalEntry *entry,
			const List *streams)
{
	const ListCell *cell;

	foreach(cell, streams)
		relay_change(relay, table,
					 &(RelayedChange){((const Stream *) lfirst(cell))->id,
									  entry->expired,
									  item_as_compact(entry->old),
									  item_as_compact(entry->new)});
}

static void
pass_on(Table *table, const List *entries)
{
	Relation relay = relay_open();
	int64 address = 0;
	List *streams = NIL;
	const ListCell *cell;

	foreach(cell, entries)
	{
		const JournalEntry *entry = lfirst(cell);

		if (entry->stream_id != address)
		{
			address = entry->stream_id;
			streams = relay_recipients(address);
		}
		relay_entry(relay, table, entry, streams);
		if (table != NULL)
			index_queue_change(table, entry->old, entry->new);
	}
	table_close(relay, NoLock);
}

static Registration
find_registration(const char *name)
{
	Registration registration = {0};
	Arguments arguments = arguments_of_text(name);

	statement_run_internal("SELECT table_name, table_id "
						   "FROM dynamo_internal.journals "
						   "WHERE relation = $1::name",
						   &arguments, read_registration, &registration);
	return registration;
}

/*
 * LOCK_COLLECTOR keeps the journal from being dropped or replaced, and the
 * lock on the journal's relation keeps the shard rules from changing.  No lock
 * taken here keeps a shard from moving.
 */
Collected
collect_journal(const char *name, JournalTaken *taken)
{
	Registration owner;
	Table *table;
	Oid journal;

	lock_acquire(lock_id(LOCK_COLLECTOR, str_from_cstring(name), 0),
				 ExclusiveLock);
	owner = find_registration(name);
	if (owner.table_name == NULL)
		return COLLECTED_LAST;
	table = catalog_find(str_from_cstring(owner.table_name), AccessShareLock);
	journal = RangeVarGetRelid(makeRangeVar(INTERNAL_SCHEMA, pstrdup(name),
											-1),
							   RowExclusiveLock, true);
	if (!OidIsValid(journal))
		return COLLECTED_LAST;
	if (table != NULL && strcmp(table_id(table), owner.table_id) != 0)
		table = NULL;

	/* A restore is still at work. */
	if (!restore_is_finished(name) || !relation_has_primary_key(journal) ||
		(table != NULL && !table_is_complete(table)))
		return COLLECTED_ALL;

	if (table != NULL)
		table = catalog_find_relation(table->relid);
	pass_on(table, journal_take(journal, taken));
	if (taken->more)
		return COLLECTED_SOME;

	relay_finish(owner.table_id, table == NULL);
	if (table != NULL && table->distributed)
		return table_keeps_journal(table) ? COLLECTED_ALL : COLLECTED_LAST;
	drop_journal(journal, name);
	return COLLECTED_LAST;
}
