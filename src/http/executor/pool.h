/*
 * The executors, and which request each one has.  This is in shared memory.
 *
 * No process is in charge.  Whoever adds a request or frees an executor also
 * matches the two up, and starts a process if one is needed.
 */
#ifndef DYNAMO_HTTP_EXECUTOR_POOL_H
#define DYNAMO_HTTP_EXECUTOR_POOL_H

#include "http/executor/channel.h"
#include "http/executor/tickets.h"

typedef struct Executor Executor;

extern void pool_init(void);
extern Channel *pool_channel(const Executor *executor);

/* The functions from here to pool_latch_of_executor() are for HTTP workers. */
extern void pool_attach_worker(int number);

/* Returns NULL if the queue is full.  It fills in the claim's worker. */
extern Ticket *pool_enqueue(TicketClaim claim);

/* Takes a request out of the queue, unless it has been given an executor. */
extern bool pool_withdraw(Ticket *ticket);

/* Call this now and then while requests wait, to start what could not be. */
extern void pool_dispatch(void);

/* Is there no executor, and no way to start one at present? */
extern bool pool_is_unavailable(void);

/*
 * Returns the first executor after the given one, or NULL for the start, that
 * has been given a request of this worker's.  It sets *request to the claim's.
 */
extern Executor *pool_next_assigned(Executor *after, void **request);

/*
 * Frees the executor and its ticket.  If it ran a user's code, it will serve
 * only that request's role.
 */
extern void pool_release(Executor *executor, bool ran_user_code);

/* The same for an executor that has not answered, and is told to exit. */
extern void pool_terminate(Executor *executor);

extern bool pool_has_exited(const Executor *executor);
extern Latch *pool_latch_of_executor(const Executor *executor);

/*
 * The rest are for executors.  The first takes the argument of the process,
 * and returns NULL if the pool has given up waiting for it.
 */
extern Executor *pool_attach_executor(Datum argument);
extern void pool_announce_ready(Executor *executor);
extern Latch *pool_latch_of_worker(const Executor *executor);

/* Dismisses the executor, unless it has just been given a request. */
extern void pool_retire(Executor *executor);
extern bool pool_is_dismissed(const Executor *executor);

#endif
