/*
 * The lanes of an index's queue, and their locks.
 *
 * A batch of a distributed table costs a round trip to every shard, however
 * few changes it has.  So such a table uses only LANE_WHOLE.
 */
#include "postgres.h"

#include "core/store/segment.h"
#include "core/util/lock.h"
#include "features/index/lane.h"

int
lane_of_key(const Table *table, const Key *key)
{
	if (table->distributed)
		return LANE_WHOLE;
	return segment_of_key(key_column_type(key->partition->type), key->pk,
						  KEY_LANES);
}

static LockId
lock_of(int64 index_id, int lane)
{
	return (LockId){LOCK_INDEX_LANE, index_id * KEY_LANES + lane};
}

/* Two batches that want all lanes go in one order, so one of them gets all. */
bool
lane_try_lock(const Table *table, int64 index_id, int lane)
{
	lock_acquire((LockId){LOCK_INDEX, index_id}, RowExclusiveLock);
	if (lane != LANE_WHOLE && !table->distributed)
		return lock_try(lock_of(index_id, lane), ExclusiveLock);
	for (int each = 0; each < KEY_LANES; each++)
	{
		if (!lock_try(lock_of(index_id, each), ExclusiveLock))
			return false;
	}
	return true;
}

/*
 * lock_await_holders() would not do.  It overlooks a holder that has committed
 * here, and is still committing on the other nodes.
 */
void
lane_await_whole(int64 index_id)
{
	lock_acquire(lock_of(index_id, 0), ShareLock);
	lock_release(lock_of(index_id, 0), ShareLock);
}
