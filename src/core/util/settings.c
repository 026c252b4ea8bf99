/* The dynamo.* settings. */
#include "postgres.h"

#include "utils/guc.h"

#include "core/net/address.h"
#include "core/util/settings.h"

char *setting_region;
int setting_replica_interval;
int setting_replica_history;
int setting_replica_inbox_size;
int setting_max_partitions;
int setting_partition_size;
int setting_split_lock_timeout;
int setting_stream_retention;
int setting_item_collection_limit;
bool setting_permanent_slot;
int setting_subscription_timeout;
int setting_index_max_lag;
bool setting_volume_encrypted;
int setting_ttl_interval;
bool setting_ttl_sweep;
bool setting_enforce_capacity;
bool setting_track_requests;
int setting_metered_tables;
bool setting_distribute_new_tables;
bool setting_keep_unindexed;
static bool restore_access; /* only SQL reads it */

int setting_http_port;
char *setting_http_listen;
char *setting_http_database;
int setting_http_workers;
char *setting_http_tls_certificate;
char *setting_http_tls_key;
int setting_http_max_connections;
int setting_http_buffer_limit;
int setting_http_client_timeout;
int setting_http_lock_timeout;
int setting_http_request_timeout;
bool setting_http_shared_flush;
int setting_http_max_standby_lag;
char *setting_http_cors_origins;
char *setting_http_trust_role;
char *setting_http_metrics_role;

/* A region is one field of an ARN, which clients split at the colons. */
static bool
check_region(char **value, void **extra, GucSource source)
{
	size_t length = strlen(*value);

	if (length > 0 && length <= 32 &&
		strspn(*value, "abcdefghijklmnopqrstuvwxyz0123456789-") == length)
		return true;
	GUC_check_errdetail("A region has 1 to 32 lower-case letters, digits "
						"and hyphens.");
	return false;
}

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

static void
define_text(const char *name, const char *description, char **variable,
			const char *initial, GucContext context, GucStringCheckHook check)
{
	DefineCustomStringVariable(name, description, NULL, variable, initial,
							   context, 0, check, NULL, NULL);
}

static void
define_number(const char *name, const char *description, int *variable,
			  int initial, int min, int max, GucContext context, int unit)
{
	DefineCustomIntVariable(name, description, NULL, variable, initial, min,
							max, context, unit, NULL, NULL, NULL);
}

static void
define_http_listener(void)
{
	define_number("dynamo.http_port", "Port of the endpoint; 0 is off.",
				  &setting_http_port, 0, 0, 65535, PGC_POSTMASTER, 0);
	define_text("dynamo.http_listen", "Address of the endpoint.",
				&setting_http_listen, "127.0.0.1", PGC_POSTMASTER,
				check_listen);
	define_text("dynamo.http_database", "Database that the endpoint serves.",
				&setting_http_database, "postgres", PGC_POSTMASTER, NULL);
	define_number("dynamo.http_workers", "Processes that serve the endpoint.",
				  &setting_http_workers, 2, 1, HTTP_MAX_WORKERS,
				  PGC_POSTMASTER, 0);
	define_text("dynamo.http_tls_certificate",
				"PEM file with the endpoint's certificate chain.",
				&setting_http_tls_certificate, "", PGC_POSTMASTER, NULL);
	define_text("dynamo.http_tls_key",
				"PEM file with the endpoint's private key.",
				&setting_http_tls_key, "", PGC_POSTMASTER, NULL);
	define_number("dynamo.http_max_connections",
				  "Most connections to one HTTP worker.",
				  &setting_http_max_connections, 2048, 1, 1000000,
				  PGC_POSTMASTER, 0);
}

static void
define_http_requests(void)
{
	define_number("dynamo.http_buffer_limit",
				  "Most bytes in transit through one HTTP worker.",
				  &setting_http_buffer_limit, 128 * 1024, 1024, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_KB);
	define_number("dynamo.http_client_timeout",
				  "Longest wait for an HTTP client.",
				  &setting_http_client_timeout, 60000, 1, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_MS);
	define_number("dynamo.http_lock_timeout",
				  "How long an HTTP request keeps trying for a lock.",
				  &setting_http_lock_timeout, 2000, 1, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_MS);
	define_number("dynamo.http_request_timeout",
				  "Longest that an HTTP request runs, or waits to be durable.",
				  &setting_http_request_timeout, 30000, 1, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_MS);
	DefineCustomBoolVariable("dynamo.http_shared_flush",
							 "Lets HTTP writes commit first and then share a "
							 "flush.",
							 NULL, &setting_http_shared_flush, true,
							 PGC_SIGHUP, 0, NULL, NULL, NULL);
	define_number("dynamo.http_max_standby_lag",
				  "Lag past which a standby refuses reads; 0 is never.",
				  &setting_http_max_standby_lag, 10000, 0, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_MS);
	define_text("dynamo.http_cors_origins",
				"Origins that browsers may call the endpoint from.",
				&setting_http_cors_origins, "", PGC_SIGHUP, NULL);
	define_text("dynamo.http_trust_role",
				"Role for HTTP requests with any credentials.",
				&setting_http_trust_role, "", PGC_SIGHUP, check_trust_role);
	define_text("dynamo.http_metrics_role",
				"Role whose statistics anyone may read at /metrics.",
				&setting_http_metrics_role, "", PGC_SIGHUP, NULL);
}

static void
define_ttl(void)
{
	define_number("dynamo.ttl_interval",
				  "Time between looks for expired items.",
				  &setting_ttl_interval, 10000, 10, 60 * 60 * 1000, PGC_SIGHUP,
				  GUC_UNIT_MS);
	DefineCustomBoolVariable("dynamo.ttl_sweep", "Deletes expired items.",
							 NULL, &setting_ttl_sweep, true, PGC_SIGHUP, 0,
							 NULL, NULL, NULL);
}

static void
define_replicas(void)
{
	define_number("dynamo.replica_interval",
				  "Time between a replica's reports to the other regions.",
				  &setting_replica_interval, 1000, 10, 60 * 1000, PGC_SIGHUP,
				  GUC_UNIT_MS);
	define_number("dynamo.replica_history",
				  "Least time for which a replicated write can be sent again.",
				  &setting_replica_history, 60 * 60, 0, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_S);
	define_number(
		"dynamo.replica_inbox_size",
		"Size at which other regions' unapplied writes stop arriving.",
		&setting_replica_inbox_size, 1024 * 1024, 64, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_KB);
}

static void
define_capacity(void)
{
	DefineCustomBoolVariable("dynamo.enforce_capacity",
							 "Throttles requests that exceed capacity.", NULL,
							 &setting_enforce_capacity, false, PGC_SUSET, 0,
							 NULL, NULL, NULL);
	DefineCustomBoolVariable(
		"dynamo.track_requests",
		"Meters requests even if capacity is not enforced.", NULL,
		&setting_track_requests, true, PGC_SUSET, 0, NULL, NULL, NULL);
	define_number("dynamo.metered_tables",
				  "Number of busy tables that statistics have room for.",
				  &setting_metered_tables, 256, 1, 100000, PGC_POSTMASTER, 0);
}

void
settings_define(void)
{
	define_text("dynamo.region", "Region named in ARNs.", &setting_region,
				"us-east-1", PGC_SIGHUP, check_region);
	DefineCustomBoolVariable("dynamo.distribute_new_tables",
							 "Distributes each new table over the Citus "
							 "cluster.",
							 NULL, &setting_distribute_new_tables, false,
							 PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("dynamo.keep_unindexed",
							 "Set by an import into a distributed table.",
							 NULL, &setting_keep_unindexed, false, PGC_USERSET,
							 GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE, NULL,
							 NULL, NULL);
	define_number("dynamo.max_partitions",
				  "Most partitions that a table is given.",
				  &setting_max_partitions, 64, 1, 1024, PGC_SUSET, 0);
	define_number("dynamo.partition_size",
				  "Size past which a partition splits; 0 is never.",
				  &setting_partition_size, 10 * 1024 * 1024, 0, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_KB);
	define_number("dynamo.split_lock_timeout",
				  "Longest that a split waits for a lock while requests "
				  "queue behind it.",
				  &setting_split_lock_timeout, 100, 1, 60 * 1000, PGC_SIGHUP,
				  GUC_UNIT_MS);
	define_number(
		"dynamo.item_collection_limit",
		"Largest item collection in a table with local indexes; 0 is no limit.",
		&setting_item_collection_limit, 10 * 1024 * 1024, 0, PG_INT32_MAX,
		PGC_SUSET, GUC_UNIT_KB);
	define_number(
		"dynamo.index_max_lag",
		"Lag of a global index past which writers are slowed; 0 is never.",
		&setting_index_max_lag, 1000, 0, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_MS);
	define_number("dynamo.stream_retention",
				  "Least time for which stream records are kept.",
				  &setting_stream_retention, 24 * 60 * 60, 1, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_S);
	DefineCustomBoolVariable("dynamo.permanent_slot",
							 "Keeps a database's slot while it has no stream, "
							 "for a cluster manager to copy.",
							 NULL, &setting_permanent_slot, false,
							 PGC_POSTMASTER, 0, NULL, NULL, NULL);
	define_number("dynamo.subscription_timeout",
				  "Longest that a subscriber may take over a batch.",
				  &setting_subscription_timeout, 3000, 500, PG_INT32_MAX,
				  PGC_SIGHUP, GUC_UNIT_MS);
	DefineCustomBoolVariable("dynamo.volume_encrypted",
							 "Declares that the server's files are on "
							 "encrypted volumes.",
							 NULL, &setting_volume_encrypted, false,
							 PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("dynamo.restore_access",
							 "Has a restore load its keys and policies into a "
							 "database that is in use.",
							 NULL, &restore_access, false, PGC_SUSET, 0, NULL,
							 NULL, NULL);
	define_ttl();
	define_replicas();
	define_capacity();
	define_http_listener();
	define_http_requests();
}
