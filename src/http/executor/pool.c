/*
 * The executors, and which request each one has.
 *
 * An executor stays assigned until its HTTP worker releases it, even if its
 * process has exited.  So the worker can use the channel without a lock.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "storage/ipc.h"

#include "core/task/shortage.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "core/util/shared.h"
#include "http/executor/pool.h"
#include "http/feature.h"

/* Starting many at once would take the cores from the HTTP workers. */
#define MAX_STARTING 2

/* These leave room to start processes while those they replace are exiting. */
#define SPARE_SLOTS 4

/* These are in milliseconds. */
#define START_TIMEOUT 5000
#define PAUSE_WHEN_FULL 20
#define PAUSE_AFTER_FAILURE 1000
#define SHORTAGE_REMEMBERED 10000

#define NO_WORKER (-1)

typedef enum ExecutorState
{
	EXECUTOR_ABSENT,
	EXECUTOR_REGISTERED, /* the postmaster has yet to start it */
	EXECUTOR_CONNECTING,
	EXECUTOR_READY,
	EXECUTOR_DISMISSED
} ExecutorState;

struct Executor
{
	/* These two are also read without the lock. */
	volatile ExecutorState state;
	volatile int worker; /* the one whose request it has */

	Ticket *ticket;
	Oid role;	  /* the only one that it may serve, or InvalidOid */
	uint64 stamp; /* orders the registrations and the releases */
	int64 registered_at;
	pid_t pid;
	Latch *latch;
	Channel *channel;
};

typedef struct ExecutorPool
{
	LWLock lock;
	uint64 last_stamp;
	int starting; /* registered or connecting */
	int ready;
	int64 no_start_before;
	int64 short_until; /* processes have lately been refused */

	/* There is no executor, and none is to be started, until this time. */
	pg_atomic_uint64 unavailable_until;

	Latch *workers[HTTP_MAX_WORKERS];
	Executor executors[FLEXIBLE_ARRAY_MEMBER];
} ExecutorPool;

static ExecutorPool *pool;
static Channel *channels;
static int my_number = NO_WORKER;

/* A request could have run in the present dispatch, but found no executor. */
static bool is_executor_wanted;

#define SLOT_COUNT (setting_http_executors + SPARE_SLOTS)
#define foreach_executor(name) \
	for (Executor *name = pool->executors; \
		 name < pool->executors + SLOT_COUNT; name++)

static void
initialize(void)
{
	shared_lock_initialize(&pool->lock);
	pg_atomic_init_u64(&pool->unavailable_until, 0);
	for (int i = 0; i < SLOT_COUNT; i++)
		pool->executors[i] = (Executor){.worker = NO_WORKER,
										.channel = &channels[i]};
}

void
pool_init(void)
{
	tickets_init();
	shared_request("dynamo channels", SLOT_COUNT * sizeof(Channel), &channels,
				   NULL);
	shared_request("dynamo executors",
				   offsetof(ExecutorPool, executors) +
					   SLOT_COUNT * sizeof(Executor),
				   &pool, initialize);
}

static void
count(ExecutorState state, int change)
{
	if (state == EXECUTOR_READY)
		pool->ready += change;
	else if (state == EXECUTOR_REGISTERED || state == EXECUTOR_CONNECTING)
		pool->starting += change;
}

static void
set_state(Executor *executor, ExecutorState state)
{
	count(executor->state, -1);
	count(state, 1);
	executor->state = state;
}

static void
dismiss(Executor *executor)
{
	if (executor->state != EXECUTOR_READY)
		return;
	set_state(executor, EXECUTOR_DISMISSED);
	SetLatch(executor->latch);
}

static bool
is_idle(const Executor *executor)
{
	return executor->state == EXECUTOR_READY && executor->ticket == NULL;
}

/*
 * One that is bound to the role is of no use to others, so it comes first.
 * After that the last one used has the warmest caches, and the rest can
 * retire.
 */
static bool
is_better(const Executor *a, const Executor *b)
{
	return a->role != b->role ? OidIsValid(a->role) : a->stamp > b->stamp;
}

static bool
assign(Ticket *ticket)
{
	Executor *best = NULL;

	foreach_executor(executor)
	{
		if (is_idle(executor) &&
			(!OidIsValid(executor->role) ||
			 executor->role == ticket->claim.role) &&
			(best == NULL || is_better(executor, best)))
			best = executor;
	}
	is_executor_wanted |= best == NULL;
	if (best == NULL)
		return false;

	best->ticket = ticket;
	pg_write_barrier();
	best->worker = ticket->claim.worker;
	if (best->worker != my_number)
		SetLatch(pool->workers[best->worker]);
	return true;
}

/* An idle executor can only be one that is bound to a role with no request. */
static bool
dismiss_longest_idle(void)
{
	Executor *oldest = NULL;

	foreach_executor(executor)
	{
		if (is_idle(executor) && OidIsValid(executor->role) &&
			(oldest == NULL || executor->stamp < oldest->stamp))
			oldest = executor;
	}
	if (oldest != NULL)
		dismiss(oldest);
	return oldest != NULL;
}

static void
pause_starting(int64 until)
{
	pool->no_start_before = until;
	pool->short_until = until + SHORTAGE_REMEMBERED;
}

/* The process gets a stamp, which it will not find if it comes too late. */
static bool
register_process(Executor *executor, int64 now)
{
	uint64 stamp = ++pool->last_stamp;
	BackgroundWorker process = background_describe("dynamo executor",
												   "dynamo_executor_main",
												   UInt32GetDatum(stamp));

	process.bgw_start_time = BgWorkerStart_ConsistentState;
	process.bgw_restart_time = BGW_NEVER_RESTART;
	if (!RegisterDynamicBackgroundWorker(&process, NULL))
		return false;
	set_state(executor, EXECUTOR_REGISTERED);
	executor->role = InvalidOid;
	executor->stamp = stamp;
	executor->registered_at = now;
	channel_reset(executor->channel);
	return true;
}

static Executor *
find_unused_slot(void)
{
	foreach_executor(executor)
	{
		if (executor->state == EXECUTOR_ABSENT && executor->ticket == NULL)
			return executor;
	}
	return NULL;
}

/* Background tasks come first, as long as requests have one executor. */
static void
start_executor(int64 now)
{
	int live = pool->starting + pool->ready;
	Executor *slot = find_unused_slot();

	if (slot == NULL || (live >= setting_http_executors &&
						 !(is_executor_wanted && dismiss_longest_idle())))
		return;
	if ((live == 0 || !shortage_tasks_are_waiting()) &&
		register_process(slot, now))
		return;

	pause_starting(now + PAUSE_WHEN_FULL);
	if (live == 0)
		shortage_ask_for_process();
	else if (is_executor_wanted && live < setting_http_executors)
		(void) dismiss_longest_idle();
}

/* The postmaster reports to nobody when it cannot start a process. */
static void
forget_overdue(int64 now)
{
	foreach_executor(executor)
	{
		if (executor->state == EXECUTOR_REGISTERED &&
			now - executor->registered_at > START_TIMEOUT)
		{
			set_state(executor, EXECUTOR_ABSENT);
			pause_starting(now + PAUSE_AFTER_FAILURE);
		}
	}
}

/*
 * While processes are short, the queue shares out only the executors that
 * exist, or else one lane could take them all.
 */
static void
dispatch(void)
{
	int64 now;
	bool is_short;

	if (tickets_waiting_count() == 0)
		return;
	now = monotonic_now();
	is_short = now < pool->short_until;
	is_executor_wanted = false;
	tickets_offer(is_short ? pool->ready : setting_http_executors, assign);
	if (tickets_waiting_count() == 0)
		return;

	forget_overdue(now);
	if ((is_executor_wanted || is_short) && now >= pool->no_start_before &&
		pool->starting < Min(MAX_STARTING, tickets_waiting_count()))
		start_executor(now);
	pg_atomic_write_u64(&pool->unavailable_until,
						pool->starting + pool->ready == 0 ?
							pool->no_start_before :
							0);
}

static void
lock_pool(void)
{
	LWLockAcquire(&pool->lock, LW_EXCLUSIVE);
}

static void
dispatch_and_unlock(void)
{
	dispatch();
	LWLockRelease(&pool->lock);
}

static void
unassign(Executor *executor)
{
	tickets_remove(executor->ticket);
	executor->ticket = NULL;
	executor->worker = NO_WORKER;
	executor->stamp = ++pool->last_stamp;
}

/* The pid is still the executor's, which must take the lock to exit. */
static void
terminate(Executor *executor)
{
	if (executor->state == EXECUTOR_READY)
		(void) kill(executor->pid, SIGTERM);
	dismiss(executor);
	unassign(executor);
}

/* Its executors have nobody left to reply to. */
static void
detach_worker(int code, Datum unused)
{
	LWLockReleaseAll();
	lock_pool();
	foreach_executor(executor)
	{
		if (executor->worker == my_number)
			terminate(executor);
	}
	tickets_remove_all_of(my_number);
	LWLockRelease(&pool->lock);
}

void
pool_attach_worker(int number)
{
	my_number = number;
	pool->workers[number] = MyLatch;
	before_shmem_exit(detach_worker, 0);
}

Ticket *
pool_enqueue(TicketClaim claim)
{
	int64 now = monotonic_now();
	Ticket *ticket;

	claim.worker = my_number;
	lock_pool();
	ticket = tickets_add(claim, now);
	dispatch_and_unlock();
	return ticket;
}

bool
pool_withdraw(Ticket *ticket)
{
	bool is_waiting;

	lock_pool();
	is_waiting = !ticket->is_running;
	if (is_waiting)
		tickets_remove(ticket);
	LWLockRelease(&pool->lock);
	return is_waiting;
}

void
pool_dispatch(void)
{
	lock_pool();
	dispatch_and_unlock();
}

bool
pool_is_unavailable(void)
{
	int64 until = (int64) pg_atomic_read_u64(&pool->unavailable_until);

	return until != 0 && monotonic_now() < until;
}

Executor *
pool_next_assigned(Executor *after, void **request)
{
	for (Executor *executor = after ? after + 1 : pool->executors;
		 executor < pool->executors + SLOT_COUNT; executor++)
	{
		if (executor->worker != my_number)
			continue;
		pg_read_barrier();
		*request = executor->ticket->claim.request;
		return executor;
	}
	return NULL;
}

void
pool_release(Executor *executor, bool ran_user_code)
{
	lock_pool();
	if (ran_user_code)
		executor->role = executor->ticket->claim.role;
	unassign(executor);
	if (pool->ready > 1 && shortage_tasks_are_waiting())
		dismiss(executor);
	dispatch_and_unlock();
}

void
pool_terminate(Executor *executor)
{
	lock_pool();
	terminate(executor);
	dispatch_and_unlock();
}

bool
pool_has_exited(const Executor *executor)
{
	bool has_exited = executor->state == EXECUTOR_ABSENT;

	pg_read_barrier();
	return has_exited;
}

Channel *
pool_channel(const Executor *executor)
{
	return executor->channel;
}

Latch *
pool_latch_of_executor(const Executor *executor)
{
	return executor->latch;
}

/*
 * This runs after the transaction has been rolled back.  It does not dispatch,
 * since the server may be shutting down.
 */
static void
detach_executor(int code, Datum argument)
{
	Executor *executor = (Executor *) DatumGetPointer(argument);

	lock_pool();
	if (executor->state == EXECUTOR_CONNECTING)
		pause_starting(monotonic_now() + PAUSE_AFTER_FAILURE);
	set_state(executor, EXECUTOR_ABSENT);
	if (executor->worker != NO_WORKER)
		SetLatch(pool->workers[executor->worker]);
	LWLockRelease(&pool->lock);
}

Executor *
pool_attach_executor(Datum argument)
{
	Executor *found = NULL;

	lock_pool();
	foreach_executor(executor)
	{
		if (executor->state == EXECUTOR_REGISTERED &&
			(uint32) executor->stamp == DatumGetUInt32(argument))
			found = executor;
	}
	if (found != NULL)
	{
		set_state(found, EXECUTOR_CONNECTING);
		found->pid = MyProcPid;
		found->latch = MyLatch;
		before_shmem_exit(detach_executor, PointerGetDatum(found));
	}
	LWLockRelease(&pool->lock);
	return found;
}

void
pool_announce_ready(Executor *executor)
{
	lock_pool();
	set_state(executor, EXECUTOR_READY);
	dispatch_and_unlock();
}

/* If the worker has gone, the executor is about to notice its dismissal. */
Latch *
pool_latch_of_worker(const Executor *executor)
{
	int worker = executor->worker;

	return worker == NO_WORKER ? MyLatch : pool->workers[worker];
}

void
pool_retire(Executor *executor)
{
	lock_pool();
	if (is_idle(executor))
		dismiss(executor);
	LWLockRelease(&pool->lock);
}

bool
pool_is_dismissed(const Executor *executor)
{
	return executor->state == EXECUTOR_DISMISSED;
}
