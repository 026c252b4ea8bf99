/*
 * RestoreTableFromBackup.
 *
 * The table is created at once, but shows as CREATING and takes no requests
 * until a job has filled it.  The job's checkpoint is the next chunk.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"

#include "api/feature.h"
#include "api/run.h"
#include "api/table/description.h"
#include "core/item/stored.h"
#include "core/messages/tables.h"
#include "core/request/operation.h"
#include "core/request/table_name.h"
#include "core/store/bulk.h"
#include "core/store/table_open.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/distribution.h"
#include "core/table/fields.h"
#include "core/table/names.h"
#include "core/table/rules.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/index/wait.h"
#include "features/transfer/backup/backup.h"
#include "features/transfer/feature.h"
#include "features/transfer/loader.h"

#define GLOBAL_OVERRIDE "GlobalSecondaryIndexOverride"
#define LOCAL_OVERRIDE "LocalSecondaryIndexOverride"

#define INDEX_POLL_MILLISECONDS 50

/* CreateTable checks the members of the objects. */
static const Field restore_shape[] = {
	{"TargetTableName", FIELD_NAME, .required = true},
	BACKUP_ARN_FIELD,
	{"BillingModeOverride", FIELD_ENUM,
	 .choices = CHOICES("PROVISIONED", "PAY_PER_REQUEST")},
	{GLOBAL_OVERRIDE, FIELD_LIST,
	 .element = ELEMENT(FIELD_STRUCT, .members = global_index_fields)},
	{LOCAL_OVERRIDE, FIELD_LIST,
	 .element = ELEMENT(FIELD_STRUCT, .members = local_index_fields)},
	{"ProvisionedThroughputOverride", FIELD_OBJECT},
	{"OnDemandThroughputOverride", FIELD_OBJECT},
	{"SSESpecificationOverride", FIELD_OBJECT},
	{0},
};

static void
override(Json *object, const char *member, Json *value)
{
	if (value != NULL)
		json_set(object, member, value);
}

/*
 * Gives a table or an index the throughput that it had, if that suits the
 * billing mode.
 */
static void
inherit_throughput(Json *object, const Json *described, bool on_demand)
{
	Json *units = backup_capacity_units(described);

	if (on_demand)
		json_set(object, "OnDemandThroughput",
				 json_get(described, "OnDemandThroughput"));
	else if (json_get_integer(units, "ReadCapacityUnits", 0) > 0)
		json_set(object, "ProvisionedThroughput", units);
}

static bool
contains(const Json *a, const Json *b)
{
	return DatumGetBool(DirectFunctionCall2(jsonb_contains,
											JsonbPGetDatum(json_to_jsonb(a)),
											JsonbPGetDatum(json_to_jsonb(b))));
}

/*
 * Returns the backup's index that an override names.  Raises an error unless
 * their schemas match.
 */
static const Json *
matching_index(const Json *source, const char *list, const Json *given)
{
	Str name = json_get(given, "IndexName")->text;
	const Json *found = index_find_definition(source, list, name);

	if (found == NULL ||
		!contains(backup_index_schema(found), backup_index_schema(given)) ||
		!contains(backup_index_schema(given), backup_index_schema(found)))
		validation_error(MSG_RESTORED_INDEX_DIFFERS, STR_ARG(name));
	return found;
}

static void
add_indexes(Json *create, const Json *source, const char *list,
			const Json *overrides)
{
	const Json *wanted = overrides ? overrides : json_get(source, list);

	for (int i = 0; wanted != NULL && i < wanted->count; i++)
	{
		const Json *given = overrides ? wanted->elements[i] : NULL;
		const Json *described = given ? matching_index(source, list, given) :
										wanted->elements[i];
		Json *index = json_append(json_ensure(create, list, JSON_ARRAY),
								  backup_index_schema(described));

		inherit_throughput(index, described, definition_is_on_demand(create));
		for (const Field *field = throughput_fields; field->name; field++)
			override(index, field->name, json_get(given, field->name));
	}
}

/* As in DynamoDB, streams, TTL, tags and deletion protection are left out. */
static Json *
create_table_request(const Backup *backup, const Json *request)
{
	static const char *const overridable[] = {"ProvisionedThroughput",
											  "OnDemandThroughput",
											  "SSESpecification"};
	const Json *source = backup->source;
	Json *create = json_object_with("TableName",
									json_get(request, "TargetTableName"));

	json_put(create, "KeySchema", json_get(source, "KeySchema"));
	json_put(create, "BillingMode", backup_billing_mode(backup));
	override(create, "BillingMode", json_get(request, "BillingModeOverride"));
	inherit_throughput(create, source, definition_is_on_demand(create));
	table_options_copy(create, source, true);
	for (int i = 0; i < (int) lengthof(overridable); i++)
		override(create, overridable[i],
				 json_get(request, psprintf("%sOverride", overridable[i])));

	add_indexes(create, source, LOCAL_INDEXES,
				json_get(request, LOCAL_OVERRIDE));
	add_indexes(create, source, GLOBAL_INDEXES,
				json_get(request, GLOBAL_OVERRIDE));
	json_put(create, "AttributeDefinitions",
			 json_get(source, "AttributeDefinitions"));
	json_set(create, "AttributeDefinitions", rules_used_attributes(create));
	return create;
}

static Table *
record_summary(const Table *table, const Backup *backup, bool in_progress)
{
	Json *definition = definition_copy(table);
	Json *summary = json_new(JSON_OBJECT);

	json_put(summary, "SourceBackupArn", json_new_cstring(backup_arn(backup)));
	json_put(summary, "SourceTableArn",
			 json_new_cstring(table_arn(backup->table_name)));
	json_put(summary, "RestoreDateTime", definition_time(backup->created_at));
	json_put(summary, "RestoreInProgress", json_new_bool(in_progress));
	json_set(definition, "RestoreSummary", summary);
	return catalog_row_update(table, definition);
}

/*
 * A backup made by version 1.0 does not record this, so we then ask its table,
 * if that still exists.
 */
static bool
had_row_security(const Backup *backup)
{
	Oid source = get_relname_relid(relation_name(backup->table_name),
								   get_namespace_oid(TABLE_SCHEMA, false));

	return json_get_bool(backup->source, BACKUP_ROW_SECURITY,
						 check_enable_rls(source, InvalidOid, true) !=
							 RLS_NONE);
}

/*
 * Turns on row-level security if the source table had it.  pg_read_all_data,
 * default privileges and IAM policies with a wildcard reach the new table too,
 * and would see the items that the old table's policies hid.
 */
static void
keep_row_security(const Table *table, const Backup *backup)
{
	const char *sql = psprintf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY",
							   table->relation);

	if (had_row_security(backup))
		distribution_run_ddl(table, sql);
}

static Backup *
open_available(Str arn)
{
	Backup *backup = backup_open_arn(arn);

	if (!backup->complete && backup_has_job(backup, &backup_job))
		exception_raise(EXC_BACKUP_IN_USE, MSG_BACKUP_BEING_CREATED,
						backup_arn(backup));
	backup_lock(backup);
	backup = backup_open(backup->id);
	if (!backup->complete)
		exception_raise(EXC_BACKUP_NOT_FOUND, "Backup was never completed: %s",
						backup_arn(backup));
	return backup;
}

static Json *
restore_table(const Json *request)
{
	Str name = json_get(request, "TargetTableName")->text;
	const Backup *backup = open_available(
		json_get(request, "BackupArn")->text);
	Table *table;

	if (table_exists(name))
		exception_raise(EXC_TABLE_EXISTS, MSG_TABLE_EXISTS,
						str_to_cstring(name));
	(void) operation_run_as_part(&op_create_table,
								 create_table_request(backup, request));
	table = record_summary(catalog_open(name, ShareUpdateExclusiveLock),
						   backup, true);
	keep_row_security(table, backup);
	(void) job_start(&restore_job, table, backup_job_request(backup),
					 backup_needs_background(
						 (Estimate){backup->items, backup->bytes}) ||
						 journal_shuts_out(table, GetUserId()));

	table = catalog_find(name, AccessShareLock);
	return json_object_with("TableDescription",
							table_description(table, table->restoring ?
														 "CREATING" :
														 "ACTIVE"));
}

static Table *
open_target(const Job *job, LOCKMODE lock)
{
	Table *table = catalog_find(str_from_cstring(job->table_name), lock);

	if (table == NULL || !job_is_of(job, table))
		exception_raise(EXC_TABLE_NOT_FOUND,
						"Table %s was deleted while it was being restored",
						job->table_name);
	return table;
}

/* The backup's owner can change its items, so we validate each one again. */
static BulkWrite
prepare_write(const Table *table, const Jsonb *kept)
{
	LoadedItem load = load_prepare(table, json_from_jsonb(kept), false, true);

	return (BulkWrite){key_from_stored(table, load.item), load.item,
					   load.is_unindexed};
}

static void
put_items(Job *job, Table *table, const List *items)
{
	int count = list_length(items);
	BulkWrite *writes = palloc(count * sizeof(BulkWrite));

	for (int i = 0; i < count; i++)
	{
		writes[i] = prepare_write(table, list_nth(items, i));
		job->progress.bytes += stored_item_size(writes[i].item);
	}
	storage_write_many(table, writes, count);
	job->progress.items += count;
}

/* Returns false if there is no such chunk. */
static bool
load_chunk(Job *job, Table *table, const Backup *backup, int64 number)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo restore",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	List *items = backup_read_chunk(backup, number);
	bool found = items != NIL;

	put_items(job, table, items);
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);
	job_report(job);
	return found;
}

static long
finish_restore(const Job *job, const Table *table, const Backup *backup)
{
	if (job->progress.items != backup->items)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the backup should have %lld items, but has %lld",
					   (long long) backup->items,
					   (long long) job->progress.items));

	/*
	 * Wait for the global indexes.  A foreground job cannot: the index task
	 * sees nothing until we commit.
	 */
	if (job->background && !index_wait(table, monotonic_now()))
		return INDEX_POLL_MILLISECONDS;
	record_summary(open_target(job, ShareUpdateExclusiveLock), backup, false);
	return JOB_DONE;
}

static long
restore_step(Job *job)
{
	const Backup *backup = backup_of_job(job);
	Table *table = open_target(job, RowExclusiveLock);
	int64 next = json_get_integer(job->checkpoint, "next_chunk", 0);

	if (json_get_bool(job->checkpoint, "loaded", false))
		return finish_restore(job, table, backup);

	job->progress.total_bytes = backup->bytes;
	while (!job_step_is_over(job))
	{
		if (!load_chunk(job, table, backup, next++))
		{
			json_set(job->checkpoint, "loaded", json_new_bool(true));
			break;
		}
	}
	json_set_integer(job->checkpoint, "next_chunk", next);
	return 0;
}

const JobKind restore_job = {"restore", restore_step};

const Operation op_restore_table_from_backup = {"RestoreTableFromBackup",
												restore_shape, restore_table};
