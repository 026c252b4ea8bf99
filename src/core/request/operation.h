/*
 * DynamoDB's operations, each a function from a request to a reply.
 *
 * An operation runs in the caller's transaction, as the current user.  It
 * allocates in the current memory context and frees nothing.  It fails by
 * raising an error, so the rollback undoes whatever it had done.  No IAM
 * policy admits it until features/auth/policy/actions.c says how.
 */
#ifndef DYNAMO_REQUEST_OPERATION_H
#define DYNAMO_REQUEST_OPERATION_H

#include "core/request/consistency.h"
#include "core/request/shape.h"

/* This decides where an HTTP request runs: see http/README.md. */
typedef enum Effort
{
	EFFORT_ANY,	  /* the default */
	EFFORT_BRIEF, /* it does little, but may have to wait */
	EFFORT_KEYED  /* it finds items by key, so it is usually short */
} Effort;

typedef enum Service
{
	SERVICE_DYNAMODB, /* the default */
	SERVICE_STREAMS,
	SERVICE_STS
} Service;

typedef struct Operation
{
	const char *name;
	const Field *shape;
	Json *(*run)(const Json *request);
	Consistency consistency;
	Effort effort;
	Service service;
	Validation validation;
} Operation;

/* Checks the request's shape, and chooses the wording of later errors. */
extern void operation_validate(const Operation *operation,
							   const Json *request);

/* Call this while the library loads.  Lookups search in the order of calls. */
extern void operation_register(const Operation *operation);

/* Raises UnknownOperationException if there is none of that name. */
extern const Operation *operation_find(Str name);

#endif
