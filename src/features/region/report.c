/*
 * The reports that each replica sends to the others.  Their members:
 *
 * Members			the sender's list of replicas; an answer has nothing else
 * Owner, Settings	enough to create a replica
 * Epoch, Heard		the sender's epoch of the link, and the last it had from us
 * SentAt, Echo		its wall clock, and the last SentAt that it had from us
 * Previous			the SentAt of its last report to us
 * Joining			it is still receiving its first items
 * Drains			it applies what it has received even after its sender has
 *					gone; absent from version 1.0, which drops that
 * Forgotten		see Replica
 * Applied			see Replica
 * Promised			all its writes up to this stamp came before the report;
 *					absent while it owes us a resync
 *
 * Promised is the sender's watermark, under the name that version 1.0 expects.
 * Members that we do not know are ignored: see MessageKind.  backlog.c sends
 * and takes one more kind of report, the limit.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "features/region/clock.h"
#include "features/region/lifecycle.h"
#include "features/region/link.h"
#include "features/region/report.h"
#include "features/region/sync.h"

static void
put_integer(Json *report, const char *name, int64 value)
{
	json_put(report, name, json_new_integer(value));
}

static void
post(const char *table_name, const char *table_id, const char *home,
	 const char *recipient, const Json *report)
{
	Envelope envelope = envelope_make(table_name, table_id, home,
									  list_make1((char *) recipient));

	outbox_add(&envelope, (Message){MESSAGE_REPORT, json_to_jsonb(report)});
}

static Json *
report_for(const Replica *replica, Peer *peer, int64 watermark)
{
	Oid owner = replica->table->owner;
	Json *report = json_object_with("Members",
									members_to_json(replica->group->members));

	json_put(report, "Owner",
			 json_new_cstring(GetUserNameFromId(owner, false)));
	json_put(report, "OwnerIsSuperuser", json_new_bool(superuser_arg(owner)));
	json_put(report, "Settings", sync_export(replica));
	json_put(report, "Joining", json_new_bool(replica->table->restoring));
	json_put(report, "Drains", json_new_bool(true));
	put_integer(report, "Epoch", peer->our_epoch);
	put_integer(report, "Heard", peer->their_epoch);
	put_integer(report, "Previous", peer->reported_at);
	peer->reported_at = GetCurrentTimestamp();
	put_integer(report, "SentAt", peer->reported_at);
	put_integer(report, "Echo", peer->sent_at);
	put_integer(report, "Forgotten", replica->forgotten);
	put_integer(report, "Applied", replica->applied);
	if (peer->resync == RESYNC_DONE)
		put_integer(report, "Promised", watermark);
	return report;
}

void
report_send(Replica *replica, const List *links, int64 watermark)
{
	ListCell *cell;

	foreach(cell, replica->peers)
	{
		Peer *peer = lfirst(cell);

		if (link_find(links, peer->region) != NULL)
			post(replica->table->name, replica->group->id,
				 replica->group->region, peer->region,
				 report_for(replica, peer, watermark));
	}
}

static bool
is_answer(const Json *report)
{
	return json_get(report, "Settings") == NULL;
}

/*
 * Sends our list of members to a region that gets no reports from us.  An
 * answer is never answered.
 */
static void
answer(const char *table_name, const Message *message, const List *members)
{
	post(table_name, message->table_id, link_home(), message->sender,
		 json_object_with("Members", members_to_json(members)));
}

/* Returns the new replica, if the report invites us and we can accept. */
static Replica *
receive_without_replica(const char *table_name, const Message *message,
						const Json *report)
{
	Invitation invitation = {
		table_name,
		message->table_id,
		link_home(),
		members_from_json(json_get(report, "Members")),
		json_get_cstring(report, "Owner"),
		json_get_bool(report, "OwnerIsSuperuser", false),
		json_get(report, "Settings"),
		json_get_integer(report, "Applied", 0),
	};

	if (is_answer(report) ||
		!member_is_live(member_find(invitation.members, invitation.home)))
		return NULL;
	if (lifecycle_answer(&invitation))
		return replica_open(table_name, AccessShareLock);
	answer(table_name, message, invitation.members);
	return NULL;
}

static bool
has_newcomer(const Replica *replica, const ReplicaGroup *merged)
{
	ListCell *cell;

	foreach(cell, group_others(merged))
	{
		const Member *member = lfirst(cell);
		const Member *known = member_find(replica->group->members,
										  member->region);

		if (known == NULL || known->incarnation != member->incarnation)
			return true;
	}
	return false;
}

/* Returns false if the table is then no longer global. */
static bool
merge_members(Replica *replica, const List *news)
{
	const char *home = replica->group->region;
	ReplicaGroup *merged = group_of(replica->table);
	int64 incarnation = member_find(merged->members, home)->incarnation;
	const Member *ours;

	if (!group_merge(merged, news))
		return true;
	ours = member_find(merged->members, home);
	if (!member_is_live(ours) || ours->incarnation != incarnation)
	{
		replica_leave(replica, "Another region has removed this one.");
		return false;
	}

	/* Every writer must know of a new replica before its resync starts. */
	replica_lock(replica, has_newcomer(replica, merged) ?
							  ShareRowExclusiveLock :
							  ShareUpdateExclusiveLock);
	(void) group_merge(replica->group, news);
	return replica_store_group(replica);
}

/*
 * Returns whether the report is between the present incarnations of both
 * replicas.
 */
static bool
is_current(const Replica *replica, const Peer *peer, const List *members)
{
	const char *home = replica->group->region;
	const Member *sender = member_find(members, peer->region);
	const Member *recipient = member_find(members, home);

	return sender != NULL && sender->incarnation == peer->incarnation &&
		   recipient != NULL &&
		   recipient->incarnation ==
			   member_find(replica->group->members, home)->incarnation;
}

/*
 * Returns whether a report was lost before this one.  A region restored from a
 * copy of its disk keeps its slots and its timeline, and PostgreSQL silently
 * skips what the two sides no longer agree on.  A gap at a change of epoch
 * does not count, since the new epoch starts a resync anyway.
 */
static bool
follows_gap(const Peer *peer, const Json *report)
{
	return peer->hears_us &&
		   json_get_integer(report, "Epoch", 0) == peer->their_epoch &&
		   json_get_integer(report, "Previous", 0) != peer->sent_at;
}

static void
note_progress(Replica *replica, Peer *peer, const Json *report,
			  const List *members)
{
	int64 epoch = json_get_integer(report, "Epoch", 0);
	int64 watermark = json_get_integer(report, "Promised", 0);

	/*
	 * After a failover, the peer may lack writes of its own that only we have.
	 */
	if (peer->their_epoch != 0 && peer->their_epoch != epoch)
		replica_resync_all(replica);
	peer->their_epoch = epoch;
	peer->hears_us = json_get_integer(report, "Heard", 0) == peer->our_epoch;
	peer->joining = json_get_bool(report, "Joining", false);
	peer->drains = json_get_bool(report, "Drains", false);
	peer->sent_at = json_get_integer(report, "SentAt", 0);
	peer->echo = json_get_integer(report, "Echo", 0);

	clock_observe(watermark);
	if (watermark != 0 && peer->hears_us &&
		members_agree(members, replica->group->members))
	{
		peer->watermark = watermark;
		peer->applied = json_get_integer(report, "Applied", 0);
	}
}

void
report_receive(const char *table_name, const Message *message,
			   const List *links)
{
	const Json *report = json_from_jsonb(message->body);
	List *members = members_from_json(json_get(report, "Members"));
	Replica *replica = replica_open(table_name, AccessShareLock);
	Peer *peer;

	if (link_find(links, message->sender) == NULL)
		return;
	if (replica == NULL || strcmp(replica->group->id, message->table_id) != 0)
		replica = receive_without_replica(table_name, message, report);
	if (replica == NULL || !merge_members(replica, members))
		return;

	replica_match_peers(replica, links);
	peer = replica_peer(replica, message->sender);
	if (peer == NULL && !is_answer(report))
		answer(table_name, message, replica->group->members);
	if (peer != NULL && !is_answer(report) &&
		is_current(replica, peer, members))
	{
		if (json_get_integer(report, "Forgotten", 0) > replica->applied)
		{
			replica_leave(replica, "It was restored from before the writes "
								   "that other regions can send again.");
			return;
		}
		sync_merge(replica, json_get(report, "Settings"));
		if (follows_gap(peer, report))
			link_break(peer->region);
		else
			note_progress(replica, peer, report, members);
	}
	replica_save(replica);
}
