/* The dynamo.* settings that the core reads.  Features define their own. */
#include "postgres.h"

#include <sched.h>

#include "miscadmin.h"

#include "core/util/settings.h"

/*
 * PostgreSQL's settings whose defaults are too low for us.  The values do not
 * follow the machine, because a standby needs some of them to be at least as
 * high as on its primary.  deploy/patroni.yml repeats those that Patroni sets.
 */
static const struct
{
	const char *name;
	const char *value;
} raised_defaults[] = {
	{"max_worker_processes", "128"},

	/*
	 * pg_dump, and a restore in one transaction, lock all tables at once.
	 * This is enough for DynamoDB's quota of 2,500.
	 */
	{"max_locks_per_transaction", "256"},

	/* Each database with streams takes one, and so does each other region. */
	{"max_replication_slots", "64"},

	/* Each other region takes one of each. */
	{"max_wal_senders", "32"},
	{"max_logical_replication_workers", "32"},
	{"max_active_replication_origins", "32"},
};

char *setting_region;
int setting_max_partitions;
int setting_small_table_size;
int setting_table_cache_size;
bool setting_permanent_slot;
int setting_http_workers;
int setting_http_request_timeout;
int setting_http_max_standby_lag;

void
setting_define_text(const char *name, const char *description, char **variable,
					const char *initial, GucContext context,
					GucStringCheckHook check)
{
	DefineCustomStringVariable(name, description, NULL, variable, initial,
							   context, 0, check, NULL, NULL);
}

void
setting_define_number(const char *name, const char *description, int *variable,
					  int initial, int min, int max, GucContext context,
					  int unit)
{
	DefineCustomIntVariable(name, description, NULL, variable, initial, min,
							max, context, unit, NULL, NULL, NULL);
}

void
setting_define_bool(const char *name, const char *description, bool *variable,
					bool initial, GucContext context)
{
	DefineCustomBoolVariable(name, description, NULL, variable, initial,
							 context, 0, NULL, NULL, NULL);
}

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

int
machine_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) == 0 ?
			   CPU_COUNT(&cores) :
			   CPU_SETSIZE;
}

/* The other cores are for executors, SQL sessions and the kernel. */
static int
default_http_workers(void)
{
	int fitting = Min(max_worker_processes / 4, HTTP_MAX_WORKERS);

	return Max(2, Min(machine_cores() / 2, fitting));
}

/*
 * This leaves alone a value that has been configured, such as the
 * max_wal_senders of 0 that wal_level = minimal needs.  It skips a setting
 * that this version of PostgreSQL lacks.
 */
static void
raise_defaults(void)
{
	for (size_t i = 0; i < lengthof(raised_defaults); i++)
	{
		const char *name = raised_defaults[i].name;

		if (GetConfigOption(name, true, false) != NULL)
			SetConfigOption(name, raised_defaults[i].value, PGC_POSTMASTER,
							PGC_S_DYNAMIC_DEFAULT);
	}
}

void
settings_init(void)
{
	raise_defaults();
	setting_define_text("dynamo.region", "Region named in ARNs.",
						&setting_region, "us-east-1", PGC_SIGHUP,
						check_region);
	setting_define_number("dynamo.max_partitions",
						  "Most partitions that a table is given.",
						  &setting_max_partitions, 64, 1, 1024, PGC_SUSET, 0);
	setting_define_number(
		"dynamo.small_table_size",
		"Size up to which an on-demand table has one partition.",
		&setting_small_table_size, 128 * 1024, 0, PG_INT32_MAX, PGC_SUSET,
		GUC_UNIT_KB);
	setting_define_number("dynamo.table_cache_size",
						  "Memory of each process for tables and their plans.",
						  &setting_table_cache_size, 48 * 1024, 0,
						  PG_INT32_MAX, PGC_SUSET, GUC_UNIT_KB);
	setting_define_bool("dynamo.permanent_slot",
						"Keeps a database's slot while it has no stream, "
						"for a cluster manager to copy.",
						&setting_permanent_slot, false, PGC_POSTMASTER);
	setting_define_number("dynamo.http_workers",
						  "Processes that serve the endpoint.",
						  &setting_http_workers, default_http_workers(), 1,
						  HTTP_MAX_WORKERS, PGC_POSTMASTER, 0);
	setting_define_number(
		"dynamo.http_request_timeout",
		"Longest that an HTTP request runs, or waits to be durable.",
		&setting_http_request_timeout, 30000, 1, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_MS);
	setting_define_number(
		"dynamo.http_max_standby_lag",
		"Lag past which a standby refuses reads; 0 is never.",
		&setting_http_max_standby_lag, 10000, 0, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_MS);
}
