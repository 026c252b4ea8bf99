/* Names the running HTTP request in the other messages that it causes. */
#ifndef DYNAMO_AUDIT_CONTEXT_H
#define DYNAMO_AUDIT_CONTEXT_H

#include "features/audit/sender.h"

/*
 * Call these around an attempt, with no error passing between them.  The
 * sender's role may be filled in later.
 */
extern void audit_context_enter(const char *request_id,
								const AuditSender *sender);
extern void audit_context_leave(void);

/* Returns NULL outside an HTTP request. */
extern const char *audit_context_request_id(void);

#endif
