/* Runs an operation: validates its request, authorizes it and meters it. */
#ifndef DYNAMO_API_RUN_H
#define DYNAMO_API_RUN_H

#include "core/request/operation.h"

struct PageSeries;

/* Runs it as a request of its own, with a new context. */
extern Json *operation_run(const Operation *operation, const Json *request);

/* The same, for one of several pages that share a snapshot. */
extern Json *operation_run_in_series(const Operation *operation,
									 const Json *request,
									 struct PageSeries *series);

/*
 * Runs it in the current context.  This is for a front end that may try again,
 * and so begins and ends the usage itself.
 */
extern Json *operation_attempt(const Operation *operation,
							   const Json *request);

#endif
