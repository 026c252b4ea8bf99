/* Chooses the HTTP requests that are logged. */
#ifndef DYNAMO_AUDIT_CHOICE_H
#define DYNAMO_AUDIT_CHOICE_H

#include "datatype/timestamp.h"

#include "core/request/operation.h"
#include "core/util/exception.h"
#include "features/audit/limit.h"
#include "features/audit/sender.h"

typedef struct AuditEvent
{
	const AuditSender *sender;
	const Operation *operation; /* NULL if it was refused before that */
	bool only_reads;			/* see AuditSubject */
	bool has_failed;
	bool has_denied_parts;
	Exception exception;
	TimestampTz began;
} AuditEvent;

/* Returns whether the settings ask for a line, and then sets its budget. */
extern bool audit_choose(const AuditEvent *event, AuditBudget *budget);

#endif
