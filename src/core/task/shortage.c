/* Who is waiting for a place under max_worker_processes, and since when. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/task/reserve.h"
#include "core/task/shortage.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"

/* An ask for a process holds until every worker has had time to see it. */
#define ASKING_MILLISECONDS 1000

typedef struct Shortage
{
	int64 waiting_since;
	int64 process_asked_since;
	int64 process_asked_at;
} Shortage;

static volatile Shortage *shortage;

bool
shortage_tasks_are_waiting(void)
{
	return shortage->waiting_since != NEVER;
}

void
shortage_ask_for_process(void)
{
	if (!shortage_process_is_asked_for())
		shortage->process_asked_since = monotonic_now();
	shortage->process_asked_at = monotonic_now();
}

bool
shortage_process_is_asked_for(void)
{
	return monotonic_now() - shortage->process_asked_at < ASKING_MILLISECONDS;
}

/* The reserved worker's place is of no use to the endpoint. */
int64
shortage_process_wanted_since(void)
{
	int64 by_tasks = shortage->waiting_since;
	int64 by_endpoint = shortage->process_asked_since;

	if (!shortage_process_is_asked_for() || reserve_pid() == MyProcPid)
		return by_tasks;
	return Min(by_tasks, by_endpoint);
}

void
shortage_set_waiting_since(int64 since)
{
	shortage->waiting_since = since;
}

static void
initialize(void)
{
	shortage->waiting_since = NEVER;
}

void
shortage_init(void)
{
	shared_request("dynamo shortage", sizeof(Shortage), &shortage, initialize);
}
