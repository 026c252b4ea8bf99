/* This region's replica of a global table. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/task/session.h"
#include "core/util/statement.h"
#include "features/region/feature.h"
#include "features/region/link.h"
#include "features/region/replica.h"
#include "features/region/versions.h"

#define LOCAL_ID "(t.definition #> '{GlobalTable,LocalId}')::bigint"

/* How far behind a peer may be, beyond the reports' own delay. */
#define WINDOW_MILLISECONDS 2000

/*
 * An int64 in a struct, and its name in the stored state.  The names date from
 * version 1.0 and must not change: "Promised" is the watermark, and "Fill" and
 * "FillAfter" are the resync's phase and cursor.
 */
typedef struct Number
{
	const char *name;
	size_t offset;
} Number;

static const Number replica_numbers[] = {
	{"Applied", offsetof(Replica, applied)},
	{"Forgotten", offsetof(Replica, forgotten)},
	{"SweptAt", offsetof(Replica, swept_at)},
	{0},
};

static const Number peer_numbers[] = {
	{"Incarnation", offsetof(Peer, incarnation)},
	{"OurEpoch", offsetof(Peer, our_epoch)},
	{"TheirEpoch", offsetof(Peer, their_epoch)},
	{"HearsUs", offsetof(Peer, hears_us)},
	{"ReportedAt", offsetof(Peer, reported_at)},
	{"Joining", offsetof(Peer, joining)},
	{"Drains", offsetof(Peer, drains)},
	{"Promised", offsetof(Peer, watermark)},
	{"Applied", offsetof(Peer, applied)},
	{"SentAt", offsetof(Peer, sent_at)},
	{"Echo", offsetof(Peer, echo)},
	{"Fill", offsetof(Peer, resync)},
	{"Conflicts", offsetof(Peer, conflicts)},
	{0},
};

static void
load_numbers(const Number *numbers, void *target, const Json *json)
{
	for (; numbers->name != NULL; numbers++)
		*(int64 *) ((char *) target + numbers->offset) =
			json_get_integer(json, numbers->name, 0);
}

static Json *
store_numbers(const Number *numbers, const void *source)
{
	Json *json = json_new(JSON_OBJECT);

	for (; numbers->name != NULL; numbers++)
		json_put(json, numbers->name,
				 json_new_integer(*(const int64 *) ((const char *) source +
													numbers->offset)));
	return json;
}

List *
replica_names(void)
{
	List *names = NIL;

	statement_run_internal("SELECT name FROM dynamo_internal.tables "
						   "WHERE definition ? '" REPLICAS "' ORDER BY name",
						   NULL, collect_texts, &names);
	return names;
}

static void
load_state(Replica *replica, const Json *state)
{
	const Json *peers = json_get(state, "Peers");

	load_numbers(replica_numbers, replica, state);
	replica->sweep_after = json_get_cstring(state, "SweepAfter");
	replica->settings = json_get(state, "Settings");
	for (int i = 0; i < peers->count; i++)
	{
		Peer *peer = palloc(sizeof(Peer));

		peer->region = str_to_cstring(peers->members[i].name);
		load_numbers(peer_numbers, peer, peers->members[i].value);
		peer->resync_after = json_get(peers->members[i].value, "FillAfter");
		replica->peers = lappend(replica->peers, peer);
	}
}

Replica *
replica_open(const char *table_name, LOCKMODE lock)
{
	return replica_of(catalog_find(str_from_cstring(table_name), lock));
}

Replica *
replica_of(Table *table)
{
	Arguments arguments = {0};
	Jsonb *state = NULL;
	Replica *replica;

	if (table == NULL || !table->replicated)
		return NULL;
	replica = palloc(sizeof(Replica));
	*replica = (Replica){table, group_of(table),
						 .settings = json_new(JSON_OBJECT)};
	argument_add(&arguments, INT8OID, Int64GetDatum(replica->group->local_id));
	statement_run_internal("SELECT state FROM dynamo_internal.replicas "
						   "WHERE id = $1",
						   &arguments, collect_jsonb, &state);
	if (state != NULL)
		load_state(replica, json_from_jsonb(state));
	return replica;
}

void
replica_save(const Replica *replica)
{
	Json *state = store_numbers(replica_numbers, replica);
	Json *peers = json_put(state, "Peers", json_new(JSON_OBJECT));
	Arguments arguments = {0};
	const ListCell *cell;

	json_put(state, "Settings", replica->settings);
	if (replica->sweep_after != NULL)
		json_put(state, "SweepAfter", json_new_cstring(replica->sweep_after));
	foreach(cell, replica->peers)
	{
		const Peer *peer = lfirst(cell);

		json_set(json_put(peers, peer->region,
						  store_numbers(peer_numbers, peer)),
				 "FillAfter", peer->resync_after);
	}
	argument_add(&arguments, INT8OID, Int64GetDatum(replica->group->local_id));
	argument_add(&arguments, JSONBOID, PointerGetDatum(json_to_jsonb(state)));
	statement_run_internal("INSERT INTO dynamo_internal.replicas "
						   "VALUES ($1, $2) ON CONFLICT (id) "
						   "DO UPDATE SET state = excluded.state",
						   &arguments, NULL, NULL);
}

void
replica_lock(Replica *replica, LOCKMODE lock)
{
	Oid relid = replica->table->relid;
	Table *table;

	LockRelationOid(relid, lock);
	if (lock > ShareUpdateExclusiveLock)
		(void) find_inheritance_children(relid, lock);
	table = catalog_find_relation(relid);
	if (table == NULL || !table->replicated ||
		group_of(table)->local_id != replica->group->local_id)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("table \"%s\" has lost its replicas",
					   replica->table->name));
	replica->table = table;
	replica->group = group_of(table);
}

/*
 * A reject does not say which incarnation sent it, and its region may have
 * been invited again.  So once draining has begun, every reject counts.
 */
static bool
has_writes_to_drain(const Replica *replica)
{
	const ReplicaGroup *group = replica->group;
	Arguments arguments = arguments_of_text(replica->table->name);
	Json *live = json_new(JSON_OBJECT);
	ListCell *cell;

	foreach(cell, group_others(group))
		json_put(live, ((Member *) lfirst(cell))->region, json_new_bool(true));
	argument_add_text(&arguments, group->id);
	argument_add(&arguments, INT8OID, Int64GetDatum(group->local_id));
	argument_add(&arguments, JSONBOID, PointerGetDatum(json_to_jsonb(live)));
	argument_add(&arguments, BOOLOID, BoolGetDatum(group->draining));
	return statement_run_internal(
			   "SELECT FROM dynamo_internal.replica_rejects "
			   "WHERE replica = $3 AND ($5 OR NOT $4 ? sender) UNION ALL "
			   "SELECT FROM dynamo_internal.region_inbox "
			   "WHERE table_name = $1 AND table_id = $2 AND kind <> 'r' "
			   "AND NOT $4 ? sender LIMIT 1",
			   &arguments, NULL, NULL) > 0;
}

/*
 * An old snapshot may miss writes that need draining, so we then mark the
 * group as draining and let the regions task check.
 */
bool
replica_store_group(Replica *replica)
{
	Json *definition = definition_copy(replica->table);

	replica->group->draining = IsolationUsesXactSnapshot() ||
							   has_writes_to_drain(replica);
	group_store(definition, replica->group);
	replica->table = catalog_row_update(replica->table, definition);
	return replica->table->replicated;
}

bool
replica_finish_draining(Replica *replica)
{
	if (!replica->group->draining || has_writes_to_drain(replica))
		return true;
	replica_lock(replica, ShareUpdateExclusiveLock);
	return replica_store_group(replica);
}

/*
 * The table may stay global while its rejects drain.  It gets a new group id,
 * so that the other regions treat it as an unrelated table meanwhile, and
 * never hear that we list them as gone.
 */
void
replica_leave(Replica *replica, const char *reason)
{
	ListCell *cell;

	replica_lock(replica, ShareUpdateExclusiveLock);
	replica->group->id = str_to_cstring(definition_new_id()->text);
	foreach(cell, replica->group->members)
	{
		Member *member = lfirst(cell);
		bool is_ours = strcmp(member->region, replica->group->region) == 0;

		member_move(member, is_ours ? MEMBER_ACTIVE : MEMBER_GONE, NULL);
	}
	(void) replica_store_group(replica);
	ereport(WARNING,
			errmsg("table \"%s\" is no longer a replica",
				   replica->table->name),
			errdetail_internal("%s", reason));
}

void
replica_become_owner(const Replica *replica)
{
	Oid owner = replica->table->owner;

	session_become(owner);
	SetUserIdAndSecContext(owner, SECURITY_LOCAL_USERID_CHANGE |
									  SECURITY_NOFORCE_RLS);
}

Peer *
replica_peer(const Replica *replica, const char *region)
{
	const ListCell *cell;

	foreach(cell, replica->peers)
	{
		if (strcmp(((Peer *) lfirst(cell))->region, region) == 0)
			return lfirst(cell);
	}
	return NULL;
}

bool
peer_keeps_up(const Peer *peer)
{
	return peer->hears_us &&
		   !TimestampDifferenceExceeds(peer->echo, GetCurrentTimestamp(),
									   3 * setting_replica_interval +
										   WINDOW_MILLISECONDS);
}

/* The peer may be resyncing us too, so its last watermark no longer holds. */
static void
restart_resync(Peer *peer)
{
	peer->resync = RESYNC_DUE;
	peer->resync_after = NULL;
	peer->watermark = peer->applied = 0;
}

void
replica_resync_all(Replica *replica)
{
	ListCell *cell;

	foreach(cell, replica->peers)
		restart_resync(lfirst(cell));
}

void
replica_match_peers(Replica *replica, const List *links)
{
	int unmatched = list_length(replica->peers);
	List *peers = NIL;
	ListCell *cell;

	foreach(cell, group_others(replica->group))
	{
		const Member *member = lfirst(cell);
		const Link *link = link_find(links, member->region);
		Peer *peer = replica_peer(replica, member->region);

		if (peer != NULL && peer->incarnation == member->incarnation)
			unmatched--;
		else
		{
			peer = palloc(sizeof(Peer));
			*peer = (Peer){member->region, member->incarnation,
						   .resync = RESYNC_DUE};
		}
		if (link != NULL && peer->our_epoch != link->epoch)
		{
			peer->our_epoch = link->epoch;
			peer->hears_us = false;
			restart_resync(peer);
		}
		peers = lappend(peers, peer);
	}
	replica->peers = peers;

	/* The last writes of a replica that is gone may have reached only us. */
	if (unmatched > 0)
		replica_resync_all(replica);
}

void
replicas_part_with(const char *region)
{
	ListCell *cell;

	foreach(cell, replica_names())
	{
		Replica *replica = replica_open(lfirst(cell),
										ShareUpdateExclusiveLock);
		Member *member = replica ?
							 member_find(replica->group->members, region) :
							 NULL;

		if (member == NULL || member->status == MEMBER_GONE)
			continue;
		member_move(member, MEMBER_GONE, NULL);
		(void) replica_store_group(replica);
	}
}

bool
replicas_clean_up(void)
{
	Arguments arguments = {0};
	const char *after = NULL;
	int64 id = 0;

	if (statement_run_internal(
			"WITH RECURSIVE versioned (id) AS ("
			"SELECT min(replica) FROM dynamo_internal.replica_versions "
			"UNION ALL SELECT (SELECT min(replica) "
			"FROM dynamo_internal.replica_versions WHERE replica > id) "
			"FROM versioned WHERE id IS NOT NULL) "
			"SELECT id FROM versioned WHERE id IS NOT NULL "
			"UNION SELECT id FROM dynamo_internal.replicas "
			"EXCEPT SELECT " LOCAL_ID " FROM dynamo_internal.tables t "
			"WHERE definition ? '" REPLICAS "' LIMIT 1",
			NULL, collect_int64, &id) == 0)
		return false;
	(void) versions_forget(versions_of(id), &after, PG_INT64_MAX,
						   PG_INT64_MAX);
	argument_add(&arguments, INT8OID, Int64GetDatum(id));
	if (after == NULL)
		statement_run_internal("WITH rejects AS (DELETE FROM "
							   "dynamo_internal.replica_rejects "
							   "WHERE replica = $1) "
							   "DELETE FROM dynamo_internal.replicas "
							   "WHERE id = $1",
							   &arguments, NULL, NULL);
	return true;
}
