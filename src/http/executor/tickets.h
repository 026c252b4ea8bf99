/*
 * The requests that wait for an executor or have one, and whose turn is next.
 *
 * This is in shared memory.  Only pool.c calls it, under the pool's lock.
 */
#ifndef DYNAMO_HTTP_EXECUTOR_TICKETS_H
#define DYNAMO_HTTP_EXECUTOR_TICKETS_H

#include "lib/ilist.h"

#include "core/request/fast_path.h"

/* What a request asks of the pool. */
typedef struct TicketClaim
{
	Oid role;
	Workload workload;
	uint32 awaited_lock; /* 0 if there is none, or it is not known */
	int worker;			 /* the number of the HTTP worker that has it */
	void *request;		 /* in that worker's own memory */
} TicketClaim;

/* A request's place.  Its body stays in the HTTP worker. */
typedef struct Ticket
{
	TicketClaim claim;

	/* Only tickets.c changes these. */
	dlist_node node;
	struct Lane *lane; /* NULL if the ticket is unused */
	int64 since;
	bool is_running;
} Ticket;

extern void tickets_init(void);

/* Returns NULL if the queue has no room for this claim. */
extern Ticket *tickets_add(TicketClaim claim, int64 now);

/* Gives a ticket back, be it waiting or running. */
extern void tickets_remove(Ticket *ticket);
extern void tickets_remove_all_of(int worker);

extern int tickets_waiting_count(void);

/*
 * Offers start() the tickets that may run, in turn, given how many executors
 * there can be.  A ticket is running once start() has returned true.
 */
extern void tickets_offer(int capacity, bool (*start)(Ticket *ticket));

#endif
