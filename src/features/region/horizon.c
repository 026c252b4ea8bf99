/* How far all replicas have come.  README.md has the argument. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "features/region/apply.h"
#include "features/region/feature.h"
#include "features/region/horizon.h"
#include "features/region/lifecycle.h"

/* The versions are swept this many times in each dynamo.replica_history. */
#define SWEEPS 8

void
horizon_advance(Replica *replica, int64 watermark)
{
	int64 rejected = rejects_lowest_stamp(replica);
	int64 reached = Min(watermark, rejected - 1);
	bool has_source = false;
	ListCell *cell;

	/* No watermark covers what a departed replica has left in the inbox. */
	if (replica->group->draining)
		return;
	foreach(cell, replica->peers)
	{
		const Peer *peer = lfirst(cell);

		reached = Min(reached, peer->watermark);
		has_source |= !peer->joining;
	}
	if (replica->table->restoring &&
		!(reached > 0 && has_source && rejected == PG_INT64_MAX))
		return;
	replica->applied = Max(replica->applied, reached);
	if (replica->table->restoring)
		lifecycle_activate(replica);
}

/*
 * Returns the stamp up to which every replica has reported having every write,
 * or 0.
 */
static int64
settled_stamp(const Replica *replica)
{
	int64 settled = replica->table->restoring ? 0 : replica->applied;
	const ListCell *cell;

	foreach(cell, replica->peers)
	{
		const Peer *peer = lfirst(cell);

		settled = peer->resync == RESYNC_DONE ? Min(settled, peer->applied) :
												0;
	}
	return settled;
}

bool
horizon_forget(Replica *replica)
{
	TimestampTz now = GetCurrentTimestamp();
	int64 history = setting_replica_history * USECS_PER_SEC;
	int64 settled = settled_stamp(replica);
	int64 highest;

	if (settled == 0 ||
		(replica->sweep_after == NULL && now >= replica->swept_at &&
		 now - replica->swept_at < history / SWEEPS))
		return false;
	highest = versions_forget(versions_of(replica->group->local_id),
							  &replica->sweep_after, settled, now - history);
	replica->forgotten = Max(replica->forgotten, highest);
	replica->swept_at = now;
	return replica->sweep_after != NULL;
}
