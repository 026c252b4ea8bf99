/*
 * Logs the operations and functions that are called through SQL.
 *
 * These lines have no limit on their rate, because a SQL client can write to
 * the log as much as it likes anyway.
 */
#include "postgres.h"

#include "libpq/libpq-be.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/util/exception.h"
#include "features/audit/calls.h"
#include "features/audit/context.h"
#include "features/audit/line.h"
#include "features/audit/pending.h"
#include "features/audit/subject.h"

AuditCall
audit_call_begin(void)
{
	return (AuditCall){audit_sender_of(GetUserId()),
					   audit_sender_of(GetSessionUserId()),
					   GetCurrentTimestamp()};
}

/* One statement can make any number of calls, so each frees its own memory. */
static MemoryContext
enter_scratch_memory(void)
{
	return MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "dynamo logged call",
							  ALLOCSET_DEFAULT_SIZES));
}

static StringInfo
begin_line(const AuditCall *call, const char *operation)
{
	StringInfo line = audit_line_begin(call->began);
	const char *role = NameStr(call->sender.role);
	const char *login = NameStr(call->login.role);

	audit_line_add(line, "via", STR("sql"));
	audit_line_add_cstring(line, "request_id", audit_context_request_id());
	audit_line_add_cstring(line, "role", role);
	if (strcmp(login, role) != 0)
		audit_line_add_cstring(line, "session_user", login);
	if (MyProcPort != NULL)
	{
		audit_line_add_cstring(line, "address", MyProcPort->remote_host);
		audit_line_add_cstring(line, "user_agent", application_name);
	}
	audit_line_add_cstring(line, "operation", operation);
	return line;
}

static void
log_operation(const AuditCall *call, const Operation *operation,
			  const Json *request, const ErrorData *error, bool was_denied)
{
	int64 duration = GetCurrentTimestamp() - call->began;
	AuditSubject subject = audit_subject_of(operation, request);
	AuditLevel level = subject.only_reads ? AUDIT_ALL :
											audit_level_of(operation);
	StringInfo line;

	if (level > call->sender.level && !was_denied)
		return;
	line = begin_line(call, operation->name);
	audit_line_add_json(line, "tables", subject.tables);
	audit_line_add_count(line, "denied_statements", call->denied_parts);
	audit_line_add_duration(line, duration);
	if (error != NULL)
	{
		Exception exception = exception_for_sqlstate(error->sqlerrcode);

		audit_line_write(line->data, exception_form(exception)->name);
	}
	else if (level == AUDIT_ALL)
		audit_line_write(line->data, "OK");
	else
		audit_pending_add(line);
}

void
audit_call_end(const AuditCall *call, const Operation *operation,
			   const Json *request, const ErrorData *error)
{
	bool was_denied = error == NULL ?
						  call->denied_parts > 0 :
						  exception_for_sqlstate(error->sqlerrcode) ==
							  EXC_ACCESS_DENIED;
	MemoryContext outer;

	if (call->sender.level <
		(was_denied ? AUDIT_DDL : audit_level_of(operation)))
		return;
	outer = enter_scratch_memory();
	log_operation(call, operation, request, error, was_denied);
	MemoryContextDelete(MemoryContextSwitchTo(outer));
}

static void
add_table(StringInfo line, const char *table)
{
	StringInfo array = makeStringInfo();

	appendStringInfoChar(array, '[');
	audit_quote(array, str_from_cstring(table));
	appendStringInfoChar(array, ']');
	audit_line_add_json(line, "tables", (Str){array->data, array->len});
}

void
audit_function(const char *function, const char *table, ...)
{
	MemoryContext outer;
	AuditCall call;
	StringInfo line;
	const char *name;
	va_list fields;

	if (setting_log_requests == AUDIT_NONE)
		return;
	outer = enter_scratch_memory();
	call = audit_call_begin();
	line = begin_line(&call, function);
	if (table != NULL)
		add_table(line, table);
	va_start(fields, table);
	while ((name = va_arg(fields, const char *)) != NULL)
		audit_line_add_cstring(line, name, va_arg(fields, const char *));
	va_end(fields);
	audit_pending_add(line);
	MemoryContextDelete(MemoryContextSwitchTo(outer));
}
