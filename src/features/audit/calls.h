/* Logs the operations and functions that are called through SQL. */
#ifndef DYNAMO_AUDIT_CALLS_H
#define DYNAMO_AUDIT_CALLS_H

#include "datatype/timestamp.h"

#include "core/request/operation.h"
#include "features/audit/sender.h"

typedef struct AuditCall
{
	AuditSender sender;
	AuditSender login; /* the session's user */
	TimestampTz began;
	int denied_parts; /* as in RequestContext, once the call has run */
} AuditCall;

/* Call these around an operation.  error is NULL if it succeeded. */
extern AuditCall audit_call_begin(void);
extern void audit_call_end(const AuditCall *call, const Operation *operation,
						   const Json *request, const ErrorData *error);

/*
 * Logs a SQL function that has just changed a table, credentials or access.
 * Call it as the function's caller.  table may be NULL.  Pairs of a field's
 * name and its value follow, and then NULL; a NULL value is left out.
 */
extern void audit_function(const char *function, const char *table, ...)
	__attribute__((sentinel));

#endif
