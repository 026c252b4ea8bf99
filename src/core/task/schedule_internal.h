/* The schedule's shared memory, for schedule.c, crash.c and eviction.c. */
#ifndef DYNAMO_TASK_SCHEDULE_INTERNAL_H
#define DYNAMO_TASK_SCHEDULE_INTERNAL_H

#include <signal.h>

#include "port/atomics.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#include "core/task/schedule.h"

#define SLOT_COUNT 1024

typedef struct Slot
{
	Wakeup wakeup; /* the slot is free if this has no database */
	bool held;	   /* no wake-up makes it due sooner */
	int crashes;
	bool has_just_crashed;
	int evictions;	 /* from lock waits, since a worker last left by itself */
	int resume_task; /* a number plus one, or 0 */
	uint32 resume_key_hash;

	/* The rest mean nothing while worker is NULL. */
	Latch *worker;
	int64 started;
	pg_atomic_uint32 woken;
	pg_atomic_uint32 hurried;
	Oid evictable_for; /* a table */
	bool is_spare;
	int offer;
	volatile sig_atomic_t is_busy;
} Slot;

typedef struct Schedule
{
	LWLock lock;
	Latch *launcher;
	bool overflow;
	Slot slots[SLOT_COUNT];
} Schedule;

extern Schedule *schedule;

/* A worker's slot, while it is attached to one. */
extern Slot *my_slot;

/* The caller holds the lock.  With InvalidOid, this finds a free slot. */
extern Slot *schedule_find_slot(Oid database, int assignment);

#endif
