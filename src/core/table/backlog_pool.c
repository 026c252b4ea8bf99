/* Shared memory in which a feature keeps track of each table's backlog. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/spin.h"

#include "core/table/backlog_pool.h"
#include "core/util/shared.h"

#define BUCKET_COUNT 256
#define BUCKET_ENTRIES 16

typedef struct EntryOwner
{
	uint64 key;
	Oid database;
	uint64 last_use;
} EntryOwner;

/* The entries follow the bucket, in the order of their owners. */
typedef struct PoolBucket
{
	uint64 uses;
	EntryOwner owners[BUCKET_ENTRIES];
} PoolBucket;

/* The buckets that have the same number in all pools share a lock. */
static slock_t *locks;

static void
initialize_locks(void)
{
	for (int i = 0; i < BUCKET_COUNT; i++)
		SpinLockInit(&locks[i]);
}

static Size
bucket_size(const BacklogPool *pool)
{
	return MAXALIGN(sizeof(PoolBucket)) + BUCKET_ENTRIES * pool->entry_size;
}

void
backlog_pool_request(BacklogPool *pool, const char *name, Size entry_size)
{
	static bool has_locks;

	if (!has_locks)
		shared_request("dynamo backlog locks", BUCKET_COUNT * sizeof(slock_t),
					   &locks, initialize_locks);
	has_locks = true;
	pool->entry_size = MAXALIGN(entry_size);
	shared_request(name, BUCKET_COUNT * bucket_size(pool), &pool->memory,
				   NULL);
}

static uint32
bucket_number(uint64 key)
{
	return murmurhash32(
			   hash_combine(MyDatabaseId, (uint32) (key ^ (key >> 32)))) %
		   BUCKET_COUNT;
}

static void *
entry_at(const BacklogPool *pool, PoolBucket *bucket, int number)
{
	return (char *) bucket + MAXALIGN(sizeof(PoolBucket)) +
		   number * pool->entry_size;
}

void *
backlog_pool_lock(const BacklogPool *pool, uint64 key)
{
	uint32 number = bucket_number(key);
	PoolBucket *bucket = (PoolBucket *) (pool->memory +
										 number * bucket_size(pool));
	int oldest = 0;

	SpinLockAcquire(&locks[number]);
	for (int i = 0; i < BUCKET_ENTRIES; i++)
	{
		EntryOwner *owner = &bucket->owners[i];

		if (owner->key == key && owner->database == MyDatabaseId)
		{
			owner->last_use = ++bucket->uses;
			return entry_at(pool, bucket, i);
		}
		if (owner->last_use < bucket->owners[oldest].last_use)
			oldest = i;
	}
	bucket->owners[oldest] = (EntryOwner){key, MyDatabaseId, ++bucket->uses};
	return memset(entry_at(pool, bucket, oldest), 0, pool->entry_size);
}

void
backlog_pool_unlock(uint64 key)
{
	SpinLockRelease(&locks[bucket_number(key)]);
}
