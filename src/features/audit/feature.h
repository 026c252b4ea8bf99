/* The request log's settings. */
#ifndef DYNAMO_AUDIT_FEATURE_H
#define DYNAMO_AUDIT_FEATURE_H

/* Each level logs all that those before it do. */
typedef enum AuditLevel
{
	AUDIT_NONE,
	AUDIT_DDL, /* changes to tables and credentials, and refusals */
	AUDIT_WRITE,
	AUDIT_ALL
} AuditLevel;

extern int setting_log_requests;	   /* an AuditLevel */
extern int setting_log_requests_limit; /* in kilobytes a minute */

/* Returns the level that a value of dynamo.log_requests names, or "absent". */
extern AuditLevel audit_level_parse(const char *value, AuditLevel absent);

#endif
