/*
 * Slots of shared memory that are found by key, and never run out.
 *
 * Nothing here raises an error or allocates, unless it returns a List, so a
 * request can be recorded while its error is on the way out.
 */
#ifndef DYNAMO_CAPACITY_POOL_H
#define DYNAMO_CAPACITY_POOL_H

#include "nodes/pg_list.h"
#include "storage/spin.h"

typedef struct SlotKey
{
	Oid database;
	Oid table;
	Oid relation; /* the table again, a global index, a partition, or a role */
	uint32 part;  /* as the pool's owner likes */
} SlotKey;

typedef struct Pool
{
	const char *name;
	Size slot_size;
	int slots_per_table; /* of dynamo.metered_tables */
	bool of_roles; /* its keys have a role as their relation, and no table */

	/* Only pool.c uses these fields. */
	int set_count;
	Size offset;
} Pool;

typedef struct SlotCopy
{
	SlotKey key;
	void *slot;
} SlotCopy;

typedef struct PoolFill
{
	const char *name;
	int64 slots;
	int64 used;
	int64 replaced;
} PoolFill;

/*
 * Call this while the library loads.  The array ends with NULL, and must never
 * be freed.
 */
extern void pools_init(Pool *const *all);

/* Returns microseconds on a clock that never jumps. */
extern int64 pool_clock(void);

/*
 * Locks and returns the key's slot, which is zeroed if it is new.  The caller
 * releases the spinlock *held.
 */
extern void *pool_lock(const Pool *pool, SlotKey key, int64 now,
					   slock_t **held);

/* Returns a SlotCopy for each slot of this database. */
extern List *pool_copy(const Pool *pool);

/* Frees a relation's slots, or all of the database's for InvalidOid. */
extern void pools_forget(Oid database, Oid relid);

/* Frees a role's slots, in every database. */
extern void pools_forget_role(Oid role);

/* Returns a PoolFill for each pool. */
extern List *pools_fill(void);

#endif
