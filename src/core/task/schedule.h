/*
 * Which databases need which tasks to run, and when.  This is in shared
 * memory.
 */
#ifndef DYNAMO_TASK_SCHEDULE_H
#define DYNAMO_TASK_SCHEDULE_H

#include "core/task/assignment.h"
#include "core/util/compat.h"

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

/* The same in every database, for a change to what they all share. */
extern void tasks_wake_everywhere_at_commit(void);

/* These are for a worker.  The first fails if another has the assignment. */
extern bool schedule_attach(Oid database, int assignment);
extern void schedule_detach(void);
extern NORETURN void schedule_exit(void); /* unless it has failed */
extern void schedule_note_displacement(void);
extern bool schedule_is_woken(const Task *task);
extern bool schedule_is_hurried(const Task *task);
extern bool schedule_take_wakeup(const Task *task);
extern bool schedule_has_wakeups(void);
extern void schedule_drop_wakeups(void);
extern void schedule_come_back_at(int64 due); /* once this worker has left */
extern void schedule_resume_at(ResumePoint point);
extern ResumePoint schedule_take_resume_point(void);
extern bool schedule_is_helping(void);

/* Wakes so many of the task's helpers, and returns how many were running. */
extern int schedule_wake_helpers(const Task *task, int count);

/*
 * While a worker is spare, the launcher may offer it another assignment in the
 * same database.  Returns that offer, or NO_ASSIGNMENT.
 */
extern int schedule_set_spare(bool spare);

/* These are for the launcher.  schedule_add() is false if there is no room. */
extern void schedule_begin_launching(void);
extern bool schedule_add(Oid database, int assignment);
extern List *schedule_wakeups(void); /* copies, in no order */
extern bool schedule_offer_to_spare(const Wakeup *wakeup);
extern void schedule_note_start(const Wakeup *wakeup);
extern void schedule_cancel(Oid database);
extern bool schedule_take_overflow(void);

#endif
