/*
 * Turns streams on and off, and ends them.
 *
 * A table's definition says whether it should have a stream, and survives a
 * dump; the streams do not.  Opening and closing wait for the table's writers,
 * so each transaction's changes lie wholly inside a stream or wholly outside.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/table/definition.h"
#include "core/table/distribution.h"
#include "core/task/schedule.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/stream/control.h"
#include "features/stream/feature.h"
#include "features/stream/relay.h"

/* The WAL holds a row's old item only under REPLICA IDENTITY FULL. */
static void
set_replica_identity(const Table *table, char identity, Oid role)
{
	List *partitions = find_inheritance_children(table->relid,
												 AccessShareLock);
	RoleSwitch outer = role_enter(role);
	ListCell *cell;

	foreach(cell, partitions)
	{
		Relation partition = relation_open(lfirst_oid(cell), NoLock);
		bool differs = partition->rd_rel->relreplident != identity;
		char *name =
			quote_qualified_identifier(get_namespace_name(
										   RelationGetNamespace(partition)),
									   RelationGetRelationName(partition));

		relation_close(partition, NoLock);
		if (differs)
			statement_format("ALTER TABLE %s REPLICA IDENTITY %s", name,
							 identity == REPLICA_IDENTITY_FULL ? "FULL" :
																 "DEFAULT");
	}
	role_leave(outer);
}

void
control_await_writers(const Table *table)
{
	Assert(relation_lock_is_held(table->relid, AccessExclusiveLock));
	(void) find_inheritance_children(table->relid, AccessExclusiveLock);
}

/* Decoders learn of a stream's new state through the table's invalidation. */
static void
announce(Oid relid)
{
	if (get_rel_relkind(relid) != '\0')
		CacheInvalidateRelcacheByRelid(relid);
	task_wake_at_commit(&stream_upkeep_task);
}

/* Has the shards address their changes to the streams that are now open. */
static void
feed_from_journal(const Table *table)
{
	List *streams = streams_open_of(table->relid);
	const ListCell *cell;

	foreach(cell, streams)
	{
		const Stream *stream = lfirst(cell);

		if (stream->journal != table->journal)
			stream_update(stream, psprintf("journal = %u", table->journal));
	}
	distribution->set_stream(table, relay_address(streams));
}

void
control_prepare(const Table *table)
{
	set_replica_identity(table, REPLICA_IDENTITY_FULL, table->owner);
	task_wake_at_commit(&stream_upkeep_task);
}

static int64
open_stream(const Table *table, ViewType view, bool is_private)
{
	Stream stream = {
		.relid = table->relid,
		.table_name = table->name,
		.table_id = table_id(table),
		.key_count = table->key.count,
		.view = view,
		.is_private = is_private,
	};

	for (int i = 0; i < table->key.count; i++)
		stream.key_names[i] = table->key.attributes[i].name;
	stream_insert(&stream);
	if (table->distributed)
		feed_from_journal(table);
	else
		set_replica_identity(table, REPLICA_IDENTITY_FULL, table->owner);
	announce(table->relid);
	return stream.id;
}

void
control_open(const Table *table)
{
	const Json *view = json_get(json_get(table->definition,
										 "StreamSpecification"),
								"StreamViewType");

	if (stream_open_of(table->relid, false) == NULL)
		(void) open_stream(table, view_type_from_name(view->text), false);
}

int64
control_open_private(const Table *table)
{
	Assert(table->has_destination);
	Assert(stream_open_of(table->relid, true) == NULL);
	return open_stream(table, VIEW_NEW_AND_OLD_IMAGES, true);
}

bool
control_captures(const Table *table)
{
	return table->streamed || (table->has_destination &&
							   stream_open_of(table->relid, true) != NULL);
}

void
control_distribute(const Table *table)
{
	/* Only the extension's owner can see the shards so far. */
	set_replica_identity(table, REPLICA_IDENTITY_DEFAULT, extension_owner());
	if (streams_open_of(table->relid) != NIL)
		feed_from_journal(table);
}

/*
 * The UPDATE tests the state again, because the stream task may mark the
 * stream broken at any moment.
 */
static void
close_stream(Oid relid, bool is_private)
{
	const Stream *stream = stream_open_of(relid, is_private);

	if (stream == NULL)
		return;
	stream_update(stream, "state = CASE state WHEN 'o' THEN 'c' "
						  "ELSE state END");
	announce(relid);
}

/*
 * pgoutput labels an old row by the table's replica identity, but the WAL has
 * what the partition's asks for.  If only the table's were FULL, a subscriber
 * would look for a row whose item is null, and skip the change.
 */
void
control_align_identity(const Table *table)
{
	Relation relation;
	bool is_full;

	if (table->distributed || control_captures(table))
		return;
	relation = relation_open(table->relid, AccessShareLock);
	is_full = relation->rd_rel->relreplident == REPLICA_IDENTITY_FULL;
	relation_close(relation, NoLock);
	set_replica_identity(table,
						 is_full ? REPLICA_IDENTITY_FULL :
								   REPLICA_IDENTITY_DEFAULT,
						 table->owner);
}

static void
stop_feeding(const Table *table, bool is_private)
{
	close_stream(table->relid, is_private);
	if (table->distributed)
		feed_from_journal(table);
	else
		control_align_identity(table);
}

void
control_close(const Table *table)
{
	stop_feeding(table, false);
}

void
control_close_private(const Table *table)
{
	stop_feeding(table, true);
}

/*
 * Returns, as an SQL literal, the parts of the definition by which IAM
 * policies go on judging the table's streams once it is deleted.
 */
static const char *
last_definition(const Table *table)
{
	static const char *const members[] = {"Tags", TAGS_LEFT_OUT,
										  RESOURCE_POLICIES};
	Json *kept = json_new(JSON_OBJECT);
	Jsonb *stored;

	json_set_from(kept, table->definition, members, lengthof(members));
	if (kept->count == 0)
		return "NULL";
	stored = json_to_jsonb(kept);
	return quote_literal_cstr(
		JsonbToCString(NULL, &stored->root, (int) VARSIZE(stored)));
}

void
control_forget(const Table *table, bool wholly)
{
	List *streams = wholly ? streams_of(table->relid) : NIL;
	ListCell *cell;

	close_stream(table->relid, false);
	close_stream(table->relid, true);
	foreach(cell, streams)
		stream_update(lfirst(cell),
					  psprintf("relid = 0, last_owner = %u, "
							   "had_policies = %s, last_definition = %s",
							   table->owner,
							   table->has_policies ? "true" : "false",
							   last_definition(table)));
}

static void
finish(const Stream *stream, StreamState state, int64 last)
{
	stream_update(stream, psprintf("state = '%c', last = " INT64_FORMAT
								   ", ended_at = clock_timestamp()",
								   state, last));
	announce(stream->relid);
}

void
control_end(const Stream *stream, int64 last)
{
	finish(stream, STREAM_ENDED, last);
}

void
control_break(const Stream *stream, int64 last, const char *why)
{
	ereport(WARNING,
			stream->is_private ?
				errmsg("the Kinesis destination of table \"%s\" is broken",
					   stream->table_name) :
				errmsg("stream %s is broken", stream_arn(stream)),
			errdetail_internal("%s", why));
	finish(stream, STREAM_BROKEN, last);
}

/*
 * A DROP TABLE at REPEATABLE READ may not see the row of the stream that it
 * should close.
 */
bool
control_is_orphan(const Stream *stream)
{
	return stream->state == STREAM_OPEN &&
		   get_rel_relkind(stream->relid) == '\0';
}

List *
control_streamed_tables(void)
{
	List *names = NIL;

	statement_run_internal("SELECT name FROM dynamo_internal.tables "
						   "JOIN pg_class ON relname = relation "
						   "AND relnamespace = 'dynamo'::regnamespace "
						   "WHERE definition ? 'StreamSpecification'",
						   NULL, collect_texts, &names);
	return names;
}
