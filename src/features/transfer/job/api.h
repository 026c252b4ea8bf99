/*
 * Jobs as DynamoDB's API shows them.
 *
 * These functions see only the current user's jobs, and only those that were
 * started through the API.
 */
#ifndef DYNAMO_TRANSFER_JOB_API_H
#define DYNAMO_TRANSFER_JOB_API_H

#include "core/util/exception.h"
#include "features/transfer/job/job.h"

/* This member of a job's request holds the API request that started it. */
#define JOB_API_REQUEST "api"

#define JOB_PAGE_TOKEN_LENGTH 112

static inline const Json *
job_api_request(const Job *job)
{
	return json_get(job->request, JOB_API_REQUEST);
}

extern char *job_arn(const Job *job);

/* Adds StartTime, and EndTime if the job has ended. */
extern void job_put_times(Json *description, const Job *job);

/* Returns NULL if no such job has the ARN. */
extern Job *job_find_by_arn(const JobKind *kind, Str arn);

/*
 * Returns the job that has the request's ClientToken, or NULL.  Raises
 * conflict if a different request started that job.
 */
extern Job *job_find_by_token(const JobKind *kind, const Json *request,
							  Exception conflict);

/*
 * Builds the reply to a List request with TableArn and NextToken.  The newest
 * job comes first.
 */
extern Json *job_list_page(const JobKind *kind, const Json *request, int limit,
						   const char *member,
						   Json *(*summarize)(const Job *job));

#endif
