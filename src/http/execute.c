/* Runs a request once: one transaction, as the role that signed it. */
#include "postgres.h"

#include <malloc.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/timeout.h"

#include "api/run.h"
#include "core/durability/durability.h"
#include "core/item/json_text.h"
#include "core/task/session.h"
#include "core/util/background.h"
#include "core/util/settings.h"
#include "core/util/statement.h"
#include "features/audit/context.h"
#include "http/admission.h"
#include "http/compression.h"
#include "http/execute.h"
#include "http/executor/lock_watch.h"
#include "http/feature.h"
#include "http/request_log.h"
#include "http/sts.h"

/* This is enough for most requests, so that they need no malloc(). */
#define KEPT_MEMORY_BYTES (256 * 1024)

/*
 * malloc() keeps this much freed memory.  That is enough for the largest
 * items, whose time would otherwise go on page faults.
 */
#define UNTRIMMED_BYTES (24 * 1024 * 1024)

static MemoryContext attempt_memory;

/* The body that the present attempt has parsed, for an operation. */
static const Json *parsed_body;

static void
keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD
	mallopt(M_TRIM_THRESHOLD, UNTRIMMED_BYTES);
	mallopt(M_MMAP_THRESHOLD, UNTRIMMED_BYTES / 2);
#endif
}

void
execute_connect(void)
{
	session_connect(setting_http_database, InvalidOid);

	/*
	 * Each attempt chooses its own timeouts.  Fixing them here keeps a reload
	 * or a role's settings from replacing those.
	 */
	background_set("deadlock_timeout", "1");
	background_set("lock_timeout", "2");
	background_set("log_lock_waits", "off");

	keep_freed_memory();
	attempt_memory = AllocSetContextCreate(TopMemoryContext, "dynamo request",
										   KEPT_MEMORY_BYTES,
										   KEPT_MEMORY_BYTES,
										   ALLOCSET_DEFAULT_MAXSIZE);
}

Json *
execute_parse(const Exchange *exchange)
{
	Json *request;

	if (exchange->is_sts)
		return sts_parse(exchange);
	request = json_read(compression_decode_body(exchange));
	parsed_body = request;
	return request;
}

/* A request that has no role yet runs only our own code. */
static void
log_in(const Exchange *exchange)
{
	if (OidIsValid(exchange->principals.role))
		session_log_in(exchange->principals.role);
	session_attribute_to(exchange->principals.creator);
	caller_set(&exchange->transport, exchange->key_id, exchange->session);
	enable_timeout_after(STATEMENT_TIMEOUT,
						 StatementTimeout > 0 ?
							 Min(StatementTimeout,
								 setting_http_request_timeout) :
							 setting_http_request_timeout);
}

static void
run_operation(Exchange *exchange, const Json *request)
{
	const Operation *operation = exchange->operation;

	pgstat_report_activity(STATE_RUNNING, operation->name);
	exchange->context.endpoint = exchange_header_text(exchange, "Host");
	exchange->context.is_lenient = true;
	usage_begin(&exchange->usage, &exchange->context, operation->name);
	json_write(&exchange->reply,
			   operation_attempt(operation,
								 request ? request : execute_parse(exchange)));
}

static void
run_sts(Exchange *exchange, const Json *request)
{
	pgstat_report_activity(STATE_RUNNING, exchange->operation->name);
	sts_execute(exchange, request ? request : execute_parse(exchange));
}

static void
write_metrics(Exchange *exchange)
{
	List *texts = NIL;

	pgstat_report_activity(STATE_RUNNING, "metrics");
	statement_run("SELECT dynamo_internal.metrics()", NULL, collect_texts,
				  &texts);
	appendStringInfoString(&exchange->reply, linitial(texts));
}

void
execute_admitted(Exchange *exchange, const Json *request)
{
	Assert(exchange->is_admitted);
	log_in(exchange);
	if (exchange->is_sts)
		run_sts(exchange, request);
	else if (exchange->operation != NULL)
		run_operation(exchange, request);
	else
		write_metrics(exchange);
	compression_encode_reply(exchange);
	if (!exchange_account(exchange))
		exception_raise(EXC_UNAVAILABLE, BUSY_MESSAGE);
	exchange->status = MHD_HTTP_OK;
}

void
execute_after_wait(void *exchange)
{
	admission_recheck(exchange);
	execute_admitted(exchange, NULL);
}

static void
follow_flush_setting(void)
{
	if (setting_http_shared_flush !=
		(synchronous_commit == SYNCHRONOUS_COMMIT_OFF))
		background_set("synchronous_commit",
					   setting_http_shared_flush ? "off" : "on");
}

static bool
needs_executor(const Exchange *exchange, const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_QUERY_CANCELED &&
		   (exchange->met_user_code ||
			(exchange->is_on_fast_path && fast_path_end().has_left));
}

/*
 * A lock's timeout can strike just as the lock is granted.  If another wait
 * begins before the cancel is noticed, PostgreSQL forgets its cause.
 */
static bool
is_late_lock_timeout(const Exchange *exchange, const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_QUERY_CANCELED &&
		   strcmp(error->message_id,
				  "canceling statement due to user request") == 0 &&
		   (exchange->context.must_not_wait || lock_watch_has_run_out());
}

static void
handle_error(Exchange *exchange, const ErrorData *error)
{
	/* The fast path's timer must not cancel the writing of the reply. */
	if (exchange->is_on_fast_path)
		(void) fast_path_end();

	if (exchange->context.pause.kind != PAUSE_NONE)
		exchange_undo_attempt(exchange);
	else if (error_is_contention(error))
		exchange_note_contention(exchange, error);
	else if (needs_executor(exchange, error))
		exchange_undo_attempt(exchange);
	else if (is_late_lock_timeout(exchange, error))
		exchange_note_contention(exchange, error);
	else
		exchange_fail(exchange, error);
}

void
execute_attempt(Exchange *exchange, Callback work)
{
	MemoryContext outer = MemoryContextSwitchTo(attempt_memory);
	RequestContext *idle = request_switch_to(&exchange->context);
	ErrorData *error;

	exchange->met_lock = false;
	exchange->context.may_park = true;
	exchange->context.denied_parts = 0;
	follow_flush_setting();

	durability_begin();
	parsed_body = NULL;
	audit_context_enter(exchange->request_id, &exchange->log.sender);
	error = session_run(work, exchange);
	audit_context_leave();
	(void) request_switch_to(idle);
	caller_clear();
	exchange->session = NULL;
	pgstat_report_activity(STATE_IDLE, NULL);
	exchange->needed = durability_needed();
	if (parsed_body != NULL)
		request_log_note_body(exchange, parsed_body,
							  error != NULL ||
								  exchange->context.denied_parts > 0);
	if (error != NULL)
		handle_error(exchange, error);

	/*
	 * Requests that arrive while this one waits for a flush must see the
	 * capacity that it used.
	 */
	usage_record_charges(&exchange->usage);

	MemoryContextSwitchTo(outer);
	MemoryContextReset(attempt_memory);
}
