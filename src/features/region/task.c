/*
 * The task that keeps global tables in step.
 *
 * Once an interval it mends the links with other regions and sends each
 * table's reports.  In between, tables take batches from the inbox and catch
 * up.  One process does all of it, so a resync and the reports around it leave
 * in order, and a replica's state needs no lock.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/task/hold.h"
#include "core/task/round.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "features/region/backlog.h"
#include "features/region/clock.h"
#include "features/region/feature.h"
#include "features/region/link.h"
#include "features/region/link_setup.h"
#include "features/region/message.h"
#include "features/region/replica.h"
#include "features/region/replica_batch.h"

#define RETRY_MILLISECONDS 100

/*
 * These bound a new worker's wait for its first watermark, and each pause in
 * it.
 */
#define WATERMARK_WAIT_MILLISECONDS 3000
#define WATERMARK_PAUSE_MILLISECONDS 1000

/* A new slot waits for every transaction that has written. */
#define SLOT_LOCK_TIMEOUT "1s"

/* The SQL views of regions and replicas depend on the two prefixes. */
#define INTERVAL_KEY "interval"
#define LINK_KEY_PREFIX "link "
#define TABLE_KEY_PREFIX "table "

/* The state that the task reads at the start of each interval. */
typedef struct RegionInterval
{
	List *links;
	List *tables;
	Watermark watermark;
	bool more_to_clean;
	bool held;
	bool ready; /* writes may be exchanged */
} RegionInterval;

typedef struct ReplicaState
{
	bool has_messages;
	bool is_catching_up;

	/*
	 * The interval in which receiving last failed.  Each try could hold up
	 * requests, so the next waits for a new interval.
	 */
	int64 stuck_in;

	int64 failures_seen;
} ReplicaState;

/* The task's process is not reused, so these can be static. */
static MemoryContext interval_memory;
static RegionInterval interval;
static int64 interval_number;
static int64 started;

/*
 * Several steps share the work's error, so no single batch may clear it: see
 * report_table().
 */
static Work *
table_work(const char *table_name)
{
	Work *work = task_table_work(psprintf(TABLE_KEY_PREFIX "%s", table_name),
								 table_name);

	work->keeps_error = true;
	return work;
}

/* A link has no batches of its own, only errors. */
static Work *
link_work(const Link *link)
{
	Work *work = task_work(psprintf(LINK_KEY_PREFIX "%s", link->region),
						   link->region);

	work->due = NEVER;
	return work;
}

static void
list_work(void)
{
	Work *work = task_work(INTERVAL_KEY, "all regions");
	ListCell *cell;

	if (work->due == NEVER)
		work->due = 0;
	foreach(cell, interval.links)
		(void) link_work(lfirst(cell));
	foreach(cell, interval.tables)
		(void) table_work(lfirst(cell));
	foreach(cell, inbox_tables())
	{
		work = table_work(lfirst(cell));
		((ReplicaState *) work->state)->has_messages = true;
		work->due = 0;
	}
}

static bool
has_work(void)
{
	return link_home() != NULL;
}

static void
clean_up(void *context)
{
	RegionInterval *next = context;

	links_remove_copied();
	links_drop_unused_slots();
	next->more_to_clean = outbox_sweep();
	next->more_to_clean |= replicas_clean_up();
}

static void
read_interval_state(void *context)
{
	RegionInterval *next = context;

	next->held = hold_is_on();
	next->links = links_list();
	next->tables = replica_names();
	if (next->tables != NIL)
		next->watermark = clock_watermark(interval.watermark);
}

static void
renew(void *link)
{
	link_renew(link);
}

static void
make_slot(void *link)
{
	config_set_local("lock_timeout", SLOT_LOCK_TIMEOUT);
	link_make_slot(link);
}

static void
try_to_make_slot(Link *link)
{
	const ErrorData *error = task_try(make_slot, link);

	if (error == NULL)
		task_succeed(link_work(link));
	else if (!error_is_contention(error))
		task_fail(link_work(link), error);
	else
		task_fail(link_work(link),
				  &(ErrorData){
					  .message =
						  "the slot is waiting for a long transaction to end",
					  .sqlerrcode = error->sqlerrcode});
}

/*
 * Returns false if a link that may have lost messages still has its old epoch.
 */
static bool
repair_links(Work *work, const List *links)
{
	const ListCell *cell;

	foreach(cell, links)
	{
		Link *link = lfirst(cell);

		if (!link->is_broken)
			task_succeed(link_work(link));
		else if (task_transaction(work, renew, link) == NULL)
			try_to_make_slot(link);
		else
			return false;
	}
	return true;
}

/* An error is cleared once the table has gone a whole interval without any. */
static void
report_table(const char *table_name)
{
	Work *work = table_work(table_name);
	ReplicaState *state = work->state;

	if (interval_number > 1 && work->failures == state->failures_seen)
		task_succeed(work);
	state->failures_seen = work->failures;
	state->is_catching_up = true;
	work->due = 0;
	replica_batch_report(work, interval.links, interval.watermark.reached);
}

static void
report_tables(void)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo replica",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	ListCell *cell;

	interval_number++;
	foreach(cell, interval.tables)
	{
		report_table(lfirst(cell));
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(outer);
}

/*
 * Returns the pause until the next interval, or NEVER if there is nothing left
 * to do.
 */
static int64
begin_interval(Work *work)
{
	bool had_work = interval.links != NIL || interval.tables != NIL;
	RegionInterval next = {0};
	MemoryContext outer;
	bool is_clean;

	if (interval_memory == NULL)
	{
		interval_memory = AllocSetContextCreate(TopMemoryContext,
												"dynamo regions",
												ALLOCSET_SMALL_SIZES);
		started = monotonic_now();
	}
	interval = (RegionInterval){.watermark = interval.watermark};
	MemoryContextReset(interval_memory);

	outer = MemoryContextSwitchTo(interval_memory);
	is_clean = task_transaction(work, clean_up, &next) == NULL &&
			   !next.more_to_clean;
	if (task_transaction(work, read_interval_state, &next) != NULL)
	{
		MemoryContextSwitchTo(outer);
		return setting_replica_interval;
	}
	next.ready = !next.held && repair_links(work, next.links);
	MemoryContextSwitchTo(outer);

	if (!next.ready)
		next.watermark = interval.watermark;
	interval = next;
	if (interval.ready)
	{
		region_backlog_send_limits(work);
		report_tables();
	}

	/*
	 * Only a listing that lacks the last links and tables clears their errors.
	 */
	if (is_clean && !had_work && interval.links == NIL &&
		interval.tables == NIL)
		return NEVER;
	return interval.ready && interval.more_to_clean ?
			   Min(setting_replica_interval, RETRY_MILLISECONDS) :
			   setting_replica_interval;
}

static int64
advance_table(Work *work)
{
	ReplicaState *state = work->state;
	bool received = false;

	if (!interval.ready)
		return NEVER;
	if (state->has_messages && state->stuck_in != interval_number)
	{
		received = replica_batch_receive(work, interval.links);
		if (!received)
			state->stuck_in = interval_number;
	}
	state->has_messages = false;
	if (state->is_catching_up)
		state->is_catching_up = replica_batch_catch_up(work, interval.links);
	return received || state->is_catching_up ? 0 : NEVER;
}

/*
 * A watermark takes two intervals in one process, so a worker that always gave
 * way after the first would never report one.
 */
static bool
awaits_first_watermark(void)
{
	return interval.ready && interval.tables != NIL &&
		   interval.watermark.reached == 0 &&
		   monotonic_now() - started < WATERMARK_WAIT_MILLISECONDS;
}

static int64
run(Work *work)
{
	int64 pause;

	if (work->is_table)
		return advance_table(work);
	pause = begin_interval(work);
	work->restart_cost = awaits_first_watermark() ? NEVER : 0;
	return work->restart_cost == NEVER ?
			   Min(pause, WATERMARK_PAUSE_MILLISECONDS) :
			   pause;
}

/*
 * The lock timeout is far below users' deadlock_timeout, so that it is never a
 * user who gives way.  The task's deadlock_timeout cancels autovacuum before a
 * change of definition times out.  The inbox is usually empty when it is
 * analyzed, so the planner is kept to its index.
 */
const Task region_task = {
	.name = "regions",
	.action = "replicate",
	.worker = TASK_KEEPS_WORKER,
	.settings = TASK_SETTINGS("lock_timeout", "20ms", "deadlock_timeout",
							  "100ms", "jit", "off", "enable_seqscan", "off",
							  "enable_bitmapscan", "off"),
	.quiet_contention = 10000,
	.retries_itself = true,
	.state_size = sizeof(ReplicaState),
	.list = list_work,
	.run = run,
	.has_work = has_work,
};
