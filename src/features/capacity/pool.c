/*
 * Slots of shared memory that are found by key, and never run out.
 *
 * A pool works as a processor's cache does.  A key belongs to one small set of
 * slots, which has its own spinlock, and in a full set a new key takes the
 * slot that has been idle longest.  So there is no lock that all requests
 * share, and no pointer to go stale.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "portability/instr_time.h"

#include "core/util/shared.h"
#include "features/capacity/feature.h"
#include "features/capacity/pool.h"

#define WAYS 16

/*
 * A set's slots follow it in memory.  A free slot has no database in its key,
 * and a used_at of 0.
 */
typedef struct Set
{
	slock_t mutex;
	int64 replaced;
	SlotKey keys[WAYS];
	int64 used_at[WAYS];
} Set;

static Pool *const *pools;
static char *memory;

static Size
set_size(const Pool *pool)
{
	return CACHELINEALIGN(sizeof(Set) + WAYS * pool->slot_size);
}

static Set *
set_at(const Pool *pool, uint32 number)
{
	return (Set *) (memory + pool->offset + number * set_size(pool));
}

static void *
slot_at(const Pool *pool, Set *set, int way)
{
	return (char *) (set + 1) + way * pool->slot_size;
}

static void
initialize_sets(void)
{
	for (Pool *const *pool = pools; *pool != NULL; pool++)
	{
		for (int i = 0; i < (*pool)->set_count; i++)
			SpinLockInit(&set_at(*pool, i)->mutex);
	}
}

void
pools_init(Pool *const *all)
{
	Size size = 0;

	for (pools = all; *all != NULL; all++)
	{
		Pool *pool = *all;
		int slots = pool->slots_per_table * setting_metered_tables;

		pool->set_count = (slots + WAYS - 1) / WAYS;
		pool->offset = size;
		size += pool->set_count * set_size(pool);
	}
	shared_request("dynamo statistics", size, &memory, initialize_sets);
}

int64
pool_clock(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MICROSEC(now);
}

static int
claim_way(const Pool *pool, Set *set, SlotKey key)
{
	int idlest = 0;

	for (int way = 1; way < WAYS; way++)
	{
		if (set->used_at[way] < set->used_at[idlest])
			idlest = way;
	}
	set->replaced += OidIsValid(set->keys[idlest].database);
	set->keys[idlest] = key;
	memset(slot_at(pool, set, idlest), 0, pool->slot_size);
	return idlest;
}

void *
pool_lock(const Pool *pool, SlotKey key, int64 now, slock_t **held)
{
	uint32 hash = murmurhash32(key.relation ^
							   murmurhash32(key.database ^ key.part));
	Set *set = set_at(pool, hash % pool->set_count);
	int way = 0;

	*held = &set->mutex;
	SpinLockAcquire(*held);
	while (way < WAYS && memcmp(&set->keys[way], &key, sizeof(key)) != 0)
		way++;
	if (way == WAYS)
		way = claim_way(pool, set, key);
	set->used_at[way] = now;
	return slot_at(pool, set, way);
}

static bool
copy_slot(const Pool *pool, Set *set, int way, SlotCopy *copy)
{
	SpinLockAcquire(&set->mutex);
	copy->key = set->keys[way];
	if (copy->key.database == MyDatabaseId)
		memcpy(copy->slot, slot_at(pool, set, way), pool->slot_size);
	SpinLockRelease(&set->mutex);
	return copy->key.database == MyDatabaseId;
}

List *
pool_copy(const Pool *pool)
{
	List *copies = NIL;
	SlotCopy *spare = NULL;

	for (int i = 0; i < pool->set_count * WAYS; i++)
	{
		if (spare == NULL)
		{
			spare = palloc(sizeof(SlotCopy));
			spare->slot = palloc(pool->slot_size);
		}
		if (copy_slot(pool, set_at(pool, i / WAYS), i % WAYS, spare))
		{
			copies = lappend(copies, spare);
			spare = NULL;
		}
	}
	return copies;
}

/* InvalidOid stands for any database, or for any relation. */
static void
forget_in_set(Set *set, Oid database, Oid relid)
{
	SpinLockAcquire(&set->mutex);
	for (int way = 0; way < WAYS; way++)
	{
		SlotKey *key = &set->keys[way];

		if ((!OidIsValid(database) || key->database == database) &&
			(!OidIsValid(relid) || key->table == relid ||
			 key->relation == relid))
		{
			*key = (SlotKey){0};
			set->used_at[way] = 0;
		}
	}
	SpinLockRelease(&set->mutex);
}

void
pools_forget(Oid database, Oid relid)
{
	for (Pool *const *pool = pools; *pool != NULL; pool++)
	{
		if ((*pool)->of_roles && OidIsValid(relid))
			continue;
		for (int i = 0; i < (*pool)->set_count; i++)
			forget_in_set(set_at(*pool, i), database, relid);
	}
}

void
pools_forget_role(Oid role)
{
	for (Pool *const *pool = pools; *pool != NULL; pool++)
	{
		if (!(*pool)->of_roles)
			continue;
		for (int i = 0; i < (*pool)->set_count; i++)
			forget_in_set(set_at(*pool, i), InvalidOid, role);
	}
}

static PoolFill *
fill_of(const Pool *pool)
{
	PoolFill *fill = palloc(sizeof(PoolFill));

	*fill = (PoolFill){pool->name, (int64) pool->set_count * WAYS};
	for (int i = 0; i < pool->set_count; i++)
	{
		Set *set = set_at(pool, i);

		SpinLockAcquire(&set->mutex);
		fill->replaced += set->replaced;
		for (int way = 0; way < WAYS; way++)
			fill->used += OidIsValid(set->keys[way].database);
		SpinLockRelease(&set->mutex);
	}
	return fill;
}

List *
pools_fill(void)
{
	List *fills = NIL;

	for (Pool *const *pool = pools; *pool != NULL; pool++)
		fills = lappend(fills, fill_of(*pool));
	return fills;
}
