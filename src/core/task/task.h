/*
 * Background tasks.  README.md explains how they are scheduled.
 *
 * A task says how to list its work in a database, and how to do one batch of
 * it.  The scheduler does the rest: it finds a worker, backs off after a
 * failure, logs and records the error, and reports to pg_stat_activity.
 */
#ifndef DYNAMO_TASK_TASK_H
#define DYNAMO_TASK_TASK_H

#include "nodes/pg_list.h"

#include "core/util/backoff.h"

/* Wake-ups are bits of one word. */
#define MAX_TASKS 32

/* The most helpers that a task can call in one database: see round.h. */
#define MAX_HELPERS 15

/* One of the things that a task works on, such as an index or a job. */
typedef struct Work
{
	const char *key;	 /* tells it from the task's other work */
	const char *subject; /* what the log and the views call it */
	bool is_table;		 /* the subject is a table, whose readers see errors */

	/*
	 * When it gets its next batch, by monotonic_now().  list() may change it.
	 */
	int64 due;

	/* A batch that succeeds clears its error, unless the task sets this. */
	bool keeps_error;

	/* It would start afresh in a new process, so other work must wait. */
	bool needs_this_process;

	/*
	 * Roughly how many milliseconds a new process would need to get this far.
	 * A task that keeps its worker gives way only to others that have waited
	 * as long, up to a few seconds.  With NEVER, it does not give way.
	 */
	int64 restart_cost;

	/*
	 * The state starts as state_size zeros.  It and the memory last while the
	 * work is listed and the worker stays, so a task must be able to lose
	 * them.
	 */
	void *state;
	MemoryContext memory;

	/* The scheduler keeps these, from one success to the next. */
	int64 failures;
	int64 failing_since;
	int64 retry_at;
	int64 inherited_pause; /* how long it had failed under earlier workers */
	List *logged;		   /* hashes of the errors that have been logged */
	bool has_error_row;
	bool is_row_stale; /* the error is over, but could not be deleted */
	bool was_ever_listed;

	/* These are about the present round. */
	bool is_listed;
	bool has_failed;
} Work;

typedef enum TaskWorker
{
	/* Its batches are short, so it shares a worker with others like it. */
	TASK_SHARES_WORKER,

	/* It may block, so it has a worker to itself for as long as it is busy. */
	TASK_BORROWS_WORKER,

	/*
	 * The same, but it stays between batches for as long as processes are not
	 * short, and its process is not reused.
	 */
	TASK_KEEPS_WORKER
} TaskWorker;

/* Only the name, and one of batch and run, are required. */
typedef struct Task
{
	const char *name;

	/* With these, the log says: could not ACTION "subject". */
	const char *action;
	const char *hint;

	TaskWorker worker;
	bool is_urgent; /* gets a process first; shared workers always do */

	/*
	 * It waits for other transactions to end, however long they take.  So it
	 * may be terminated in such a wait, if others need its process.
	 */
	bool waits_for_transactions;

	/* Names and values in turn, and then NULL.  They hold while it runs. */
	const char *const *settings;

	/* These three are in milliseconds. */
	int pace;			  /* the least pause before a wake-up starts a round */
	int timeout;		  /* for each transaction */
	int quiet_contention; /* how long contention lasts before it is reported */

	/* The pauses after failures.  Zeros stand for 100 ms, up to a minute. */
	Backoff backoff;

	/* There is no back-off: what run() returns holds after a failure too. */
	bool retries_itself;

	Size state_size;

	/*
	 * Starts each round, in a transaction, by calling task_work() for all the
	 * work there is.  What it allocates lasts for the round.  A task without
	 * it has one piece of work, which gets a batch at each wake-up.
	 */
	void (*list)(void);

	/*
	 * Does one batch, and returns the milliseconds until the next, or NEVER.
	 * batch() runs in a transaction, which starts as the bootstrap superuser:
	 * see session.h.  run() makes its own, with task_transaction().
	 *
	 * A batch may come early, since a new worker starts with a batch of all
	 * the work.  If that matters, keep the time of the next one in a table.
	 */
	int64 (*batch)(Work *work);
	int64 (*run)(Work *work);

	/*
	 * After a restart or a restore, a task that does not share a worker is
	 * only woken if this returns true.  It runs in another process's
	 * transaction.
	 */
	bool (*has_work)(void);

	/* The launcher, which is in no database, asks this every few seconds. */
	bool (*is_needed_in)(Oid database);

	/* Runs before the task gives up its worker, unless that is urgent. */
	void (*wind_down)(void);
} Task;

#define TASK_SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The core's own tasks. */
extern const Task update_task;
extern const Task hold_task;
extern const Task recall_task;

/* Call it while the library loads. */
extern void task_register(const Task *task);

/* Tasks are numbered from 0, alike in every process. */
extern int task_count(void);
extern const Task *task_numbered(int number);
extern int task_number(const Task *task);

#endif
