/* Writes a job's items in batches. */
#include "postgres.h"

#include "access/table.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/store/bulk.h"
#include "core/table/distribution.h"
#include "core/table/index_entry.h"
#include "core/util/catch.h"
#include "core/util/exception.h"
#include "features/auth/policy/decision.h"
#include "features/transfer/files/input.h"
#include "features/transfer/job/rows.h"
#include "features/transfer/loader.h"
#include "features/transfer/migration/guard.h"

#define BATCH_WRITES 512
#define ONE_BY_ONE_WRITES 16 /* triggers may be slow, and steps are short */
#define BATCH_BYTES (1024 * 1024)
#define KEY_SLOTS (4 * BATCH_WRITES)

typedef struct LoaderBatch
{
	MemoryContext memory;
	int count;
	int bytes;
	BulkWrite writes[BATCH_WRITES];
	int64 lines[BATCH_WRITES];
	uint32 key_hashes[KEY_SLOTS]; /* an open hash table; 0 is free */
} LoaderBatch;

/*
 * A range of a batch's writes.  After an error, it covers only the statement
 * that failed.
 */
typedef struct Run
{
	const Loader *loader;
	int first;
	int count;
} Run;

static void
require(const Table *table, AclMode needed, const char *action)
{
	policy_check_denial(action, str_from_cstring(table->name));
	if (pg_class_aclmask(table->relid, GetUserId(), needed, ACLMASK_ALL) !=
		needed)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, table->name);
}

Table *
loader_open_target(const Job *job)
{
	Table *table = catalog_open_restoring(str_from_cstring(job->table_name),
										  RowExclusiveLock);

	if (!job_is_of(job, table))
		exception_raise(EXC_RESOURCE_NOT_FOUND,
						"Table %s has been deleted and created again",
						job->table_name);
	return table;
}

void
loader_check_privileges(const Table *table)
{
	require(table, ACL_SELECT | ACL_INSERT | ACL_UPDATE, "PutItem");
	policy_check_denial("BatchWriteItem", str_from_cstring(table->name));
	migration_guard_check(table);
}

/*
 * Has the table checks, triggers or policies?  They may refuse or skip a row,
 * and we must know which row, so such a table is written one item at a time.
 */
static bool
has_rules_of_its_own(const Table *table)
{
	Relation relation = table_open(table->relid, NoLock);
	const TupleConstr *constraints = RelationGetDescr(relation)->constr;
	bool has_checks = constraints != NULL && constraints->num_check > 0;

	table_close(relation, NoLock);
	return has_checks || table->has_triggers || table->has_policies;
}

Loader *
loader_new(Job *job, Table *table)
{
	Loader *loader = palloc(sizeof(Loader));

	loader_check_privileges(table);
	if (journal_shuts_out(table, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot import into distributed table \"%s\" in the "
					   "transaction that created or changed it",
					   table->name),
				errhint("Commit first, or import in the background."));
	*loader = (Loader){.job = job,
					   .table = table,
					   .one_by_one = has_rules_of_its_own(table),
					   .batch = palloc0(sizeof(LoaderBatch))};
	loader->batch->memory = AllocSetContextCreate(CurrentMemoryContext,
												  "dynamo batch",
												  4 * BATCH_BYTES,
												  4 * BATCH_BYTES,
												  ALLOCSET_DEFAULT_MAXSIZE);
	return loader;
}

LoadedItem
load_prepare(const Table *table, const Json *typed, bool deletes,
			 bool was_stored)
{
	const Value *item = typed_parse_item(typed);
	LoadedItem load = {.deletes = deletes};

	(void) (deletes ? key_from_request : key_from_item)(table, item);
	item_check_size(item);
	load.item = stored_from_item(item);
	if (!deletes && was_stored)
		load.is_unindexed = !entries_check_kept(table, load.item);
	else if (!deletes)
		entries_check(table, NULL, load.item);
	return load;
}

void
loader_reject(Loader *loader, int64 line, ErrorData *error)
{
	if (!loader->skips_bad_items)
		input_blame(loader->path, line, error);
	job_row_add_skipped(loader->job, loader->path, line, error->message);
	loader->job->progress.skipped++;
}

static void
write_run(void *context)
{
	Run *run = context;
	const Loader *loader = run->loader;
	int end = run->first + run->count;

	if (loader->one_by_one)
		run->count = 1;
	for (; run->first < end; run->first += run->count)
		storage_write_many(loader->table, &loader->batch->writes[run->first],
						   run->count);
}

static void
count_written(Loader *loader, int first, int count)
{
	for (int i = first; i < first + count; i++)
	{
		const BulkWrite *write = &loader->batch->writes[i];

		loader->job->progress.items += write->item != NULL;
		loader->deleted += write->item == NULL;
		loader->unindexed += write->is_unindexed;
	}
}

/*
 * This needs no subtransaction, since the caught error is always raised again.
 */
static void
write_or_fail(Loader *loader)
{
	const LoaderBatch *batch = loader->batch;
	Run run = {loader, 0, batch->count};
	ErrorData *error = input_try(write_run, &run);

	if (error != NULL && run.count > 1)
		error->message = psprintf("here or in the next %d items: %s",
								  run.count - 1, error->message);
	if (error != NULL)
		input_blame(loader->path, batch->lines[run.first], error);
	count_written(loader, 0, batch->count);
}

/*
 * Writes a range of the batch.  If that fails, tries each half, down to the
 * items at fault.
 */
static void
write_or_skip(Loader *loader, int first, int count)
{
	Run run = {loader, first, count};
	ErrorData *error = catch_refusal(write_run, &run);

	if (error == NULL)
		count_written(loader, first, count);
	else if (count == 1)
		loader_reject(loader, loader->batch->lines[first], error);
	else
	{
		write_or_skip(loader, first, count / 2);
		write_or_skip(loader, first + count / 2, count - count / 2);
	}
}

void
loader_flush(Loader *loader)
{
	LoaderBatch *batch = loader->batch;
	MemoryContext outer;

	if (batch->count == 0)
		return;
	outer = MemoryContextSwitchTo(batch->memory);
	if (loader->skips_bad_items)
		write_or_skip(loader, 0, batch->count);
	else
		write_or_fail(loader);
	MemoryContextSwitchTo(outer);

	MemoryContextReset(batch->memory);
	batch->count = batch->bytes = 0;
	memset(batch->key_hashes, 0, sizeof(batch->key_hashes));
}

static uint32
hash_value(const Value *value)
{
	return value ? hash_bytes((const unsigned char *) value->text.data,
							  value->text.len) :
				   0;
}

/*
 * Adds the key to the batch's set.  Returns false if the batch may have it
 * already.
 */
static bool
claim_key(LoaderBatch *batch, const Key *key)
{
	uint32 hash = hash_combine(hash_value(key->partition),
							   hash_value(key->sort)) |
				  (1U << 31);
	uint32 slot = hash % KEY_SLOTS;

	for (; batch->key_hashes[slot] != 0; slot = (slot + 1) % KEY_SLOTS)
	{
		if (batch->key_hashes[slot] == hash)
			return false;
	}
	batch->key_hashes[slot] = hash;
	return true;
}

static bool
try_to_add(Loader *loader, LoadedItem load, int64 line)
{
	LoaderBatch *batch = loader->batch;
	MemoryContext outer = MemoryContextSwitchTo(batch->memory);
	const Jsonb *item = memcpy(palloc(VARSIZE(load.item)), load.item,
							   VARSIZE(load.item));
	Key key = key_from_stored(loader->table, item);

	MemoryContextSwitchTo(outer);
	if (!claim_key(batch, &key))
		return false;
	Assert(batch->count < BATCH_WRITES);
	batch->writes[batch->count] = (BulkWrite){key, load.deletes ? NULL : item,
											  load.is_unindexed};
	batch->lines[batch->count++] = line;
	batch->bytes += (int) VARSIZE(item);
	return true;
}

void
loader_add(Loader *loader, LoadedItem load, int64 line)
{
	const LoaderBatch *batch = loader->batch;
	int limit = loader->one_by_one ? ONE_BY_ONE_WRITES : BATCH_WRITES;

	if (load.deletes && !loader->may_delete)
	{
		require(loader->table, ACL_DELETE, "DeleteItem");
		loader->may_delete = true;
	}
	while (!try_to_add(loader, load, line))
		loader_flush(loader);
	if (batch->count == limit || batch->bytes >= BATCH_BYTES)
		loader_flush(loader);
}
