/*
 * Jobs as DynamoDB's API shows them.
 *
 * Only those that it started count, and only the current user's.
 */
#ifndef DYNAMO_TRANSFER_JOB_API_H
#define DYNAMO_TRANSFER_JOB_API_H

#include "core/util/exception.h"
#include "features/transfer/job/job.h"

/* The member of such a job's request that holds the API's own. */
#define JOB_API_REQUEST "api"

#define JOB_PAGE_TOKEN_LENGTH 112

static inline const Json *
job_api_request(const Job *job)
{
	return json_get(job->request, JOB_API_REQUEST);
}

extern char *job_arn(const Job *job);

/* StartTime, and EndTime if it has one. */
extern void job_put_times(Json *description, const Job *job);

/* NULL if there is none. */
extern Job *job_find_by_arn(const JobKind *kind, Str arn);

/*
 * The job that has the request's ClientToken, or NULL.  Raises the exception
 * if it was started by a different request.
 */
extern Job *job_find_by_token(const JobKind *kind, const Json *request,
							  Exception conflict);

/* The reply to a request with TableArn and NextToken, the newest job first. */
extern Json *job_list_page(const JobKind *kind, const Json *request, int limit,
						   const char *member,
						   Json *(*summarize)(const Job *job));

#endif
