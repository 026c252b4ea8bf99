/*
 * An HTTP worker's own attempts at a request.
 *
 * The worker's other connections wait for each attempt.  So it hardly waits
 * for a lock, and passes on whatever it can tell will be slow.  It serves
 * every role, so it never runs a user's code.
 */
#include "postgres.h"

#include <sys/resource.h>

#include "access/xact.h"
#include "executor/instrument.h"
#include "storage/proc.h"
#include "utils/timestamp.h"

#include "core/task/user_code.h"
#include "http/admission.h"
#include "http/attempt.h"
#include "http/execute.h"
#include "http/health.h"
#include "http/request_log.h"
#include "http/stalls.h"

#define FAST_BODY_MAX_BYTES (16 * 1024)

/* The exchange that is being attempted, and whether it skips the fast path. */
static Exchange *current;
static bool was_diverted;

static void
refuse_user_code(void)
{
	if (current != NULL && current->is_admitted)
		current->met_user_code = true;
	fast_path_leave(WORKLOAD_SHORT);
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("an HTTP worker cannot run a user's function"));
}

void
attempt_init(void)
{
	user_code_watch(USER_CODE_ANY, refuse_user_code);
	request_log_init();
}

static Workload
expected_workload(const Exchange *exchange)
{
	return exchange->operation == NULL ||
				   exchange->operation->effort == EFFORT_ANY ||
				   exchange_is_large(exchange) ?
			   WORKLOAD_LONG :
			   WORKLOAD_SHORT;
}

static void
try_fast_path(Exchange *exchange)
{
	const Json *request;

	exchange->is_on_fast_path = true;
	fast_path_begin();
	request = execute_parse(exchange);
	exchange->stalls = stalls_find(exchange->operation, request);
	was_diverted = stalls_divert(exchange->stalls, &exchange->workload);
	if (!was_diverted)
		execute_admitted(exchange, request);
	(void) fast_path_end();
}

static void
admit_and_try(void *context)
{
	Exchange *exchange = context;

	if (exchange->probe != PROBE_NONE)
	{
		health_check(exchange);
		exchange->status = MHD_HTTP_OK;
		return;
	}
	request_log_begin(exchange);
	admission_check(exchange);
	exchange->workload = expected_workload(exchange);
	if (exchange->operation == NULL)
		return;
	if (!exchange->is_sts)
	{
		usage_begin(&exchange->usage, &exchange->context,
					exchange->operation->name);
		exchange->usage.role = exchange->principals.role;
	}
	if (exchange->operation->effort == EFFORT_KEYED &&
		exchange->body.len <= FAST_BODY_MAX_BYTES)
		try_fast_path(exchange);
}

static void
attempt(Exchange *exchange, Callback work)
{
	current = exchange;
	exchange->context.must_not_wait = true;
	execute_attempt(exchange, work);
	current = NULL;
}

/*
 * Has the process read from a disk since the last call?  PostgreSQL counts a
 * read from the kernel's cache alike, so only the kernel can say.
 */
static bool
has_read_from_disk(void)
{
	static int64 buffers_read;
	static long disk_blocks_read;
	struct rusage usage;

	if (pgBufferUsage.shared_blks_read == buffers_read)
		return false;
	buffers_read = pgBufferUsage.shared_blks_read;
	if (getrusage(RUSAGE_SELF, &usage) != 0 ||
		usage.ru_inblock == disk_blocks_read)
		return false;
	disk_blocks_read = usage.ru_inblock;
	return true;
}

static void
learn_from_fast_path(Exchange *exchange)
{
	FastPathResult result = fast_path_end();
	bool read_from_disk = has_read_from_disk();

	exchange->is_on_fast_path = false;
	exchange->awaited_lock = result.awaited_lock;
	if (result.has_left)
		exchange->workload = result.workload;
	if (exchange->stalls == NULL || exchange->context.pause.kind != PAUSE_NONE)
		return;
	if (!was_diverted && (exchange->status == 0 || read_from_disk))
		stalls_add(exchange->stalls,
				   GetCurrentTimestamp() - GetCurrentStatementStartTimestamp(),
				   exchange->workload);
	if (stalls_ran_long(exchange->stalls))
		exchange->workload = WORKLOAD_LONG;
}

void
attempt_fast_path(Exchange *exchange)
{
	int64 wal_records = pgWalUsage.wal_records;

	/* This is long enough for a lock that another HTTP worker holds. */
	LockTimeout = 1;
	DeadlockTimeout = 1000;

	attempt(exchange, admit_and_try);
	exchange->has_written |= pgWalUsage.wal_records != wal_records;
	if (exchange->is_on_fast_path)
		learn_from_fast_path(exchange);
}

void
attempt_without_executor(Exchange *exchange)
{
	/* The deadlock check comes first because it is what ends autovacuum. */
	DeadlockTimeout = 1;
	LockTimeout = 2;
	attempt(exchange, execute_after_wait);
}
