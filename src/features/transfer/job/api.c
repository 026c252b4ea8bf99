/* Jobs as DynamoDB's API shows them. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "core/messages/tables.h"
#include "core/request/table_name.h"
#include "core/table/definition.h"
#include "core/util/lock.h"
#include "core/util/wall_clock.h"
#include "features/transfer/job/api.h"
#include "features/transfer/job/rows.h"

#define TOKEN_LIFE_MILLISECONDS (8 * SECS_PER_HOUR * 1000)

/*
 * Returns the last part of a job's ARN.  That names an export's folder, so it
 * must differ between databases, and between read-only transactions, whose
 * jobs have no id.
 */
static uint32
arn_ending(const Job *job)
{
	Str table_id = json_get(job->request, "table_id")->text;

	return hash_bytes((const unsigned char *) table_id.data, table_id.len) +
		   (uint32) (job->id != 0 ? job->id : MyProcPid);
}

char *
job_arn(const Job *job)
{
	return psprintf("%s/%s/%014lld-%08x", table_arn(job->table_name),
					job->kind->name,
					(long long) wall_clock_at(job->started_at),
					arn_ending(job));
}

void
job_put_times(Json *description, const Job *job)
{
	json_put(description, "StartTime", definition_time(job->started_at));
	if (job->finished_at != 0)
		json_put(description, "EndTime", definition_time(job->finished_at));
}

static List *
api_jobs(const JobKind *kind)
{
	List *jobs = job_rows_visible(kind);
	ListCell *cell;

	foreach(cell, jobs)
	{
		if (job_api_request(lfirst(cell)) == NULL)
			jobs = foreach_delete_current(jobs, cell);
	}
	return jobs;
}

Job *
job_find_by_arn(const JobKind *kind, Str arn)
{
	ListCell *cell;

	foreach(cell, api_jobs(kind))
	{
		if (str_is(arn, job_arn(lfirst(cell))))
			return lfirst(cell);
	}
	return NULL;
}

static bool
token_is_alive(const Job *job)
{
	return job->finished_at == 0 ||
		   !TimestampDifferenceExceeds(job->finished_at, GetCurrentTimestamp(),
									   TOKEN_LIFE_MILLISECONDS);
}

Job *
job_find_by_token(const JobKind *kind, const Json *request, Exception conflict)
{
	const Json *token = json_get(request, "ClientToken");
	ListCell *cell;

	if (token == NULL)
		return NULL;

	/* A retry waits here for the outcome of the first try. */
	lock_acquire(lock_id(LOCK_JOB_TOKEN, token->text, 0), ExclusiveLock);
	foreach(cell, api_jobs(kind))
	{
		Job *job = lfirst(cell);

		if (!token_is_alive(job) ||
			!json_member_is(job_api_request(job), "ClientToken",
							str_to_cstring(token->text)))
			continue;
		if (!json_equal(job_api_request(job), request))
			exception_raise(conflict, MSG_JOB_TOKEN_REUSED);
		return job;
	}
	return NULL;
}

/* A token is the id of the next job, in hex. */
static int64
page_start(const Json *token)
{
	char *end;
	int64 id;

	if (token == NULL)
		return PG_INT64_MAX;
	id = strtoll(str_to_cstring(token->text), &end, 16);
	if (*end != '\0' || id <= 0 || id == PG_INT64_MAX)
		validation_error(MSG_INVALID_JOB_LIST_TOKEN);
	return id;
}

Json *
job_list_page(const JobKind *kind, const Json *request, int limit,
			  const char *member, Json *(*summarize)(const Job *job))
{
	const Json *table = json_get(request, "TableArn");
	int64 start = page_start(json_get(request, "NextToken"));
	Json *summaries = json_new(JSON_ARRAY);
	Json *reply = json_object_with(member, summaries);
	ListCell *cell;

	foreach(cell, api_jobs(kind))
	{
		const Job *job = lfirst(cell);

		if (job->id > start ||
			(table &&
			 !str_is(table_name_from_parameter(table->text), job->table_name)))
			continue;
		if (summaries->count == limit)
		{
			json_put(reply, "NextToken",
					 json_new_cstring(psprintf("%0*llx", JOB_PAGE_TOKEN_LENGTH,
											   (long long) job->id)));
			break;
		}
		json_append(summaries, summarize(job));
	}
	return reply;
}
