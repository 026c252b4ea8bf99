/*
 * Which databases need which tasks to run, and when.  This is in shared
 * memory.
 *
 * A worker serves one assignment at a time: either a task that does not share
 * its worker, or all the tasks that do, or a place among one task's helpers.
 */
#ifndef DYNAMO_TASK_SCHEDULE_H
#define DYNAMO_TASK_SCHEDULE_H

#include "core/task/task.h"
#include "core/util/compat.h"

/*
 * An assignment below upkeep is the number of its task.  Helpers' are above.
 */
#define ASSIGNMENT_UPKEEP MAX_TASKS
#define ASSIGNMENT_COUNT (ASSIGNMENT_UPKEEP + 1 + MAX_TASKS * MAX_HELPERS)
#define NO_ASSIGNMENT (-1)

/* An assignment that has no worker, and the time at which it needs one. */
typedef struct Wakeup
{
	Oid database;
	int assignment;
	int64 due;
	bool is_displaced; /* it would have kept its last worker, but gave way */
} Wakeup;

/* The work that an assignment's next worker starts with. */
typedef struct ResumePoint
{
	const Task *task; /* NULL to start from the top */
	uint32 key_hash;
} ResumePoint;

extern void schedule_init(void);

/* Has the task start a round in this database. */
extern void task_wake(const Task *task);
extern void task_wake_at_commit(const Task *task);

/* The same without the task's pace, for a caller that waits for the round. */
extern void task_hurry(const Task *task);

/*
 * The same for every task, where there is no telling which of them have work.
 */
extern void tasks_wake_all(void);
extern void tasks_wake_all_at_commit(void);

/*
 * A task declares a long statement on a table, which it can start afresh.
 * InvalidOid says that the statement is over.
 */
extern void task_allow_eviction(Oid relid);

/*
 * Ends the workers that are in such a statement on the table, or on any table
 * for InvalidOid.  They come back, so first take a lock that keeps them out.
 */
extern void tasks_evict(Oid database, Oid relid);

extern int assignment_of(const Task *task);
extern bool assignment_includes(int assignment, const Task *task);

static inline bool
assignment_is_helper(int assignment)
{
	return assignment > ASSIGNMENT_UPKEEP;
}

extern char *assignment_name(
	int assignment); /* its worker's application_name */

/* These are for a worker.  The first fails if another has the assignment. */
extern bool schedule_attach(Oid database, int assignment);
extern void schedule_detach(void);
extern NORETURN void schedule_exit(
	void); /* ends a worker that has not failed */
extern void schedule_note_displacement(void);
extern bool schedule_is_woken(const Task *task);
extern bool schedule_is_hurried(const Task *task);
extern bool schedule_take_wakeup(const Task *task);
extern bool schedule_has_wakeups(void);
extern void schedule_drop_wakeups(void);
extern void schedule_come_back_at(int64 due); /* once this worker has left */
extern void schedule_resume_at(ResumePoint point);
extern ResumePoint schedule_take_resume_point(void);
extern bool schedule_is_short_of_processes(void);
extern bool schedule_is_helping(void);

/* Wakes so many of the task's helpers, and returns how many were running. */
extern int schedule_wake_helpers(const Task *task, int count);

/*
 * The endpoint calls the first when it cannot start even one executor. Workers
 * then give way, as they do for each other.
 */
extern void schedule_ask_for_process(void);
extern bool schedule_process_is_asked_for(void);

/*
 * Returns since when others have been waiting for a process that this worker's
 * exit would give them, or NEVER.
 */
extern int64 schedule_process_wanted_since(void);

/* A crash of a busy worker makes its assignment back off after the restart. */
extern void schedule_set_busy(bool busy);

/*
 * While a worker is spare, the launcher may offer it another assignment in the
 * same database.  Returns that offer, or NO_ASSIGNMENT.
 */
extern int schedule_set_spare(bool spare);

/*
 * Ends the task's worker, and waits until it has left or the deadline has
 * come.  The caller must have locked the database exclusively, which keeps any
 * other worker from the task.
 */
extern void task_stop_worker(const Task *task, Oid database, int64 deadline);

/* Those of this database that crashed the server, and have not recovered. */
extern List *schedule_crashed_assignments(void);

/* These are for the launcher.  schedule_add() is false if there is no room. */
extern void schedule_begin_launching(void);
extern bool schedule_add(Oid database, int assignment);
extern List *schedule_wakeups(void); /* copies, in no order */
extern bool schedule_offer_to_spare(const Wakeup *wakeup);
extern void schedule_note_start(const Wakeup *wakeup);
extern void schedule_cancel(Oid database);
extern bool schedule_take_overflow(void);

/* Says since when the first in line has been due, or NEVER if none waits. */
extern void schedule_set_waiting_since(int64 since);

/* Ends that worker if its task has long been waiting for a transaction. */
extern void schedule_evict_if_blocked(int pid);

#endif
