/*
 * The role behind a request, as the log needs it.
 *
 * A line is written after the request's transaction has ended or failed, when
 * no catalog can be read.  So this is noted beforehand, for every request.
 */
#ifndef DYNAMO_AUDIT_SENDER_H
#define DYNAMO_AUDIT_SENDER_H

#include "features/audit/feature.h"

typedef struct AuditSender
{
	NameData role; /* empty until the sender has proved who it is */
	AuditLevel level;
	int min_duration; /* as log_min_duration_statement */
} AuditSender;

extern void audit_sender_init(void);

/* Returns a sender without a role, under this process's present settings. */
extern AuditSender audit_sender_unknown(void);

/* Returns a role that runs under this process's present settings. */
extern AuditSender audit_sender_of(Oid role);

/*
 * Returns a role with the settings of its login, in a worker that need not
 * have applied them.
 */
extern AuditSender audit_sender_at_login(Oid role);

#endif
