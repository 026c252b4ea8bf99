/*
 * Slows the API's writers while the index task is behind on one of their
 * table's indexes.
 *
 * Each index has a valve in shared memory, which counts the writes that may
 * still pass.  After each batch the task allows fewer writes than it has just
 * applied, so the queue shrinks.  A valve opens by itself unless the task
 * renews it, so a task that is stuck, failing or absent holds up nobody.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/proc.h"

#include "core/table/backpressure.h"
#include "core/table/index_definition.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/index/pressure.h"

#define VALVE_COUNT 4096 /* indexes may share one */
#define CLOSED_MILLISECONDS 1000

typedef struct Valve
{
	pg_atomic_uint64 closed_until;
	pg_atomic_uint64 allowance; /* signed */
} Valve;

static Valve *valves;

static Valve *
valve_of(int64 index_id)
{
	return &valves[(murmurhash32(MyDatabaseId) + index_id) % VALVE_COUNT];
}

static bool
passes(Valve *valve)
{
	int64 closed_until = (int64) pg_atomic_read_u64(&valve->closed_until);

	return closed_until == 0 || closed_until < monotonic_now() ||
		   (int64) pg_atomic_fetch_sub_u64(&valve->allowance, 1) > 0;
}

static bool
has_room(const Pause *pause)
{
	return passes(valve_of(pause->subject));
}

void
pressure_hold_back(const Table *table, int writes)
{
	const ListCell *cell;

	foreach(cell, table->queued_indexes)
	{
		for (int i = 0; i < writes; i++)
			backpressure_wait(table, "its indexes", has_room,
							  ((SecondaryIndex *) lfirst(cell))->id);
	}
}

void
pressure_apply(int64 index_id, int allowance)
{
	Valve *valve = valve_of(index_id);

	pg_atomic_write_u64(&valve->allowance, allowance);
	pg_atomic_write_u64(&valve->closed_until,
						monotonic_now() + CLOSED_MILLISECONDS);
}

void
pressure_release(int64 index_id)
{
	pg_atomic_write_u64(&valve_of(index_id)->closed_until, 0);
}

static void
initialize_valves(void)
{
	for (int i = 0; i < VALVE_COUNT; i++)
	{
		pg_atomic_init_u64(&valves[i].closed_until, 0);
		pg_atomic_init_u64(&valves[i].allowance, 0);
	}
}

void
pressure_init(void)
{
	shared_request("dynamo index pressure", VALVE_COUNT * sizeof(Valve),
				   &valves, initialize_valves);
}
