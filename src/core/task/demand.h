/*
 * Which databases need which background workers, and when.
 *
 * A worker runs only while it has work, so that a few processes can serve
 * many databases.  core/task/launcher.c starts them.
 */
#ifndef DYNAMO_TASK_DEMAND_H
#define DYNAMO_TASK_DEMAND_H

#include "nodes/pg_list.h"

/* A database has one process of each kind at most. */
typedef enum WorkerKind
{
	WORKER_UPKEEP, /* also runs once in every database after a restart */
	WORKER_JOBS,
	WORKER_SPLIT,
	WORKER_STREAM,
	WORKER_SUBSCRIPTIONS,
	WORKER_SLOW_SUBSCRIPTIONS,
	WORKER_TTL_INDEXES,
	WORKER_REGIONS,
	WORKER_KIND_COUNT
} WorkerKind;

typedef struct Demand
{
	Oid database;
	WorkerKind kind;
	int64 due;
} Demand;

extern void demand_init(void);

/* Wakes this database's worker, or has it started. */
extern void demand_worker(WorkerKind kind);
extern void demand_worker_at_commit(WorkerKind kind);

/* For a worker.  demand_attach() is false if another has the job. */
extern bool demand_attach(Oid database, WorkerKind kind);
extern bool demand_take_wakeup(void);
extern void demand_come_back_at(int64 due); /* once this process exits */
extern bool demand_is_starved(void); /* others are waiting for a process */

/*
 * A worker declares a long statement on a table, which it can start afresh.
 * InvalidOid says that it has no more of them.
 */
extern void demand_allow_eviction(Oid relid);

/*
 * Ends the workers in such a statement on the table, or on any for InvalidOid.
 * They come back, so first take a lock that keeps them out.
 */
extern void demand_evict(Oid database, Oid relid);

/* For the launcher.  demand_add() is false if there is no room. */
extern void demand_serve(void);
extern bool demand_add(Oid database, WorkerKind kind);
extern void demand_note_start(const Demand *demand);
extern void demand_cancel(Oid database);
extern List *demand_unserved(void); /* copies, the earliest first */
extern bool demand_take_overflow(void);
extern void demand_set_starved(bool starved);

#endif
