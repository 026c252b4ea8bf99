/*
 * Sends another replica what it may lack.
 *
 * Writers send their own changes meanwhile, and versions settle the order.  No
 * version is forgotten during a resync, so an item that the first phase passes
 * over is met in the second.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "core/store/range.h"
#include "core/store/row.h"
#include "features/region/message.h"
#include "features/region/resync.h"

#define STEP_ITEMS 1000
#define STEP_BYTES (4 * 1024 * 1024)

typedef struct Step
{
	Table *table;
	Versions versions;
	Envelope envelope;
	int items;
	int64 bytes;
	const Jsonb *last_key; /* set if the step ends early */
} Step;

static void
resend(Step *step, MessageKind kind, const Jsonb *body, Version version)
{
	outbox_add(&step->envelope, (Message){kind, body, version, true});
	step->bytes += VARSIZE(body);
}

static bool
has_room(Step *step)
{
	return ++step->items < STEP_ITEMS && step->bytes < STEP_BYTES;
}

static bool
visit_item(const Jsonb *item, void *context)
{
	Step *step = context;
	const Jsonb *key = key_of_stored(step->table, item);

	if (!version_exists(step->versions, key))
		resend(step, MESSAGE_PUT, item, (Version){0});
	else
		step->bytes += VARSIZE(item);
	if (!has_room(step))
		step->last_key = key;
	return step->last_key == NULL;
}

static void
send_items(Step *step, Peer *peer)
{
	RowSource source = storage_table_source(step->table);
	RowRange range = {0};
	Position start;

	if (peer->resync_after != NULL)
	{
		Key key = key_from_stored(step->table,
								  json_to_jsonb(peer->resync_after));

		start = (Position){key.pk, key.sk};
		range.after = &start;
	}
	storage_read_range(step->table, &source, &range, visit_item, step);
	peer->resync_after = step->last_key ? json_from_jsonb(step->last_key) :
										  NULL;
	if (peer->resync_after == NULL)
		peer->resync = RESYNC_VERSIONS;
}

static bool
visit_version(const Jsonb *key_item, Version version, void *context)
{
	Step *step = context;
	Key key = key_from_stored(step->table, key_item);
	const Jsonb *item = storage_fetch_in_snapshot(step->table, &key);

	resend(step, item ? MESSAGE_PUT : MESSAGE_DELETE, item ? item : key_item,
		   version);
	return has_room(step);
}

/* One snapshot shows each item together with its own version. */
static void
send_versions(Step *step, Peer *peer)
{
	const char *after = peer->resync_after ?
							str_to_cstring(peer->resync_after->text) :
							NULL;

	PushCopiedSnapshot(GetTransactionSnapshot());
	versions_read(step->versions, &after, visit_version, step);
	PopActiveSnapshot();
	peer->resync_after = after ? json_new_cstring(after) : NULL;
	if (after == NULL)
		peer->resync = RESYNC_DONE;
}

/*
 * Returns whether we must send a new replica all the items.  The region that
 * invited it does so, or every region if that one cannot.
 */
static bool
owes_items(const Replica *replica, const Peer *peer)
{
	const List *members = replica->group->members;
	const char *source = member_find(members, peer->region)->source;
	const Member *inviter = member_find(members, source);

	return peer->joining && !replica->table->restoring &&
		   (strcmp(source, replica->group->region) == 0 || inviter == NULL ||
			inviter->status != MEMBER_ACTIVE);
}

/*
 * Waiting for the peer's echo keeps the resync from piling up in the WAL or an
 * inbox.
 */
static bool
is_ready(const Peer *peer)
{
	return peer->resync != RESYNC_DONE && peer_keeps_up(peer);
}

bool
resync_advance(Replica *replica)
{
	const ReplicaGroup *group = replica->group;
	bool more = false;
	ListCell *cell;

	foreach(cell, replica->peers)
	{
		Peer *peer = lfirst(cell);
		Step step = {replica->table};

		if (!is_ready(peer))
			continue;
		step.versions = versions_of(group->local_id);
		step.envelope = envelope_make(replica->table->name, group->id,
									  group->region,
									  list_make1((char *) peer->region));
		replica_become_owner(replica);
		if (peer->resync == RESYNC_DUE)
			peer->resync = owes_items(replica, peer) ? RESYNC_ITEMS :
													   RESYNC_VERSIONS;
		if (peer->resync == RESYNC_ITEMS)
			send_items(&step, peer);
		else
			send_versions(&step, peer);
		more |= peer->resync != RESYNC_DONE;
	}
	return more;
}
