/*
 * The requests that wait for an executor or have one, and whose turn is next.
 *
 * Each role has a lane for each workload.  A lane is served in order, and the
 * lanes take turns.
 *
 * Turns are not enough, since a request may keep its executor for long.  So a
 * lane may take another executor only while it has few compared with those
 * that are free.  The last free ones therefore go only to lanes that have
 * none.  Places in the queue are shared out in the same way.
 */
#include "postgres.h"

#include "core/util/shared.h"
#include "http/executor/tickets.h"
#include "http/feature.h"

#define TICKET_COUNT 4096

/*
 * Once a lane has half its share, more waiters for one lock stay here, and
 * leave the rest to other locks'.  The second keeps a place in the lock's
 * queue while the first has its turn.
 */
#define WAITERS_PER_LOCK 2

#define UNLIMITED (-1)

/* How many executors may be taken for each other one that is free. */
typedef struct Share
{
	double of_lane;
	double of_all_lanes; /* of that workload */
	double for_newcomer; /* the same, when the lane that asks has none */
} Share;

/* With nothing else running, a lane gets four fifths of them, or a third. */
static const Share shares[WORKLOAD_COUNT] = {
	[WORKLOAD_SHORT] = {4, 8, UNLIMITED},
	[WORKLOAD_LONG] = {0.5, 1, 4},
	[WORKLOAD_LOCKED] = {0.5, 1, 4},
};

typedef struct Lane
{
	dlist_node node;
	Oid role;
	Workload workload;
	dlist_head waiting;
	int waiting_count;
	int running_count;
} Lane;

typedef struct RequestQueue
{
	dlist_head lanes; /* those with tickets, in the order of their turns */
	dlist_head running[WORKLOAD_COUNT];
	int running_counts[WORKLOAD_COUNT];
	int running_count;
	int waiting_count;

	dlist_head unused_lanes;
	dlist_head unused_tickets;
	Lane all_lanes[TICKET_COUNT];
	Ticket all_tickets[TICKET_COUNT];
} RequestQueue;

static RequestQueue *queue;

static void
initialize(void)
{
	dlist_init(&queue->lanes);
	dlist_init(&queue->unused_lanes);
	dlist_init(&queue->unused_tickets);
	for (int i = 0; i < WORKLOAD_COUNT; i++)
		dlist_init(&queue->running[i]);
	for (int i = 0; i < TICKET_COUNT; i++)
	{
		dlist_push_tail(&queue->unused_lanes, &queue->all_lanes[i].node);
		dlist_push_tail(&queue->unused_tickets, &queue->all_tickets[i].node);
	}
}

void
tickets_init(void)
{
	shared_request("dynamo request queue", sizeof(RequestQueue), &queue,
				   initialize);
}

static Lane *
find_lane(TicketClaim claim)
{
	dlist_iter each;

	dlist_foreach(each, &queue->lanes)
	{
		Lane *lane = dlist_container(Lane, node, each.cur);

		if (lane->role == claim.role && lane->workload == claim.workload)
			return lane;
	}
	return NULL;
}

static Lane *
add_lane(TicketClaim claim)
{
	Lane *lane = dlist_container(Lane, node,
								 dlist_pop_head_node(&queue->unused_lanes));

	*lane = (Lane){.role = claim.role, .workload = claim.workload};
	dlist_init(&lane->waiting);
	dlist_push_tail(&queue->lanes, &lane->node);
	return lane;
}

/*
 * A request that joined such a lane would probably time out, so it is better
 * refused at once.  A wait for a lock says nothing about the next request's.
 */
static bool
is_overloaded(Lane *lane, int64 now)
{
	return lane->workload != WORKLOAD_LOCKED && lane->waiting_count > 0 &&
		   now - dlist_head_element(Ticket, node, &lane->waiting)->since >
			   setting_http_queue_timeout / 2;
}

Ticket *
tickets_add(TicketClaim claim, int64 now)
{
	int unused = TICKET_COUNT - queue->waiting_count - queue->running_count;
	Lane *lane = find_lane(claim);
	Ticket *ticket;

	if (unused == 0 ||
		(lane && (lane->waiting_count >= unused || is_overloaded(lane, now))))
		return NULL;
	if (lane == NULL)
		lane = add_lane(claim);

	ticket = dlist_container(Ticket, node,
							 dlist_pop_head_node(&queue->unused_tickets));
	*ticket = (Ticket){claim, .lane = lane, .since = now};
	dlist_push_tail(&lane->waiting, &ticket->node);
	lane->waiting_count++;
	queue->waiting_count++;
	return ticket;
}

static void
count_waiting(Lane *lane, int change)
{
	lane->waiting_count += change;
	queue->waiting_count += change;
}

static void
count_running(Lane *lane, int change)
{
	lane->running_count += change;
	queue->running_counts[lane->workload] += change;
	queue->running_count += change;
}

void
tickets_remove(Ticket *ticket)
{
	Lane *lane = ticket->lane;

	if (ticket->is_running)
		count_running(lane, -1);
	else
		count_waiting(lane, -1);
	ticket->lane = NULL;
	dlist_delete(&ticket->node);
	dlist_push_head(&queue->unused_tickets, &ticket->node);

	if (lane->waiting_count + lane->running_count > 0)
		return;
	dlist_delete(&lane->node);
	dlist_push_head(&queue->unused_lanes, &lane->node);
}

void
tickets_remove_all_of(int worker)
{
	for (int i = 0; i < TICKET_COUNT; i++)
	{
		Ticket *ticket = &queue->all_tickets[i];

		if (ticket->lane != NULL && ticket->claim.worker == worker)
			tickets_remove(ticket);
	}
}

int
tickets_waiting_count(void)
{
	return queue->waiting_count;
}

/* others_free is how many would be left if the lane took one. */
static bool
has_room(const Lane *lane, double others_free)
{
	Share share = shares[lane->workload];
	double of_workload = lane->running_count > 0 ? share.of_all_lanes :
												   share.for_newcomer;

	return others_free >= 0 &&
		   lane->running_count <= share.of_lane * others_free &&
		   (of_workload == UNLIMITED ||
			queue->running_counts[lane->workload] <=
				of_workload * others_free);
}

static bool
lock_has_enough_waiters(uint32 lock)
{
	int waiters = 0;
	dlist_iter each;

	dlist_foreach(each, &queue->running[WORKLOAD_LOCKED])
		waiters +=
			dlist_container(Ticket, node, each.cur)->claim.awaited_lock ==
			lock;
	return waiters >= WAITERS_PER_LOCK;
}

static Ticket *
first_that_may_run(Lane *lane, int others_free)
{
	uint32 crowded_lock = 0;
	bool has_plenty = has_room(lane, others_free / 2.0);
	dlist_iter each;

	if (!has_room(lane, others_free))
		return NULL;
	dlist_foreach(each, &lane->waiting)
	{
		Ticket *ticket = dlist_container(Ticket, node, each.cur);
		uint32 lock = ticket->claim.awaited_lock;

		if (lock == 0 || has_plenty ||
			(lock != crowded_lock && !lock_has_enough_waiters(lock)))
			return ticket;
		crowded_lock = lock;
	}
	return NULL;
}

static void
note_running(Ticket *ticket)
{
	Lane *lane = ticket->lane;

	ticket->is_running = true;
	dlist_delete(&ticket->node);
	dlist_push_tail(&queue->running[lane->workload], &ticket->node);
	count_waiting(lane, -1);
	count_running(lane, 1);
	dlist_move_tail(&queue->lanes, &lane->node);
}

static bool
start_one(int capacity, bool (*start)(Ticket *ticket))
{
	int others_free = capacity - queue->running_count - 1;
	dlist_iter each;

	dlist_foreach(each, &queue->lanes)
	{
		Lane *lane = dlist_container(Lane, node, each.cur);
		Ticket *ticket = first_that_may_run(lane, others_free);

		if (ticket != NULL && start(ticket))
		{
			note_running(ticket);
			return true;
		}
	}
	return false;
}

void
tickets_offer(int capacity, bool (*start)(Ticket *ticket))
{
	while (queue->waiting_count > 0 && start_one(capacity, start))
		continue;
}
