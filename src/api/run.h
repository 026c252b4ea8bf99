/* Runs an operation: validates its request, authorizes it and meters it. */
#ifndef DYNAMO_API_RUN_H
#define DYNAMO_API_RUN_H

#include "core/request/operation.h"

struct PageSeries;

/* Runs the operation as a request of its own, with a new RequestContext. */
extern Json *operation_run(const Operation *operation, const Json *request);

/*
 * Like operation_run(), for a step of the running request.  Its members are
 * read as that request's are, and its errors are that request's own.
 */
extern Json *operation_run_as_part(const Operation *operation,
								   const Json *request);

/* Like operation_run(), for one of several pages that share a snapshot. */
extern Json *operation_run_in_series(const Operation *operation,
									 const Json *request,
									 struct PageSeries *series);

/*
 * Runs the operation in the current RequestContext.  This is for a front end
 * that may retry, and so calls usage_begin() and usage_end() itself.
 */
extern Json *operation_attempt(const Operation *operation,
							   const Json *request);

#endif
