/*
 * The workers that serve DynamoDB's HTTP protocol.
 *
 * Each runs libmicrohttpd without threads, and sleeps on its epoll descriptor
 * and the process's latch together.
 */
#include "postgres.h"

#include <sys/resource.h>

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/memutils.h"

#include "core/durability/durability.h"
#include "core/util/background.h"
#include "core/util/compat.h"
#include "core/util/settings.h"
#include "http/attempt.h"
#include "http/clients.h"
#include "http/execute.h"
#include "http/executor/pool.h"
#include "http/feature.h"
#include "http/handler.h"
#include "http/listener.h"
#include "http/parking.h"
#include "http/scheduling.h"
#include "http/server.h"
#include "http/tls.h"

/*
 * These leave room for new connections while those that they replace are
 * closing.
 */
#define SPARE_CONNECTIONS 64

PGDLLEXPORT void dynamo_http_main(Datum number);

void
http_register_workers(void)
{
	listener_init();
	tls_init();
	for (int i = 0; i < setting_http_workers; i++)
	{
		BackgroundWorker worker = background_describe("dynamo http",
													  "dynamo_http_main",
													  Int32GetDatum(i));

		worker.bgw_start_time = BgWorkerStart_ConsistentState;
		RegisterBackgroundWorker(&worker);
	}
}

/* Returns how many connections fit beside PostgreSQL's own files. */
static int
reserve_descriptors(void)
{
	rlim_t for_server = (rlim_t) max_safe_fds + SPARE_CONNECTIONS;
	rlim_t wanted = for_server + setting_http_max_connections +
					SPARE_CONNECTIONS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted)
	{
		limit.rlim_cur = wanted;
		if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
					errmsg("could not allow %d open files: %m", (int) wanted),
					errhint("Lower dynamo.http_max_connections, or raise the "
							"server's hard limit on open files."));
	}
	return setting_http_max_connections + SPARE_CONNECTIONS;
}

/*
 * Leaves the path's escapes as they are, because the signature covers the path
 * as it was sent.
 */
static size_t
keep_escapes(void *unused, struct MHD_Connection *connection, char *text)
{
	return strlen(text);
}

/*
 * By default libmicrohttpd would call abort(), which restarts the whole
 * server.
 */
static void
on_panic(void *unused, const char *file, unsigned line, const char *reason)
{
	elog(FATAL, "libmicrohttpd failed: %s",
		 reason ? reason : "no reason given");
}

static void
on_connection(void *unused, struct MHD_Connection *connection, void **client,
			  enum MHD_ConnectionNotificationCode event)
{
	tls_notify(connection, event);
	clients_notify(unused, connection, client, event);
}

static struct MHD_Daemon *
start_daemon(void)
{
	struct MHD_OptionItem *tls = tls_start();
	struct MHD_Daemon *daemon;

	MHD_set_panic_func(on_panic, NULL);

	/* clang-format off */
	daemon = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME |
		(tls_is_on() ? MHD_USE_TLS : 0),
		0, NULL, NULL, handle_request, NULL,
		MHD_OPTION_LISTEN_SOCKET, listener_open(),
		MHD_OPTION_CONNECTION_LIMIT, (unsigned) reserve_descriptors(),
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t) CONNECTION_MEMORY_BYTES,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
		MHD_OPTION_NOTIFY_COMPLETED, handle_completion, NULL,
		MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
		MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
		MHD_OPTION_ARRAY, tls,
		MHD_OPTION_END);
	/* clang-format on */
	if (daemon == NULL)
		ereport(ERROR, errmsg("could not start the HTTP endpoint"));
	return daemon;
}

/* Returns the shorter of two timeouts, where -1 stands for never. */
static long
sooner(long a, long b)
{
	return a < 0 || (b >= 0 && b < a) ? b : a;
}

/*
 * Serves whatever is ready, and returns the milliseconds that the worker may
 * then sleep.
 */
static long
serve(struct MHD_Daemon *daemon)
{
	MHD_UNSIGNED_LONG_LONG daemon_timeout;
	long timeout;
	long statistics;

	background_handle_signals();
	tls_follow_reload();
	(void) parking_advance();
	if (MHD_run(daemon) != MHD_YES)
		elog(ERROR, "could not serve HTTP connections");

	/* A request's own waits may have reset the latch that a signal set. */
	background_handle_signals();
	tls_follow_reload();
	timeout = sooner(parking_advance(), clients_close_overdue());

	if (MHD_get_timeout(daemon, &daemon_timeout) == MHD_YES)
		timeout = sooner(timeout, (long) daemon_timeout);
	statistics = pgstat_report_stat(false);
	return statistics > 0 ? sooner(timeout, statistics) : timeout;
}

void
dynamo_http_main(Datum number)
{
	struct MHD_Daemon *daemon;
	WaitEventSet *events;

	background_start();
	scheduling_go_first();
	execute_connect();
	attempt_init();
	durability_subscribe(DatumGetInt32(number));
	pool_attach_worker(DatumGetInt32(number));

	MemoryContextSwitchTo(TopMemoryContext);
	daemon = start_daemon();
	events = wait_event_set_new(3);
	AddWaitEventToSet(events, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, NULL);
	AddWaitEventToSet(events, WL_EXIT_ON_PM_DEATH, PGINVALID_SOCKET, NULL,
					  NULL);
	AddWaitEventToSet(events, WL_SOCKET_READABLE,
					  MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)
						  ->epoll_fd,
					  NULL, NULL);
	if (DatumGetInt32(number) == 0)
		ereport(LOG, errmsg("dynamo is listening on %s, port %d",
							setting_http_listen, setting_http_port));

	for (;;)
	{
		WaitEvent event;

		ResetLatch(MyLatch);
		(void) WaitEventSetWait(events, serve(daemon), &event, 1,
								PG_WAIT_EXTENSION);
	}
}
