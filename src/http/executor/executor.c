/*
 * An executor: a process that runs the requests that HTTP workers hand over,
 * one at a time, and may block on each.
 */
#include "postgres.h"

#include <malloc.h>

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

#include "core/durability/durability.h"
#include "core/task/shortage.h"
#include "core/task/user_code.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"
#include "http/execute.h"
#include "http/executor/lock_watch.h"
#include "http/executor/message.h"
#include "http/executor/pool.h"
#include "http/scheduling.h"

#define POLL_MILLISECONDS 250
#define TIDY_MILLISECONDS 1000
#define RETIRE_MILLISECONDS 60000

PGDLLEXPORT void dynamo_executor_main(Datum argument);

static Executor *self;

/* The role of the running request, and the one whose code has run here. */
static Oid serving_role;
static Oid bound_role;

/*
 * A rollback would not undo all that the code may do, as through dblink.  So
 * from now on the request waits for its locks here, rather than run again.
 */
static void
before_user_code(void)
{
	bound_role = serving_role;
	lock_watch_persist();
}

static void
wait_for_worker(void)
{
	if (pool_is_dismissed(self))
		proc_exit(0);
	background_wait(POLL_MILLISECONDS);
}

/* Idle executors must not each keep the memory of their largest request. */
static void
tidy_up(void)
{
	(void) pgstat_report_stat(true);
#ifdef M_TRIM_THRESHOLD
	(void) malloc_trim(0);
#endif
}

static void
receive_request(Exchange *exchange)
{
	int64 idle_since = monotonic_now();
	bool is_tidy = false;
	ChannelMessage message = {0};

	while (!channel_receive(pool_channel(self), DIRECTION_REQUEST, &message,
							pool_latch_of_worker(self)))
	{
		int64 idle = monotonic_now() - idle_since;

		if (idle >= TIDY_MILLISECONDS && !is_tidy)
		{
			tidy_up();
			is_tidy = true;
		}
		if (idle >= RETIRE_MILLISECONDS ||
			(idle >= POLL_MILLISECONDS && shortage_tasks_are_waiting()))
			pool_retire(self);
		wait_for_worker();
		MemoryContextSwitchTo(exchange->memory);
	}
	message_unpack_request(&message, exchange);
}

static void
send_reply(const Exchange *exchange)
{
	ChannelMessage message = message_pack_reply(exchange);

	while (!channel_send(pool_channel(self), DIRECTION_REPLY, &message,
						 pool_latch_of_worker(self)))
		wait_for_worker();
}

/* The process's own user is always the bootstrap superuser. */
static void
show_role_and_execute(void *exchange)
{
	const char *role = GetUserNameFromId(serving_role, true);

	pgstat_report_appname(role ? role : "");
	execute_after_wait(exchange);
}

static void
run(Exchange *exchange)
{
	int64 began = monotonic_now();

	serving_role = exchange->principals.role;
	if (OidIsValid(bound_role) && bound_role != serving_role)
		elog(FATAL, "an executor was given another role's request");

	background_handle_signals();
	lock_watch_begin(exchange->lock_patience, exchange->may_requeue);
	execute_attempt(exchange, show_role_and_execute);
	exchange->awaited_lock = lock_watch_end();

	/* The watch cannot see a wait on another Citus node. */
	if (exchange->met_lock)
	{
		int64 elapsed = monotonic_now() - began;

		exchange->lock_wait = (int) Min(elapsed, exchange->lock_patience);
	}
	exchange->met_user_code = OidIsValid(bound_role);
}

void
dynamo_executor_main(Datum argument)
{
	background_start();
	scheduling_wait_for_turn();
	self = pool_attach_executor(argument);
	if (self == NULL)
		proc_exit(0);
	execute_connect();
	durability_join();
	user_code_watch(USER_CODE_ANY, before_user_code);
	pool_announce_ready(self);

	for (;;)
	{
		Exchange *exchange = exchange_new();

		MemoryContextSwitchTo(exchange->memory);
		receive_request(exchange);
		run(exchange);
		MemoryContextSwitchTo(exchange->memory);
		send_reply(exchange);
		MemoryContextSwitchTo(TopMemoryContext);
		exchange_free(exchange);
		(void) pgstat_report_stat(false);
	}
}
