/*
 * Compares a global index with its table.
 *
 * The table, the index and the queue are all read with one snapshot, and a
 * difference that a queued change covers is no fault, so the answer is exact
 * while writes go on.  A repair only queues changes, so the index task remains
 * the index's only writer.
 *
 * No snapshot spans the nodes of a distributed table, so the table's writers
 * and the index task must wait while such a table is checked.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "storage/lmgr.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/item/binary.h"
#include "core/item/stored.h"
#include "core/table/keys.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/index/check.h"
#include "features/index/lane.h"
#include "features/index/queue.h"
#include "features/index/rows.h"
#include "features/index/wait.h"

typedef struct Checker
{
	Table *table;
	const SecondaryIndex *index;
	bool repair;
	HTAB *queued; /* hashes of the queued keys and locations */
	MemoryContext row_memory;
	IndexReport report;
} Checker;

static uint64
hash_key(const Jsonb *key)
{
	return hash_bytes_extended((const unsigned char *) key, VARSIZE(key), 0);
}

static uint64
hash_location(const Location *location)
{
	return hash_bytes_extended((const unsigned char *) location->sk.data,
							   location->sk.len,
							   hash_bytes_extended((const unsigned char *)
													   location->pk.data,
												   location->pk.len, 0));
}

static bool
find_queued(Checker *checker, uint64 hash, HASHACTION action)
{
	return hash_search(checker->queued, &hash, action, NULL) != NULL;
}

static bool
note_change(QueueEntry *change, void *context)
{
	if (change->key != NULL)
		(void) find_queued(context, hash_key(change->key), HASH_ENTER);
	if (change->stale != NULL)
		(void) find_queued(context, hash_location(change->stale), HASH_ENTER);
	return true;
}

static void
report(Checker *checker, int64 *count, QueueEntry repair)
{
	(*count)++;
	if (checker->repair)
		queue_add(checker->index, LANE_WHOLE, repair);
}

static bool
belongs_to_an_item(Checker *checker, const Location *location,
				   const Jsonb *entry)
{
	Table *table = checker->table;
	const Jsonb *key = index_row_key(table, entry);

	return key != NULL &&
		   location_equal(location,
						  entry_locate(table, checker->index,
									   index_fetch_item(table, key)));
}

static bool
check_entry(TupleTableSlot *row, void *context)
{
	Checker *checker = context;
	MemoryContext outer = MemoryContextSwitchTo(checker->row_memory);
	Location location = {bytes_from_datum(row->tts_values[0]),
						 bytes_from_datum(row->tts_values[1])};
	const Jsonb *entry = row->tts_isnull[2] ?
							 NULL :
							 DatumGetJsonbP(row->tts_values[2]);

	checker->report.entries++;
	if (!find_queued(checker, hash_location(&location), HASH_FIND) &&
		!belongs_to_an_item(checker, &location, entry))
		report(checker, &checker->report.extra,
			   (QueueEntry){QUEUE_KEY, .stale = &location});

	MemoryContextSwitchTo(outer);
	MemoryContextReset(checker->row_memory);
	return true;
}

static void
compare_item(Checker *checker, const Jsonb *item, const Location *location)
{
	QueueEntry repair = {QUEUE_KEY, key_of_stored(checker->table, item)};
	const Jsonb *entry;

	if (find_queued(checker, hash_key(repair.key), HASH_FIND))
		return;
	entry = index_fetch_row(checker->table, checker->index, location);
	if (entry == NULL)
		report(checker, &checker->report.missing, repair);
	else if (!stored_equal(entry, entry_project(checker->index, item)))
		report(checker, &checker->report.different, repair);
}

static bool
check_item(TupleTableSlot *row, void *context)
{
	Checker *checker = context;
	MemoryContext outer = MemoryContextSwitchTo(checker->row_memory);
	const Jsonb *item = DatumGetJsonbP(row->tts_values[0]);
	const Location *location = entry_locate(checker->table, checker->index,
											item);

	if (location != NULL)
		compare_item(checker, item, location);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(checker->row_memory);
	return true;
}

static void
block_writes(const Table *table, const SecondaryIndex *index)
{
	LockRelationOid(table->relid, ShareLock);
	(void) index_wait_for_journal(table, NEVER);
	queue_lock(index->id);
}

/*
 * Releases the locks early, because the caller's transaction may last much
 * longer than the check.
 */
static void
unblock_writes(const Table *table, const SecondaryIndex *index)
{
	queue_unlock(index->id);
	UnlockRelationOid(table->relid, ShareLock);
}

IndexReport
index_check(Table *table, const SecondaryIndex *index, bool repair)
{
	HASHCTL layout = {.keysize = sizeof(uint64),
					  .entrysize = sizeof(uint64),
					  .hcxt = CurrentMemoryContext};
	Checker checker = {table, index, repair,
					   hash_create("dynamo queued keys", 256, &layout,
								   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT),
					   AllocSetContextCreate(CurrentMemoryContext,
											 "dynamo index check",
											 ALLOCSET_DEFAULT_SIZES)};
	RoleSwitch outer;

	if (table->distributed)
		block_writes(table, index);
	outer = role_enter(table->owner);

	/* A parallel scan would forbid the row visitors to queue repairs. */
	config_set_nested("max_parallel_workers_per_gather", "0");

	PushActiveSnapshot(GetTransactionSnapshot());
	queue_skim(index->id, SKIM_ALL, GetActiveSnapshot(), note_change,
			   &checker);
	statement_read(psprintf("SELECT coalesce(pk::bytea, ''), "
							"coalesce(sk::bytea, ''), item::jsonb FROM %s",
							index->relation),
				   check_entry, &checker);
	statement_read(psprintf("SELECT item FROM %s", table->relation),
				   check_item, &checker);
	PopActiveSnapshot();
	role_leave(outer);
	if (table->distributed)
		unblock_writes(table, index);
	return checker.report;
}
