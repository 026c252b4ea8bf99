/*
 * The job that copies a live table from another DynamoDB.
 *
 * The stream's starting point is fixed first.  Then each step applies a round
 * of the stream and a round of the scan, one after the other, and commits both
 * positions with the writes.  So a scan may outlast the stream's retention.
 *
 * No versions or tombstones are needed.  Consider an item's last change.  If
 * we apply it after the scan page that covers its key, it stands.  If we apply
 * it before, or if it precedes the starting point, then the page was requested
 * after the change, and a consistent read shows just that state.  This is why
 * a Scan must never be in flight while records are fetched.
 *
 * The job ends only with one of the proofs in proof.c.  Until then, guard.c
 * refuses every other writer.
 */
#include "postgres.h"

#include "storage/lmgr.h"

#include "api/feature.h"
#include "api/run.h"
#include "core/request/operation.h"
#include "core/store/table_open.h"
#include "core/store/write_mode.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/util/wall_clock.h"
#include "features/transfer/job/rows.h"
#include "features/transfer/migration/comparison.h"
#include "features/transfer/migration/migration.h"
#include "features/transfer/migration/proof.h"
#include "features/transfer/migration/remote_table.h"
#include "features/transfer/saved_definition.h"

#define MIGRATION_ABANDONED "ABANDONED"

/* How often we list the stream's shards to find new ones. */
#define FOLLOWING_LISTING_MS 10000
#define COMPARING_LISTING_MS 1000

/* The status is NULL for a table that has been cut over. */
static Table *
set_status(const Table *table, const char *status)
{
	Json *definition;

	LockRelationOid(table->relid, ShareUpdateExclusiveLock);
	table = catalog_find_relation(table->relid);
	definition = definition_copy(table);
	json_set(definition, MIGRATION, status ? json_new_cstring(status) : NULL);
	return catalog_row_update(table, definition);
}

static void
store(Loader *loader, const Json *typed, bool deletes)
{
	loader_add(loader, load_prepare(loader->table, typed, deletes, true), 0);
}

static void
store_item(const Json *typed, void *loader)
{
	store(loader, typed, false);
}

static void
store_change(const RemoteChange *change, void *context)
{
	Migration *migration = context;

	proof_note_change(migration, change);
	store(migration->loader, change->item, change->deletes);
	migration->changes++;
}

static void
follow(Migration *migration, const RemoteStream *stream)
{
	Job *job = migration->job;
	int listing_ms = FOLLOWING_LISTING_MS;

	if (migration->cut_over_at != 0)
		listing_ms = proof_is_comparing(job) ? COMPARING_LISTING_MS : 0;
	migration->stream_read_at = wall_clock();
	migration->stream = remote_stream_round(stream, listing_ms);
	loader_flush(migration->loader);
	proof_note_round(migration);

	json_set_integer(job->details, "shards", migration->stream.shards);
	json_set_integer(job->details, "synced_to_ms",
					 migration->stream.synced_to);
	json_set_integer(job->details, "changes",
					 json_get_integer(job->details, "changes", 0) +
						 migration->changes);
}

static void
show_progress(const Migration *migration, const RemoteScan *scan)
{
	Job *job = migration->job;
	int64 items = remote_scan_items(scan);
	int64 expected = json_get_integer(job->request, "expected_items", 0);
	const char *phase = migration->cut_over_at ? "cutting over" : "following";

	/* The source's count is hours old, so it is only a guide. */
	if (remote_scan_is_done(scan))
		job->progress = (JobProgress){items, 0, 1, 1};
	else
	{
		job->progress = (JobProgress){items, 0, Min(items, expected),
									  expected > 0 ? expected + 1 : 0};
		phase = "copying";
	}
	json_set(job->details, "phase", json_new_cstring(phase));
	json_set(job->details, "left_out", json_get(job->request, "left_out"));
	json_set_integer(job->details, "throttled", remote_scan_throttles(scan));
}

/* Version 1.0 let users turn on a time to live during a migration. */
static void
require_no_other_ttl(const Table *table, const Json *attribute)
{
	const Json *ours = json_get(table->definition, TIME_TO_LIVE);
	bool agrees = attribute == NULL;

	if (ours == NULL)
		return;
	if (json_get_bool(ours, "Enabled", false))
		agrees = attribute != NULL &&
				 str_equal(attribute->text, attribute_name(ours));
	if (!agrees)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table %s has a time to live that its source does not: "
					   "turn it off, and resume the job once it is DISABLED",
					   table->name));
}

/*
 * Checks that the source is still the same table, and reads its time to live
 * again.  If the source had been replaced, the proof would empty our table to
 * match it.  A time to live that the source has since turned off would delete
 * items here.
 */
static void
look_at_source(const Migration *migration)
{
	Job *job = migration->job;
	Json *name = json_get(job->request, "source_table");

	remote_table_require_id(migration->remote, name,
							json_get(job->request, "source_table_id"));
	json_set(job->checkpoint, "ttl_attribute",
			 remote_table_ttl_attribute(migration->remote, name));
}

static void
finish(const Migration *migration)
{
	Job *job = migration->job;
	const Table *table;
	Json *attribute;

	look_at_source(migration);
	table = set_status(migration->table, NULL);
	attribute = json_get(job->checkpoint, "ttl_attribute");
	require_no_other_ttl(table, attribute);
	if (attribute != NULL && json_get(table->definition, TIME_TO_LIVE) == NULL)
	{
		Json *request = json_new(JSON_OBJECT);
		Json *wanted = json_ensure(request, "TimeToLiveSpecification",
								   JSON_OBJECT);

		json_put(request, "TableName", json_new_cstring(job->table_name));
		json_put(wanted, "AttributeName", attribute);
		json_put(wanted, "Enabled", json_new_bool(true));
		(void) operation_run(operation_find(STR("UpdateTimeToLive")), request);
	}
	json_set(job->details, "phase", json_new_cstring("cut over"));
	json_set(job->details, "can_disable_stream", NULL);
	migration_waits_for(migration, NULL);
}

static long
advance(Migration *migration)
{
	Job *job = migration->job;
	RemoteStream stream = {migration->remote,
						   json_get(job->request, "stream_arn"),
						   json_ensure(job->checkpoint, "stream", JSON_OBJECT),
						   store_change, migration};
	RemoteScan scan = {migration->remote, job->request,
					   json_ensure(job->checkpoint, "scan", JSON_OBJECT),
					   store_item, migration->loader};
	long pause = MIGRATION_POLL_MILLISECONDS;

	migration_waits_for(migration, NULL);
	if (migration->cut_over_at !=
		json_get_integer(job->checkpoint, "cut_over_at", 0))
	{
		look_at_source(migration);
		json_set_integer(job->checkpoint, "cut_over_at",
						 migration->cut_over_at);
	}

	migration->has_stream = stream.arn != NULL;
	if (migration->has_stream)
	{
		if (!remote_stream_begin(&stream))
		{
			migration_waits_for(migration, "the source's stream to begin");
			return pause;
		}
		follow(migration, &stream);
	}

	if (!remote_scan_is_done(&scan))
		pause = migration_scan(migration, &scan);
	else if (migration->cut_over_at != 0)
		pause = proof_advance(migration);
	else if (migration->stream.is_disabled)
		migration_waits_for(migration, "a cut-over, since the source's stream "
									   "is disabled");
	show_progress(migration, &scan);

	if (pause != JOB_DONE)
		return migration->stream.has_more ? 0 : pause;
	finish(migration);
	return JOB_DONE;
}

/*
 * Marks the table of a migration that version 1.0 began.  The lock waits for
 * writers that began before the mark.
 */
static void
take_over_unguarded(Job *job, const Table *table)
{
	LockRelationOid(table->relid, ShareRowExclusiveLock);
	(void) set_status(table, MIGRATION_IN_PROGRESS);
	proof_require_comparison(job, "the table took other writes when the "
								  "migration began");
	json_set(job->checkpoint, "guarded", json_new_bool(true));
}

static long
migration_step(Job *job)
{
	Table *table = loader_open_target(job);

	if (json_member_is(table->definition, MIGRATION, MIGRATION_ABANDONED))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the migration of table %s was abandoned",
					   table->name));
	if (!json_get(job->request, "guarded") &&
		!json_get(job->checkpoint, "guarded"))
	{
		take_over_unguarded(job, table);
		return 0;
	}

	/* Row-level security would keep a deletion from reaching a hidden item. */
	comparison_check_privileges(table);
	if (table->has_triggers)
		proof_require_comparison(job, "a trigger could have changed items");
	write_mode_begin(table, WRITE_MODE_MIGRATION);
	return advance(&(Migration){
		.job = job,
		.table = table,
		.loader = loader_new(job, table),
		.remote = remote_open(json_get_cstring(job->request, "server")),
		.cut_over_at = json_get_integer(job->request, "cut_over_at", 0),
	});
}

const JobKind migration_job = {"migrate", migration_step};

Job *
migration_start(Json *options)
{
	const Remote *remote;
	const char *name;
	RemoteTable source;
	Json *request;
	Json *left_out;
	const Table *table;

	remote_scan_check_options(options);
	remote = remote_open(json_get_cstring(options, "server"));
	name = json_get_cstring(options, "table_name");
	source = remote_table_describe(remote, json_get(options, "source_table"));
	if (json_get_bool(options, "follow", true))
		json_set(options, "stream_arn", remote_table_stream(&source));

	request = remote_table_request(&source, name);
	left_out = saved_definition_left_out(source.description, request);
	(void) operation_run(&op_create_table, request);
	table = set_status(catalog_open(str_from_cstring(name), RowExclusiveLock),
					   MIGRATION_IN_PROGRESS);

	json_set(options, "guarded", json_new_bool(true));
	json_set(options, "left_out", left_out->count > 0 ? left_out : NULL);
	json_set(options, "source_table_id", source.id);
	json_set_integer(options, "expected_items", source.item_count);
	return job_start(&migration_job, table, options, true);
}

void
migration_cut_over(int64 id, int quiet_seconds)
{
	const Job *job = job_open(id);
	Json *members = json_new(JSON_OBJECT);

	if (quiet_seconds < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("quiet_seconds must not be negative"));
	if (job->kind != &migration_job || job->finished_at != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("job " INT64_FORMAT " is not a running migration", id));
	json_set_integer(members, "cut_over_at", wall_clock());
	json_set_integer(members, "quiet_seconds", quiet_seconds);
	job_row_amend_request(id, members);
}

/* The lock waits for the job's current step to end. */
void
migration_abandon(Str table_name)
{
	const Table *table = table_open_to_change(table_name,
											  ShareRowExclusiveLock);

	if (!table->migrating)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table %s is not being migrated", table->name));
	(void) set_status(table, MIGRATION_ABANDONED);
}

/*
 * The update must not depend on other nodes, so a distributed table is marked
 * by the job's next step instead.
 */
void
migration_guard_running(Str table_name, Str id)
{
	const Table *table = catalog_find(table_name, AccessShareLock);

	if (table != NULL && !table->distributed && str_is(id, table_id(table)))
		(void) set_status(table, MIGRATION_IN_PROGRESS);
}
