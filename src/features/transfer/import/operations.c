/*
 * ImportTable, DescribeImport and ListImports.
 *
 * An import's job keeps the API's request, to describe it with.
 */
#include "postgres.h"

#include "api/feature.h"
#include "api/run.h"
#include "core/messages/tables.h"
#include "core/request/table_name.h"
#include "core/util/exception.h"
#include "features/transfer/feature.h"
#include "features/transfer/import/import.h"
#include "features/transfer/import/manifest.h"
#include "features/transfer/job/api.h"
#include "features/transfer/remote/s3.h"

#define PAGE_MAX 25

static const Field bucket_source[] = {
	{"S3Bucket", FIELD_STRING, .required = true, .min = 1, .max = 255},
	{"S3KeyPrefix", FIELD_STRING, .max = 1024},
	{0},
};

static const Field csv_options[] = {
	{"Delimiter", FIELD_ENUM,
	 .choices = CHOICES(",", ";", ":", "|", "\t", " ")},
	{"HeaderList", FIELD_LIST, .min = 1, .max = 255,
	 .element = ELEMENT(FIELD_STRING, .min = 1, .max = 65536)},
	{0},
};

static const Field import_shape[] = {
	{"ClientToken", FIELD_STRING, .min = 1},
	{"S3BucketSource", FIELD_STRUCT, .required = true,
	 .members = bucket_source},
	{"InputFormat", FIELD_ENUM, .required = true,
	 .choices = CHOICES("DYNAMODB_JSON", "ION", "CSV")},
	{"InputFormatOptions", FIELD_STRUCT,
	 .members = MEMBERS({"Csv", FIELD_STRUCT, .members = csv_options})},
	{"InputCompressionType", FIELD_ENUM,
	 .choices = CHOICES("GZIP", "ZSTD", "NONE")},

	/* CreateTable checks its members. */
	{"TableCreationParameters", FIELD_OBJECT, .required = true},
	{0},
};

static const Field describe_shape[] = {
	{"ImportArn", FIELD_STRING, .required = true, .min = 37, .max = 1024},
	{0},
};

static const Field list_shape[] = {
	{"TableArn", FIELD_TABLE},
	{"PageSize", FIELD_INTEGER, .min = 1, .max = PAGE_MAX},
	{"NextToken", FIELD_STRING, .min = JOB_PAGE_TOKEN_LENGTH, .max = 1024},
	{0},
};

static const char *
status_of(const Job *job)
{
	if (job->finished_at == 0)
		return "IN_PROGRESS";

	/* DynamoDB imports the good items, and then fails for the bad ones. */
	if (strcmp(job->status, JOB_COMPLETED) == 0 && job->progress.skipped > 0)
		return JOB_FAILED;
	return job->status;
}

static Json *
summarize(const Job *job)
{
	const Json *request = job_api_request(job);
	Json *summary = json_new(JSON_OBJECT);

	json_put(summary, "ImportArn", json_new_cstring(job_arn(job)));
	json_put(summary, "ImportStatus", json_new_cstring(status_of(job)));
	json_put(summary, "TableArn",
			 json_new_cstring(table_arn(job->table_name)));
	json_put(summary, "S3BucketSource", json_get(request, "S3BucketSource"));
	json_put(summary, "InputFormat", json_get(request, "InputFormat"));
	job_put_times(summary, job);
	return summary;
}

static void
add_failure(Json *description, const Job *job)
{
	const char *code = "ItemValidationError";
	const char *message = "Some items were invalid, and were not imported. "
						  "The view dynamo_skipped_items lists them.";

	if (job->error != NULL)
	{
		message = job->error;
		if (job->error_code == ERRCODE_INSUFFICIENT_PRIVILEGE)
			code = "S3AccessDenied";
		else if (job->error_code != ERRCODE_BAD_COPY_FILE_FORMAT)
			code = "ImportError";
	}
	json_put(description, "FailureCode", json_new_cstring(code));
	json_put(description, "FailureMessage", json_new_cstring(message));
}

static Json *
describe(const Job *job)
{
	static const char *const echoed[] = {"ClientToken", "InputFormatOptions",
										 "InputCompressionType",
										 "TableCreationParameters"};
	const JobProgress *progress = &job->progress;
	Json *description = summarize(job);

	json_set_from(description, job_api_request(job), echoed, lengthof(echoed));
	json_put(description, "TableId", json_get(job->request, "table_id"));
	json_put(description, "ErrorCount", json_new_integer(progress->skipped));
	json_put(description, "ProcessedSizeBytes",
			 json_new_integer(progress->bytes));
	json_put(description, "ProcessedItemCount",
			 json_new_integer(progress->items + progress->skipped));
	json_put(description, "ImportedItemCount",
			 json_new_integer(progress->items));
	if (strcmp(status_of(job), JOB_FAILED) == 0)
		add_failure(description, job);
	return json_object_with("ImportTableDescription", description);
}

static Json *
options_from_request(const Json *request)
{
	const Json *source = json_get(request, "S3BucketSource");
	const Json *csv = json_get(json_get(request, "InputFormatOptions"), "Csv");
	const char *url = s3_format_url(json_get_cstring(source, "S3Bucket"),
									json_get_cstring(source, "S3KeyPrefix"));
	bool is_csv = json_member_is(request, "InputFormat", "CSV");
	Json *options = json_new(JSON_OBJECT);

	if (json_member_is(request, "InputFormat", "ION"))
		validation_error(ION_MESSAGE ". " ION_HINT);
	if (json_member_is(request, "InputCompressionType", "ZSTD"))
		validation_error("ZSTD is not supported. Use GZIP or NONE.");
	if (csv != NULL && !is_csv)
		validation_error(MSG_FORMAT_OPTIONS_WITHOUT_CSV);

	json_put(options, "source", json_new_cstring(url));
	json_put(options, "is_prefix", json_new_bool(url[strlen(url) - 1] != '/'));
	json_put(options, "format", json_new_cstring(is_csv ? "csv" : "json"));
	json_set(options, "delimiter", json_get(csv, "Delimiter"));
	json_set(options, "header", json_get(csv, "HeaderList"));
	json_put(options, "skip_bad_items", json_new_bool(true));
	json_put(options, JOB_API_REQUEST, (Json *) request);
	return options;
}

static Json *
import_table(const Json *request)
{
	Json *options = options_from_request(request);
	const Json *parameters = json_get(request, "TableCreationParameters");
	const Job *earlier;
	const Job *job;

	/* This drops any ignored members, before the requests are compared. */
	operation_validate(&op_create_table, parameters);
	earlier = job_find_by_token(&import_job, request, EXC_IMPORT_CONFLICT);
	if (earlier != NULL)
		return describe(earlier);
	(void) operation_run_as_part(&op_create_table, parameters);
	job = import_start(json_get(parameters, "TableName")->text, options, true);
	import_set_table_hidden(job->table_name, true);
	return describe(job);
}

static Json *
describe_import(const Json *request)
{
	const Job *job = job_find_by_arn(&import_job,
									 json_get(request, "ImportArn")->text);

	if (job == NULL)
		exception_raise(EXC_IMPORT_NOT_FOUND, MSG_NO_SUCH_IMPORT);
	return describe(job);
}

static Json *
list_imports(const Json *request)
{
	return job_list_page(&import_job, request,
						 (int) json_get_integer(request, "PageSize", PAGE_MAX),
						 "ImportSummaryList", summarize);
}

const Operation op_import_table = {"ImportTable", import_shape, import_table};
const Operation op_describe_import = {"DescribeImport", describe_shape,
									  describe_import, CONSISTENCY_EVENTUAL};
const Operation op_list_imports = {"ListImports", list_shape, list_imports,
								   CONSISTENCY_EVENTUAL};
