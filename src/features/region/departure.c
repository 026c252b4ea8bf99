/*
 * Whether this region's replica can be deleted without losing a write.
 *
 * A write that waits in our slot is not safe: a failover or a limit can lose
 * the slot, and only the table could send it again.  A write in the other
 * region's inbox is safe if that region reports that it applies such writes
 * even after we are gone.  Otherwise it must have reported the write applied.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "utils/pg_lsn.h"

#include "core/durability/durability.h"
#include "core/task/hold.h"
#include "core/util/monotonic.h"
#include "core/util/statement.h"
#include "features/region/departure.h"
#include "features/region/link.h"

#define WAIT_MILLISECONDS 5000
#define DISCONNECTED_WAIT_MILLISECONDS 1000
#define POLL_MILLISECONDS 10

/*
 * A version is kept until the peer has reported its write as applied, so the
 * versions show what the peer may lack.  A peer that is owed a resync may lack
 * even its own writes.  With an old snapshot we cannot tell, and assume the
 * worst.
 */
static bool
may_lack_writes(const Replica *replica, const Peer *peer)
{
	Arguments arguments = arguments_of_text(
		peer->resync == RESYNC_DONE ? peer->region : "");

	argument_add(&arguments, INT8OID, Int64GetDatum(replica->group->local_id));
	argument_add(&arguments, INT8OID, Int64GetDatum(peer->applied));
	return IsolationUsesXactSnapshot() ||
		   statement_run_internal(
			   "SELECT FROM dynamo_internal.replica_versions "
			   "WHERE author <> $1 AND replica = $2 AND stamp > $3 LIMIT 1",
			   &arguments, NULL, NULL) > 0;
}

static bool
slot_has(const Link *link, const char *condition)
{
	Arguments arguments = arguments_of_text(link->slot);

	return statement_run_internal(psprintf("SELECT FROM pg_replication_slots "
										   "WHERE slot_name = $1 AND %s",
										   condition),
								  &arguments, NULL, NULL) > 0;
}

/*
 * The other region's subscription confirms a position once everything before
 * it is on that region's disk.
 */
static bool
await_receipt(const Link *link, XLogRecPtr position, int64 began)
{
	const char *received = psprintf("confirmed_flush_lsn >= '%X/%X'",
									LSN_FORMAT_ARGS(position));

	XLogFlush(position);
	while (!slot_has(link, received))
	{
		if (monotonic_now() - began > (slot_has(link, "active") ?
										   WAIT_MILLISECONDS :
										   DISCONNECTED_WAIT_MILLISECONDS))
			return false;
		monotonic_sleep(POLL_MILLISECONDS);
	}
	return true;
}

/*
 * A replica that is being created does not count, since it gets its items from
 * the replicas that stay.
 */
static bool
is_full(const Replica *replica, const Peer *peer)
{
	return member_find(replica->group->members, peer->region)->status !=
		   MEMBER_CREATING;
}

const char *
departure_await(Replica *replica)
{
	XLogRecPtr position = durability_end_of_wal();
	int64 began = monotonic_now();
	const List *links;
	ListCell *cell;

	/* A restored server that is on hold is nobody's replica. */
	if (replica->table->restoring || hold_is_on())
		return NULL;
	links = links_list();
	replica_match_peers(replica, links);
	if (replica->peers != NIL && replica->group->draining)
		return "has yet to apply and pass on the last writes of a replica "
			   "that is gone";

	foreach(cell, replica->peers)
	{
		const Peer *peer = lfirst(cell);
		const Link *link = link_find(links, peer->region);

		if (link == NULL || !is_full(replica, peer) ||
			!may_lack_writes(replica, peer))
			continue;

		/*
		 * This peer must report the writes as applied.  We cannot wait for
		 * that, since our lock on the table keeps its next report from being
		 * read.
		 */
		if (!peer->drains)
			return psprintf("has writes that region %s has yet to apply",
							peer->region);
		if (link->is_broken || peer->resync != RESYNC_DONE ||
			!await_receipt(link, position, began))
			return psprintf("has writes that have yet to reach region %s",
							peer->region);
	}
	return NULL;
}

bool
departure_is_worth_trying(const Replica *replica)
{
	const ListCell *cell;

	foreach(cell, replica->peers)
	{
		const Peer *peer = lfirst(cell);

		if (is_full(replica, peer) && !(peer->drains && peer_keeps_up(peer)) &&
			may_lack_writes(replica, peer))
			return false;
	}
	return true;
}
