/* The HTTP front end. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/durability/durability.h"
#include "core/durability/flusher.h"
#include "core/durability/lag.h"
#include "core/feature.h"
#include "core/net/address.h"
#include "core/store/read_barrier.h"
#include "core/util/settings.h"
#include "http/executor/pool.h"
#include "http/feature.h"
#include "http/server.h"
#include "http/tls.h"

#define MAX_EXECUTORS 1024

/* Even a small machine needs this many to keep a disk busy. */
#define USUAL_EXECUTORS 48

/* These are the flusher, our launcher and that of logical replication. */
#define OTHER_FIXED_PROCESSES 3

int setting_http_port;
char *setting_http_listen;
char *setting_http_database;
int setting_http_max_connections;
int setting_http_buffer_limit;
int setting_http_client_timeout;
int setting_http_executors;
int setting_http_queue_timeout;
int setting_http_lock_timeout;
bool setting_http_shared_flush;
char *setting_http_cors_origins;
char *setting_http_trust_role;
char *setting_http_metrics_role;

static bool
check_listen(char **value, void **extra, GucSource source)
{
	SockAddr address;

	if (address_parse(*value, 0, &address))
		return true;
	GUC_check_errdetail("Give one IP address, \"localhost\" or \"*\".");
	return false;
}

static bool
check_trust_role(char **value, void **extra, GucSource source)
{
	if (**value == '\0' || address_is_loopback(setting_http_listen))
		return true;
	GUC_check_errdetail("dynamo.http_listen is not a loopback address.");
	return false;
}

/* A quarter of the places is left to background tasks and parallel queries. */
static int
default_executors(void)
{
	int places = max_worker_processes - setting_http_workers -
				 OTHER_FIXED_PROCESSES;
	int wanted = Max(USUAL_EXECUTORS, 4 * machine_cores());

	return Max(2, Min(Min(wanted, MAX_EXECUTORS), places * 3 / 4));
}

static void
init(void)
{
	setting_define_number("dynamo.http_port",
						  "Port of the endpoint; 0 is off.",
						  &setting_http_port, 0, 0, 65535, PGC_POSTMASTER, 0);
	setting_define_text("dynamo.http_listen", "Address of the endpoint.",
						&setting_http_listen, "127.0.0.1", PGC_POSTMASTER,
						check_listen);
	setting_define_text("dynamo.http_database",
						"Database that the endpoint serves.",
						&setting_http_database, "postgres", PGC_POSTMASTER,
						NULL);
	tls_define_settings();
	setting_define_number("dynamo.http_max_connections",
						  "Most connections to one HTTP worker.",
						  &setting_http_max_connections, 2048, 1, 1000000,
						  PGC_POSTMASTER, 0);
	setting_define_number("dynamo.http_buffer_limit",
						  "Most bytes in transit through one HTTP worker.",
						  &setting_http_buffer_limit, 128 * 1024, 1024,
						  PG_INT32_MAX, PGC_SIGHUP, GUC_UNIT_KB);
	setting_define_number("dynamo.http_client_timeout",
						  "Longest wait for an HTTP client.",
						  &setting_http_client_timeout, 60000, 1, PG_INT32_MAX,
						  PGC_SIGHUP, GUC_UNIT_MS);
	setting_define_number("dynamo.http_executors",
						  "Most processes that run slow HTTP requests.",
						  &setting_http_executors, default_executors(), 1,
						  MAX_EXECUTORS, PGC_POSTMASTER, 0);
	setting_define_number("dynamo.http_queue_timeout",
						  "How long an HTTP request waits for an executor.",
						  &setting_http_queue_timeout, 2000, 1, PG_INT32_MAX,
						  PGC_SIGHUP, GUC_UNIT_MS);
	setting_define_number("dynamo.http_lock_timeout",
						  "How long an HTTP request waits for locks.",
						  &setting_http_lock_timeout, 2000, 1, PG_INT32_MAX,
						  PGC_SIGHUP, GUC_UNIT_MS);
	setting_define_bool("dynamo.http_shared_flush",
						"Lets HTTP writes commit first and then share a "
						"flush.",
						&setting_http_shared_flush, true, PGC_SIGHUP);
	setting_define_text("dynamo.http_cors_origins",
						"Origins that browsers may call the endpoint from.",
						&setting_http_cors_origins, "", PGC_SIGHUP, NULL);
	setting_define_text("dynamo.http_trust_role",
						"Role for HTTP requests with any credentials.",
						&setting_http_trust_role, "", PGC_SIGHUP,
						check_trust_role);
	setting_define_text("dynamo.http_metrics_role",
						"Role whose statistics anyone may read at /metrics.",
						&setting_http_metrics_role, "", PGC_SIGHUP, NULL);

	if (setting_http_port == 0 || IsBinaryUpgrade)
		return;
	durability_init();
	read_barrier_init();
	lag_init();
	flusher_register();
	pool_init();
	http_register_workers();
}

DEFINE_FEATURE(http) = {
	.init = init,
};
