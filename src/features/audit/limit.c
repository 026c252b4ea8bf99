/*
 * Limits the lines that a client can cause at little cost to itself.
 *
 * Each budget is a token bucket that all workers share, and counts bytes,
 * since a client chooses how long its line is.  It is kept as the time by
 * which the bytes written so far will have been earned.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/audit/feature.h"
#include "features/audit/limit.h"

/* A burst may use this much, as when a whole fleet starts and calls STS. */
#define BURST_MICROSECONDS (10 * USECS_PER_MINUTE)

#define REPORT_MILLISECONDS 1000

typedef struct AuditBucket
{
	pg_atomic_uint64 earned_at; /* by monotonic_microseconds() */
	pg_atomic_uint64 dropped;	/* and not yet reported */
} AuditBucket;

static const char *const kinds[BUDGET_COUNT] = {
	[BUDGET_UNAUTHENTICATED] = "unauthenticated requests",
	[BUDGET_DENIED] = "denied requests",
	[BUDGET_FAILED] = "failed changes",
	[BUDGET_CREDENTIALS] = "temporary credentials",
};

static AuditBucket *buckets;

/* The process that drops a line first after a report makes the next report. */
static bool must_report[BUDGET_COUNT];
static int64 report_due = NEVER;

static void
initialize(void)
{
	for (int i = 0; i < BUDGET_COUNT; i++)
	{
		pg_atomic_init_u64(&buckets[i].earned_at, 0);
		pg_atomic_init_u64(&buckets[i].dropped, 0);
	}
}

void
audit_limit_init(void)
{
	shared_request("dynamo request log", BUDGET_COUNT * sizeof(AuditBucket),
				   &buckets, initialize);
}

static void
report_all(void)
{
	report_due = NEVER;
	HOLD_INTERRUPTS();
	for (int i = 0; i < BUDGET_COUNT; i++)
	{
		uint64 dropped = must_report[i] ?
							 pg_atomic_exchange_u64(&buckets[i].dropped, 0) :
							 0;

		must_report[i] = false;
		if (dropped > 0)
			ereport(LOG, errmsg("dynamo.log_requests_limit dropped %llu lines "
								"about %s",
								(unsigned long long) dropped, kinds[i]));
	}
	RESUME_INTERRUPTS();
}

static void
report_at_exit(int code, Datum unused)
{
	report_all();
}

static void
plan_report(AuditBudget budget)
{
	static bool reports_at_exit;

	if (!reports_at_exit)
		before_shmem_exit(report_at_exit, 0);
	reports_at_exit = true;
	must_report[budget] = true;
	if (report_due == NEVER)
		report_due = monotonic_now() + REPORT_MILLISECONDS;
}

bool
audit_limit_admit(AuditBudget budget)
{
	if (budget == BUDGET_UNLIMITED ||
		(int64) pg_atomic_read_u64(&buckets[budget].earned_at) <
			monotonic_microseconds() + BURST_MICROSECONDS)
		return true;
	if (pg_atomic_fetch_add_u64(&buckets[budget].dropped, 1) == 0)
		plan_report(budget);
	return false;
}

void
audit_limit_charge(AuditBudget budget, int bytes)
{
	if (budget == BUDGET_UNLIMITED)
		return;
	monotonic_advance(&buckets[budget].earned_at, monotonic_microseconds());
	pg_atomic_fetch_add_u64(&buckets[budget].earned_at,
							bytes * USECS_PER_MINUTE /
								((int64) setting_log_requests_limit * 1024));
}

int64
audit_limit_report(int64 now)
{
	if (report_due <= now)
		report_all();
	return report_due;
}
