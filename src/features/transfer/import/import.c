/*
 * The job that imports files into a table.
 *
 * The checkpoint has the current file, and the number and checksum of the
 * records that have been read from it.  Neither gzip nor a JSON document can
 * be entered in the middle, so a job that has lost its open file reads past
 * those records again.  If they differ, someone has corrected the file, and it
 * is imported from its start.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "port/pg_crc32c.h"
#include "utils/memutils.h"

#include "core/item/binary.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/util/monotonic.h"
#include "features/auth/policy/decision.h"
#include "features/index/wait.h"
#include "features/transfer/files/json_stream.h"
#include "features/transfer/files/records.h"
#include "features/transfer/import/import.h"
#include "features/transfer/import/manifest.h"
#include "features/transfer/import/plan.h"
#include "features/transfer/job/rows.h"
#include "features/transfer/loader.h"

#define RECORDS_PER_REPORT 16
#define INDEX_POLL_MILLISECONDS 50

/* How far a file has been read. */
typedef struct Mark
{
	int64 records;
	pg_crc32c checksum;
} Mark;

typedef struct Counts
{
	int64 items;
	int64 skipped;
	int64 deleted;
	int64 unindexed;
} Counts;

/* What an import keeps between steps, in Job.cache. */
typedef struct Import
{
	const Json *options;
	ImportPlan plan;
	int position; /* in the plan's files */
	int64 earlier_bytes;
	Counts earlier;

	/* These describe the file at that position, if reader is not NULL. */
	MemoryContext file_memory;
	Input *input;
	RecordReader *reader;
	Mark read;
	Mark imported; /* ahead of read while we skip to the checkpoint */
} Import;

typedef struct Decoding
{
	const Import *import;
	const Table *table;
	FileRecord record;
	LoadedItem load;
	bool is_incremental;
} Decoding;

static const DataFile *
current_file(const Import *import)
{
	return list_nth(import->plan.files, import->position);
}

static Store *
open_source(const Json *options)
{
	return store_open(json_get_cstring(options, "source"),
					  json_get_cstring(options, "server"), STORE_READ);
}

static bool
holds_json(Input *input, const Json *options)
{
	if (json_stream_looks_like(input, "$ion_1_0") ||
		json_stream_looks_like(input, "{Item:") ||
		json_stream_looks_like(input, "\xE0\x01"))
		input_error_hint(input, ION_HINT, ION_MESSAGE);
	if (json_get(options, "format") != NULL)
		return json_member_is(options, "format", "json");
	return json_stream_looks_like(input, "{") ||
		   json_stream_looks_like(input, "[") || input_peek(input, 0) == EOF;
}

static void
open_file(Import *import, const Table *table)
{
	const DataFile *file = current_file(import);
	MemoryContext outer;
	RecordSource source = {file->store, file->name, NULL, import->options};

	MemoryContextReset(import->file_memory);
	outer = MemoryContextSwitchTo(import->file_memory);
	source.input = input_open(file->store, file->name, file->md5 != NULL);
	if (file->size == 0)
		input_error(source.input, "the file is empty");

	import->input = source.input;
	import->read = (Mark){0};
	import->reader = holds_json(source.input, import->options) || file->md5 ?
						 records_open_json(source, table) :
						 records_open_csv(source, table);
	if (import->reader->header.len > 0)
		COMP_CRC32C(import->read.checksum, import->reader->header.data,
					import->reader->header.len);
	MemoryContextSwitchTo(outer);
}

static void
check_against_manifest(const Import *import)
{
	const DataFile *file = current_file(import);
	Input *input = import->input;
	Str md5 = binary_to_base64(input_md5(input));

	input->line = 0;
	if (!str_is(md5, file->md5))
		input_error(input, "its MD5 is %.*s, but the manifest says %s",
					STR_ARG(md5), file->md5);
	if (import->read.records != file->items)
		input_error(input,
					"it has " INT64_FORMAT
					" items, but the manifest says " INT64_FORMAT,
					import->read.records, file->items);
}

static void
finish_file(Import *import, Loader *loader)
{
	const DataFile *file = current_file(import);
	const JobProgress *progress = &loader->job->progress;

	if (file->md5 != NULL)
		check_against_manifest(import);
	loader_flush(loader);

	import->position++;
	import->earlier_bytes += file->size;
	import->earlier = (Counts){progress->items, progress->skipped,
							   loader->deleted, loader->unindexed};
	import->imported = (Mark){0};
	import->reader = NULL;
}

static void
restart_file(Import *import, Loader *loader)
{
	Job *job = loader->job;

	job->progress.items = import->earlier.items;
	job->progress.skipped = import->earlier.skipped;
	loader->deleted = import->earlier.deleted;
	loader->unindexed = import->earlier.unindexed;
	job_row_forget_skipped(job, import->input->path);

	import->imported = (Mark){0};
	import->reader = NULL;
}

static void
decode(void *context)
{
	Decoding *work = context;
	RecordReader *reader = work->import->reader;
	RecordWrite write = reader->decode(reader, work->table, &work->record);

	work->is_incremental = write.is_incremental;
	work->load = load_prepare(work->table, write.item, write.deletes,
							  work->record.was_stored ||
								  current_file(work->import)->md5 != NULL);
}

static void
import_record(Import *import, Loader *loader, FileRecord record)
{
	Decoding work = {import, loader->table, record};
	ErrorData *error = input_try(decode, &work);

	/*
	 * Incremental exports share a data folder, and only their manifests give
	 * the files' order.
	 */
	if (work.is_incremental && import->plan.exports == NIL &&
		list_length(import->plan.files) > 1)
		input_error_hint(import->input,
						 "Give the folder that has " MANIFEST_SUMMARY
						 ", or its parent.",
						 "the file is part of an incremental export");

	import->imported = import->read;
	if (error == NULL)
	{
		loader_add(loader, work.load, record.line);
		return;
	}

	/*
	 * A line number is no help when many items share a line, so number the
	 * item.
	 */
	if (record.line < import->read.records)
		error->message = psprintf("item " INT64_FORMAT ": %s",
								  import->read.records, error->message);
	loader_reject(loader, record.line, error);
}

static void
advance(Import *import, Loader *loader)
{
	Mark *read = &import->read;
	FileRecord record;
	bool is_finding_place;

	if (import->reader == NULL)
		open_file(import, loader->table);
	loader->path = import->input->path;
	is_finding_place = read->records < import->imported.records;

	if (!import->reader->next(import->reader, &record))
	{
		(is_finding_place ? restart_file : finish_file)(import, loader);
		return;
	}
	read->records++;
	COMP_CRC32C(read->checksum, record.text.data, record.text.len);

	if (!is_finding_place)
		import_record(import, loader, record);
	else if (read->records == import->imported.records &&
			 read->checksum != import->imported.checksum)
		restart_file(import, loader);
}

/*
 * Returns a checksum of the names and sizes of the files before a position.
 * Those must not change during a job.
 */
static int64
plan_checksum(const ImportPlan *plan, int position)
{
	pg_crc32c checksum = 0;

	for (int i = 0; i < position && i < list_length(plan->files); i++)
	{
		const DataFile *file = list_nth(plan->files, i);

		COMP_CRC32C(checksum, file->name, strlen(file->name) + 1);
		COMP_CRC32C(checksum, &file->size, sizeof(file->size));
	}
	return checksum;
}

static void
restore_checkpoint(Import *import, Job *job)
{
	const Json *checkpoint = job->checkpoint;
	const ListCell *cell;

	import->position = (int) json_get_integer(checkpoint, "file", 0);
	import->imported = (Mark){json_get_integer(checkpoint, "records", 0),
							  json_get_integer(checkpoint, "checksum", 0)};
	import->earlier = (Counts){json_get_integer(checkpoint, "items", 0),
							   json_get_integer(checkpoint, "skipped", 0),
							   json_get_integer(checkpoint, "deleted", 0),
							   json_get_integer(checkpoint, "unindexed", 0)};
	if (plan_checksum(&import->plan, import->position) !=
		json_get_integer(checkpoint, "files_checksum", 0))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("files that were already imported have since changed"),
				errhint("Start a new import."));

	job->progress.total_bytes = 0;
	foreach(cell, import->plan.files)
	{
		const DataFile *file = lfirst(cell);

		job->progress.total_bytes += file->size;
		if (foreach_current_index(cell) < import->position)
			import->earlier_bytes += file->size;
	}
}

static void
save_checkpoint(const Import *import, const Loader *loader)
{
	Json *checkpoint = loader->job->checkpoint;
	Json *details = loader->job->details;

	json_set_integer(checkpoint, "file", import->position);
	json_set_integer(checkpoint, "files_checksum",
					 plan_checksum(&import->plan, import->position));
	json_set_integer(checkpoint, "items", import->earlier.items);
	json_set_integer(checkpoint, "skipped", import->earlier.skipped);
	json_set_integer(checkpoint, "deleted", import->earlier.deleted);
	json_set_integer(checkpoint, "unindexed", import->earlier.unindexed);
	json_set_integer(checkpoint, "records", import->imported.records);
	json_set_integer(checkpoint, "checksum", import->imported.checksum);

	json_set_integer(details, "files", list_length(import->plan.files));
	json_set_integer(details, "files_done", import->position);
	json_set_integer(details, "deleted", loader->deleted);
	json_set_integer(details, "unindexed", loader->unindexed);
}

static Import *
begin_import(Job *job, const Table *table)
{
	MemoryContext outer = MemoryContextSwitchTo(job->memory);
	Import *import = palloc0(sizeof(Import));
	const Json *options = json_copy(job->request);

	import->options = options;
	import->plan = import_plan_make(open_source(options),
									json_get_bool(options, "is_prefix",
												  false));
	import->file_memory = AllocSetContextCreate(job->memory, "dynamo file",
												ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(outer);

	if (import->plan.exports != NIL &&
		(json_member_is(options, "format", "csv") ||
		 json_get_bool(options, "plain", false)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the source is an export, whose items are DynamoDB "
					   "JSON"));
	import_plan_begin(&import->plan, table,
					  json_get_bool(options, "allow_partial", false));
	restore_checkpoint(import, job);
	return import;
}

static bool
is_done(const Import *import)
{
	return import->position == list_length(import->plan.files);
}

static void
show_progress(const Import *import, Job *job)
{
	job->progress.bytes = import->earlier_bytes +
						  (import->reader ? import->input->file_bytes : 0);
	job_report(job);
}

void
import_set_table_hidden(const char *table_name, bool hidden)
{
	Table *table = catalog_open_restoring(str_from_cstring(table_name),
										  ShareUpdateExclusiveLock);
	Json *definition = definition_copy(table);

	json_set(definition, IMPORTING, hidden ? json_new_bool(true) : NULL);
	(void) catalog_row_update(table, definition);
}

/*
 * Makes the table ACTIVE, but only once its global indexes have caught up, as
 * after a restore.
 */
static long
reveal_table(const Job *job)
{
	if (!index_wait(loader_open_target(job), monotonic_now()))
		return INDEX_POLL_MILLISECONDS;
	import_set_table_hidden(job->table_name, false);
	return JOB_DONE;
}

static long
load_step(Job *job)
{
	Table *table = loader_open_target(job);
	Loader *loader = loader_new(job, table);
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext,
												  "dynamo record", 64 * 1024,
												  64 * 1024,
												  ALLOCSET_DEFAULT_MAXSIZE);
	MemoryContext outer;
	Import *import;

	/* The role may have lost its privileges. */
	(void) open_source(job->request);
	import = job->cache = job->cache ? job->cache : begin_import(job, table);
	loader->skips_bad_items = json_get_bool(job->request, "skip_bad_items",
											false);
	loader->deleted = json_get_integer(job->details, "deleted", 0);
	loader->unindexed = json_get_integer(job->details, "unindexed", 0);

	outer = MemoryContextSwitchTo(scratch);
	for (int64 count = 1; !is_done(import); count++)
	{
		int position = import->position;

		advance(import, loader);
		MemoryContextReset(scratch);
		if (count % RECORDS_PER_REPORT != 0 && position == import->position)
			continue;
		show_progress(import, job);
		if (job_step_is_over(job))
			break;
	}
	MemoryContextSwitchTo(outer);

	loader_flush(loader);
	save_checkpoint(import, loader);
	job->is_resuming = import->read.records < import->imported.records;
	if (!is_done(import))
		return 0;
	import_plan_end(&import->plan, table);
	if (!json_get_bool(table->definition, IMPORTING, false))
		return JOB_DONE;
	json_set(job->checkpoint, "loaded", json_new_bool(true));
	return 0;
}

static long
import_step(Job *job)
{
	return json_get_bool(job->checkpoint, "loaded", false) ?
			   reveal_table(job) :
			   load_step(job);
}

const JobKind import_job = {"import", import_step};

/* If an option that belongs to one format is given, selects that format. */
static void
imply_format(Json *options, const char *option, const char *format)
{
	const Json *value = json_get(options, option);

	if (value == NULL || (value->kind == JSON_BOOL && !value->boolean))
		return;
	if (json_get(options, "format") &&
		!json_member_is(options, "format", format))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s applies only to the format %s", option, format));
	json_set(options, "format", json_new_cstring(format));
}

static void
require_option(bool is_good, const char *message)
{
	if (!is_good)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg_internal("%s", message));
}

static bool
are_column_types(const Json *types)
{
	for (int i = 0; types->kind == JSON_OBJECT && i < types->count; i++)
	{
		const Json *name = types->members[i].value;
		ValueType type;

		if (name->kind != JSON_STRING ||
			!value_type_from_name(name->text, &type) ||
			!(type_is_scalar(type) || type == VALUE_BOOL))
			return false;
	}
	return types->kind == JSON_OBJECT;
}

static void
check_options(Json *options)
{
	const char *format = json_get_cstring(options, "format");
	const char *delimiter = json_get_cstring(options, "delimiter");
	const char *encoding = json_get_cstring(options, "encoding");
	const Json *types = json_get(options, "column_types");

	if (format != NULL && pg_strcasecmp(format, "ion") == 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(ION_MESSAGE), errhint(ION_HINT));
	require_option(!format || strcmp(format, "json") == 0 ||
					   strcmp(format, "csv") == 0,
				   "format must be 'json' or 'csv'");
	require_option(!delimiter || (strlen(delimiter) == 1 &&
								  strchr("\"\r\n", delimiter[0]) == NULL),
				   "delimiter must be one ASCII character, and neither a "
				   "quote nor a line ending");
	require_option(!encoding || pg_char_to_encoding(encoding) >= 0,
				   "encoding must be one that PostgreSQL knows");
	require_option(!types || are_column_types(types),
				   "column_types must be a JSON object whose values are "
				   "\"S\", \"N\", \"B\" or \"BOOL\"");

	imply_format(options, "plain", "json");
	imply_format(options, "source_table", "json");
	imply_format(options, "delimiter", "csv");
	imply_format(options, "header", "csv");
	imply_format(options, "column_types", "csv");
	imply_format(options, "encoding", "csv");
}

Job *
import_start(Str table_name, Json *options, bool background)
{
	const Table *table;

	check_options(options);
	(void) open_source(options);
	table = catalog_open(table_name, RowExclusiveLock);
	policy_check_denial("ImportTable", str_from_cstring(table->name));
	loader_check_privileges(table);
	return job_start(&import_job, table, options, background);
}
