/*
 * The fast path, on which an HTTP worker runs a request itself.
 *
 * The worker's other connections wait meanwhile, so the request must be short.
 * One that turns out otherwise fails with query_canceled, and the worker then
 * hands it to an executor: see http/README.md.
 */
#ifndef DYNAMO_REQUEST_FAST_PATH_H
#define DYNAMO_REQUEST_FAST_PATH_H

/* What a request is expected to do with an executor. */
typedef enum Workload
{
	WORKLOAD_SHORT, /* little work, perhaps with a disk, a trigger or a node */
	WORKLOAD_LONG,	/* any amount of work */
	WORKLOAD_LOCKED, /* a wait for a lock */
	WORKLOAD_COUNT
} Workload;

/* How a request fared on the fast path. */
typedef struct FastPathResult
{
	bool has_left;
	Workload workload;	 /* if it has left */
	uint32 awaited_lock; /* as lock_awaited() last gave it */
} FastPathResult;

/*
 * The request is cancelled if it is still running after about two
 * milliseconds. Call fast_path_end() before the commit, and after an error.  A
 * second call returns the same.
 */
extern void fast_path_begin(void);
extern FastPathResult fast_path_end(void);

/*
 * Call this before slow work.  It raises an error on the fast path, and does
 * nothing anywhere else.
 */
extern void fast_path_leave(Workload workload);

#endif
