/* Names the running HTTP request in the other messages that it causes. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "features/audit/context.h"
#include "features/audit/line.h"

static const char *current_id;
static const AuditSender *current_sender;
static ErrorContextCallback callback;

/*
 * pgaudit hides its lines' context, and log_line_prefix knows no role in a
 * worker.  So such a line gets a DETAIL, unless that would replace one.
 */
static bool
needs_detail(void)
{
	MemoryContext outer;
	ErrorData *message;
	bool needs;

	if (geterrcode() != ERRCODE_SUCCESSFUL_COMPLETION || CritSectionCount > 0)
		return false;
	outer = MemoryContextSwitchTo(
		AllocSetContextCreate(TopMemoryContext, "dynamo logged message",
							  ALLOCSET_SMALL_SIZES));
	message = CopyErrorData();
	needs = message->hide_ctx && message->message != NULL &&
			message->detail == NULL && message->detail_log == NULL &&
			str_starts_with(str_from_cstring(message->message), STR("AUDIT:"));
	MemoryContextDelete(MemoryContextSwitchTo(outer));
	return needs;
}

static void
name_request(void *unused)
{
	StringInfoData role;

	if (!needs_detail())
	{
		errcontext("HTTP request %s", current_id);
		return;
	}
	initStringInfo(&role);
	audit_quote(&role, str_from_cstring(NameStr(current_sender->role)));
	errdetail_log("HTTP request %s, role %s.", current_id, role.data);
	pfree(role.data);
}

void
audit_context_enter(const char *request_id, const AuditSender *sender)
{
	current_id = request_id;
	current_sender = sender;
	callback = (ErrorContextCallback){error_context_stack, name_request};
	error_context_stack = &callback;
}

void
audit_context_leave(void)
{
	error_context_stack = callback.previous;
	current_id = NULL;
}

const char *
audit_context_request_id(void)
{
	return current_id;
}
