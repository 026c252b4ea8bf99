/*
 * Exports of one snapshot of a table.
 *
 * The job has one step: an interrupted export starts again,
 * from the same snapshot.  Each attempt gives its data files new names, and
 * the summary is written last, so no manifest ever lists files of two
 * attempts.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/timestamp.h"

#include "core/item/json_text.h"
#include "core/request/table_name.h"
#include "core/table/definition.h"
#include "features/transfer/export/export.h"
#include "features/transfer/export/file.h"
#include "features/transfer/job/api.h"
#include "features/transfer/remote/s3.h"
#include "features/transfer/snapshot.h"

/*
 * A data file's size before compression.  It is limited because a resumed
 * import rereads its current file.
 */
#define DATA_FILE_BYTES (256 * 1024 * 1024)

#define FORMAT_VERSION "2020-06-30"
#define MARKER "_started"
#define SUMMARY "manifest-summary"
#define FILE_LIST "manifest-files"

/* A data file is named by its attempt, in hex, and its number. */
#define DATA_FOLDER "data/"
#define DATA_NAME_DIGITS (16 + 6)
#define DATA_SUFFIX ".json.gz"

typedef struct ExportWriter
{
	const Job *job;
	const Store *store;
	StoreDraft *draft;
	MemoryContext memory;
	uint64 attempt;
	StringInfoData line;
	StringInfoData file_list;

	/* The data file that is being written. */
	ExportFile *file;
	int file_count;
	int64 file_items;
	int64 file_bytes;
} ExportWriter;

Job *
export_start(const Table *table, const char *destination, const char *server,
			 const Json *api_request, bool background)
{
	const Store *store = store_open(destination, server, STORE_WRITE);
	Json *request = json_new(JSON_OBJECT);

	json_put(request, "destination", json_new_cstring(store_path(store, "")));
	if (server != NULL)
		json_put(request, "server", json_new_cstring(server));
	json_set(request, JOB_API_REQUEST, (Json *) api_request);
	return snapshot_start_job(&export_job, SNAPSHOT_FOR_EXPORT, table, request,
							  background);
}

/* Returns the export's folder, relative to the destination. */
static char *
folder_name(const Job *job)
{
	return psprintf("AWSDynamoDB%s", strrchr(job_arn(job), '/'));
}

static char *
file_name(const Job *job, const char *name)
{
	return psprintf("%s/%s", folder_name(job), name);
}

/*
 * For a destination that is a path, both the bucket and the prefix are empty.
 */
static S3Url
destination_url(const Job *job)
{
	const char *destination = json_get_cstring(job->request, "destination");

	return s3_is_url(destination) ? s3_parse_url(destination) :
									(S3Url){"", ""};
}

static char *
file_key(const Job *job, const char *name)
{
	const char *prefix = destination_url(job).key;

	return psprintf("%s%s%s", prefix, *prefix ? "/" : "",
					file_name(job, name));
}

char *
export_summary_key(const Job *job)
{
	return file_key(job, SUMMARY ".json");
}

static Str
write_file(const ExportWriter *export, const char *name, Str contents)
{
	ExportFile *file = export_file_create(export->store,
										  file_name(export->job, name), false);

	export_file_write(file, contents);
	return export_file_finish(file).md5;
}

/*
 * Call this before writing the file, since an interrupted upload may yet
 * arrive.
 */
static void
discard_on_failure(const ExportWriter *export, const char *name)
{
	store_draft_add(export->draft, file_name(export->job, name));
}

static void
write_manifest(const ExportWriter *export, const char *name,
			   const StringInfoData *text)
{
	const char *manifest = psprintf("%s.json", name);
	const char *checksum = psprintf("%s.md5", name);
	Str md5;

	discard_on_failure(export, manifest);
	md5 = write_file(export, manifest, (Str){text->data, text->len});
	discard_on_failure(export, checksum);
	(void) write_file(export, checksum, md5);
}

static char *
data_file_name(const ExportWriter *export)
{
	return psprintf(DATA_FOLDER "%016llx%06d" DATA_SUFFIX,
					(unsigned long long) export->attempt, export->file_count);
}

static void
begin_data_file(ExportWriter *export)
{
	MemoryContext outer = MemoryContextSwitchTo(export->memory);

	export->file_count++;
	export->file_items = 0;
	export->file_bytes = 0;
	discard_on_failure(export, data_file_name(export));
	export->file = export_file_create(export->store,
									  file_name(export->job,
												data_file_name(export)),
									  true);
	MemoryContextSwitchTo(outer);
}

static void
end_data_file(ExportWriter *export)
{
	ExportChecksums checksums = export_file_finish(export->file);
	Json *entry = json_new(JSON_OBJECT);

	json_put(entry, "itemCount", json_new_integer(export->file_items));
	json_put(entry, "md5Checksum", json_new_string(checksums.md5));
	json_put(entry, "etag", json_new_string(checksums.etag));
	json_put(entry, "dataFileS3Key",
			 json_new_cstring(file_key(export->job, data_file_name(export))));
	json_write(&export->file_list, entry);
	appendStringInfoChar(&export->file_list, '\n');
}

static void
write_item(const Jsonb *item, void *context)
{
	ExportWriter *export = context;
	StringInfo line = &export->line;

	if (export->file_bytes >= DATA_FILE_BYTES)
	{
		end_data_file(export);
		begin_data_file(export);
	}
	resetStringInfo(line);
	appendStringInfoString(line, "{\"Item\":");
	json_write(line, json_new_stored(item));
	appendStringInfoString(line, "}\n");
	export_file_write(export->file, (Str){line->data, line->len});
	export->file_items++;
	export->file_bytes += line->len;
}

/* Formats a time like 2026-01-01T00:00:00.000Z. */
static Json *
iso_time(TimestampTz time)
{
	pg_time_t seconds = timestamptz_to_time_t(time);
	char text[32];

	pg_strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", pg_gmtime(&seconds));
	return json_new_cstring(
		psprintf("%s.%03dZ", text, (int) (time / 1000 % 1000)));
}

static Json *
text_or_null(const char *text)
{
	return *text ? json_new_cstring(text) : json_new(JSON_NULL);
}

static Json *
summary_of(const Job *job)
{
	S3Url url = destination_url(job);
	Json *summary = json_new(JSON_OBJECT);

	json_put(summary, "version", json_new_cstring(FORMAT_VERSION));
	json_put(summary, "exportArn", json_new_cstring(job_arn(job)));
	json_put(summary, "startTime", iso_time(job->started_at));
	json_put(summary, "endTime", iso_time(GetCurrentTimestamp()));
	json_put(summary, "tableArn",
			 json_new_cstring(table_arn(job->table_name)));
	json_put(summary, "tableId", json_get(job->request, "table_id"));
	json_put(summary, "exportTime", iso_time(job->started_at));
	json_put(summary, "s3Bucket", text_or_null(url.bucket));
	json_put(summary, "s3Prefix", text_or_null(url.key));
	json_put(summary, "s3SseAlgorithm", json_new(JSON_NULL));
	json_put(summary, "s3SseKmsKeyId", json_new(JSON_NULL));
	json_put(summary, "manifestFilesS3Key",
			 json_new_cstring(file_key(job, FILE_LIST ".json")));
	json_put(summary, "billedSizeBytes",
			 json_new_integer(job->progress.bytes));
	json_put(summary, "itemCount", json_new_integer(job->progress.items));
	json_put(summary, "outputFormat", json_new_cstring("DYNAMODB_JSON"));
	return summary;
}

static void
write_manifests(ExportWriter *export)
{
	StringInfoData summary;

	initStringInfo(&summary);
	json_write(&summary, summary_of(export->job));
	write_manifest(export, FILE_LIST, &export->file_list);
	write_manifest(export, SUMMARY, &summary);
}

static bool
is_data_file(const char *name)
{
	size_t digits = strspn(name, "0123456789abcdef");

	return digits == DATA_NAME_DIGITS &&
		   (strcmp(name + digits, DATA_SUFFIX) == 0 ||
			strcmp(name + digits, DATA_SUFFIX UNFINISHED_SUFFIX) == 0);
}

/*
 * Removes an earlier attempt's files, because AWS's ImportTable reads all of
 * data/, whatever the manifests list.  The manifests are removed before the
 * files that they list.  Files with other names are not ours, and stay.
 */
static void
remove_earlier_attempt(const ExportWriter *export)
{
	static const char *const manifests[] = {SUMMARY ".md5", SUMMARY ".json",
											FILE_LIST ".md5",
											FILE_LIST ".json"};
	const char *data = file_name(export->job, DATA_FOLDER);
	ListCell *cell;

	for (int i = 0; i < (int) lengthof(manifests); i++)
	{
		const char *name = file_name(export->job, manifests[i]);

		if (store_size(export->store, name) >= 0)
			store_remove(export->store, name);
	}
	foreach(cell, store_list(export->store, data, ""))
	{
		const char *name = lfirst(cell);

		if (is_data_file(name))
			store_remove(export->store, psprintf("%s%s", data, name));
	}
}

/*
 * The marker is listed for clean-up only once it is written, so that we send
 * no deletions to a bucket that refuses it.
 */
static void
begin_folder(ExportWriter *export)
{
	export->draft = store_draft_begin(export->store);
	discard_on_failure(export, "");
	(void) write_file(export, MARKER, STR(""));
	discard_on_failure(export, MARKER);
	discard_on_failure(export, DATA_FOLDER);
}

static long
export_step(Job *job)
{
	Table *table = snapshot_reopen_table(job);
	ExportWriter export = {
		.job = job,
		.store = store_open(json_get_cstring(job->request, "destination"),
							json_get_cstring(job->request, "server"),
							STORE_WRITE),
		.memory = CurrentMemoryContext,
		.attempt = pg_prng_uint64(&pg_global_prng_state),
	};

	initStringInfo(&export.line);
	initStringInfo(&export.file_list);

	/*
	 * Do this first, so that no files are left behind if the snapshot proves
	 * lost.
	 */
	if (job->is_retry)
		remove_earlier_attempt(&export);
	begin_folder(&export);

	begin_data_file(&export);
	snapshot_read(job, table, write_item, &export);
	end_data_file(&export);
	write_manifests(&export);
	store_draft_keep(export.draft);

	json_set(job->details, "folder",
			 json_new_cstring(store_path(export.store, folder_name(job))));
	json_set_integer(job->details, "files", export.file_count);
	json_set(job->details, "export_time", definition_time(job->started_at));
	return JOB_DONE;
}

const JobKind export_job = {"export", export_step, snapshot_release};
