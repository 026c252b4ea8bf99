/*
 * Applies queued changes to a global index.
 *
 * A queued change says only that a key is dirty, and where its index entry
 * used to be.  This file makes the index agree with the item as the batch sees
 * it now.  Any write that the batch cannot see has a queued change that it
 * cannot see either, and that change names the location which the batch is
 * about to fill.  So order does not matter, and applying a change twice does
 * no harm.
 *
 * That holds as long as no other batch applies a change to the same item
 * between this one's read and its write, which the lock of the item's lane
 * prevents.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/table/distribution.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/index/apply.h"
#include "features/index/bulk.h"
#include "features/index/collections.h"
#include "features/index/queue.h"
#include "features/index/rows.h"

#define BATCH_MIN_CHANGES 2

/* Fewer keys are not worth a statement on every shard. */
#define BULK_MIN_CHANGES 16

static void
refresh_key(Table *table, const SecondaryIndex *index, const Jsonb *key,
			const Location *stale)
{
	const Jsonb *item = index_fetch_item(table, key);
	const Location *location = entry_locate(table, index, item);

	if (stale != NULL && !location_equal(stale, location))
		index_delete_row(table, index, stale);
	if (location != NULL)
		index_put_row(table, index, location, item);
}

/*
 * Removes an index row that a check found to belong to no item.  An item may
 * have taken the location since then, so the row's key is refreshed.
 */
static void
remove_stray(Table *table, const SecondaryIndex *index,
			 const Location *location)
{
	const Jsonb *key = index_row_key(table,
									 index_take_row(table, index, location));

	if (key != NULL)
		refresh_key(table, index, key, NULL);
}

static int
maintain_global(Table *table, const SecondaryIndex *index, const List *changes,
				int64 deadline)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo index task",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	int done = 0;

	while (done < list_length(changes) &&
		   (done < BATCH_MIN_CHANGES || monotonic_now() < deadline))
	{
		const QueueEntry *change = list_nth(changes, done++);

		if (change->key == NULL)
			remove_stray(table, index, change->stale);
		else
			refresh_key(table, index, change->key, change->stale);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);
	return done;
}

static int
maintain_distributed(Table *table, const SecondaryIndex *index,
					 const List *changes, int64 deadline)
{
	bool began = distribution_begin_write(table, true);
	List *keyed = NIL;
	List *others = NIL;
	const ListCell *cell;
	int done;

	foreach(cell, changes)
	{
		const QueueEntry *change = lfirst(cell);

		if (change->key != NULL)
			keyed = lappend(keyed, lfirst(cell));
		else
			others = lappend(others, lfirst(cell));
	}

	if (list_length(keyed) < BULK_MIN_CHANGES)
		done = maintain_global(table, index, changes, deadline);
	else
	{
		index_refresh_many(table, index, keyed);
		(void) maintain_global(table, index, others, NEVER);
		done = list_length(changes);
	}
	distribution_end_write(table, began);
	distribution_table_opened(table, RowExclusiveLock);
	return done;
}

int
index_apply(Table *table, const SecondaryIndex *index, List *changes,
			int64 deadline)
{
	RoleSwitch outer = role_enter(table->owner);
	int done = list_length(changes);

	Assert(lock_is_held((LockId){LOCK_INDEX, index->id}, RowExclusiveLock));
	Assert(ActiveSnapshotSet());

	if (index->kind == INDEX_COLLECTIONS)
		collections_apply(table, changes);
	else if (table->distributed)
		done = maintain_distributed(table, index, changes, deadline);
	else
		done = maintain_global(table, index, changes, deadline);
	role_leave(outer);
	return done;
}
