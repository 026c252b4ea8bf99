/* Chooses the HTTP requests that are logged. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "features/audit/choice.h"
#include "features/audit/subject.h"

static bool
is_refusal(Exception exception)
{
	switch (exception)
	{
		case EXC_ACCESS_DENIED:
		case EXC_MISSING_TOKEN:
		case EXC_INCOMPLETE_SIGNATURE:
		case EXC_UNRECOGNIZED_CLIENT:
		case EXC_INVALID_SIGNATURE:
		case EXC_EXPIRED_TOKEN:
		case EXC_INVALID_IDENTITY_TOKEN:
		case EXC_EXPIRED_IDENTITY_TOKEN:
			return true;
		default:
			return false;
	}
}

static bool
was_slow(const AuditEvent *event)
{
	return event->sender->min_duration >= 0 &&
		   TimestampDifferenceExceeds(event->began, GetCurrentTimestamp(),
									  event->sender->min_duration);
}

/* After an internal error, a change may have been made all the same. */
static AuditBudget
budget_of_change(const AuditEvent *event)
{
	if (event->has_failed && event->exception != EXC_INTERNAL)
		return BUDGET_FAILED;
	return event->operation->service == SERVICE_STS ? BUDGET_CREDENTIALS :
													  BUDGET_UNLIMITED;
}

bool
audit_choose(const AuditEvent *event, AuditBudget *budget)
{
	const AuditSender *sender = event->sender;
	bool was_refused = event->has_failed ? is_refusal(event->exception) :
										   event->has_denied_parts;
	bool is_slow = was_slow(event);
	AuditLevel level = AUDIT_ALL;

	if (event->operation != NULL && !event->only_reads)
		level = audit_level_of(event->operation);

	/* The rest of such a batch has run, so no limit may drop its line. */
	if (!event->has_failed && was_refused && level <= sender->level)
		was_refused = false;
	if (was_refused)
		level = AUDIT_DDL;
	if (level > sender->level && !is_slow)
		return false;

	if (event->has_failed && *NameStr(sender->role) == '\0' &&
		sender->level < AUDIT_ALL)
		*budget = BUDGET_UNAUTHENTICATED;
	else if (sender->level == AUDIT_ALL || is_slow || level > AUDIT_DDL)
		*budget = BUDGET_UNLIMITED;
	else
		*budget = was_refused ? BUDGET_DENIED : budget_of_change(event);
	return true;
}
