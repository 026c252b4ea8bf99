/*
 * An HTTP worker's side of running a request in an executor.
 *
 * Once an executor has the whole request, it may commit it.  So from then on
 * the request runs again only if the executor says that it has rolled back.
 */
#include "postgres.h"

#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "http/executor/handover.h"
#include "http/executor/message.h"
#include "http/executor/pool.h"
#include "http/feature.h"
#include "http/stalls.h"

#define SWEEP_MILLISECONDS 10

/* An executor has this long to notice that its request has timed out. */
#define GRACE_MILLISECONDS 5000

typedef enum HandoverStage
{
	HANDOVER_QUEUED,
	HANDOVER_SENDING,
	HANDOVER_RECEIVING
} HandoverStage;

typedef struct Handover
{
	dlist_node node; /* in the list of the queued */
	Exchange *exchange;
	HandoverStage stage;
	Ticket *ticket;
	ChannelMessage message;
	int64 began; /* when it got its executor */
	int64 answer_by;
} Handover;

static dlist_head queued = DLIST_STATIC_INIT(queued);
static int handover_count;
static int64 next_sweep;

/* Those should not wait for a sweep to learn that there is no executor. */
static bool has_new_requests;

bool
handover_is_possible(const Exchange *exchange)
{
	return exchange->is_admitted &&
		   (exchange->met_user_code || !pool_is_unavailable());
}

bool
handover_submit(Exchange *exchange)
{
	Handover *handover = MemoryContextAllocZero(exchange->memory,
												sizeof(Handover));
	bool is_locked = exchange->workload == WORKLOAD_LOCKED;

	handover->exchange = exchange;
	handover->ticket = pool_enqueue(
		(TicketClaim){exchange->principals.role, exchange->workload,
					  is_locked ? exchange->awaited_lock : 0,
					  .request = handover});
	if (handover->ticket == NULL)
	{
		exchange_give_up(exchange);
		return false;
	}
	dlist_push_tail(&queued, &handover->node);
	handover_count++;
	has_new_requests = true;
	return true;
}

/*
 * A request that waits for a lock in another workload's share could take all
 * of that share.  So it soon comes back, to be queued as locked.  It stays if
 * that would repeat much writing, or repeat any for a second time.
 */
static void
plan_lock_wait(Exchange *exchange, int64 now)
{
	bool has_met_lock = exchange->lockouts > 0;

	exchange->lock_patience = has_met_lock ?
								  (int) Max(1, exchange->deadline - now) :
								  setting_http_lock_timeout;
	exchange->may_requeue = !has_met_lock && !exchange->has_written &&
							!exchange_is_large(exchange);
}

static void
begin_sending(Handover *handover, int64 now)
{
	dlist_delete(&handover->node);
	plan_lock_wait(handover->exchange, now);
	handover->began = now;
	handover->answer_by = now + setting_http_request_timeout +
						  GRACE_MILLISECONDS;
	handover->message = message_pack_request(handover->exchange);
	handover->stage = HANDOVER_SENDING;
}

/* Returns true once the reply has arrived. */
static bool
move_pieces(Handover *handover, Executor *executor)
{
	Channel *channel = pool_channel(executor);
	Latch *peer = pool_latch_of_executor(executor);

	if (handover->stage == HANDOVER_RECEIVING)
		return channel_receive(channel, DIRECTION_REPLY, &handover->message,
							   peer);
	if (channel_send(channel, DIRECTION_REQUEST, &handover->message, peer))
	{
		handover->message = (ChannelMessage){0};
		handover->stage = HANDOVER_RECEIVING;
	}
	return false;
}

static bool
may_have_run(const Handover *handover, const Executor *executor)
{
	return handover->stage == HANDOVER_RECEIVING &&
		   !channel_holds(pool_channel(executor), DIRECTION_REQUEST);
}

/* Returns true if the executor has been released. */
static bool
advance(Handover *handover, Executor *executor, int64 now)
{
	Exchange *exchange = handover->exchange;

	/* This comes first, because the executor may reply and then exit. */
	bool has_exited = pool_has_exited(executor);

	if (handover->stage == HANDOVER_QUEUED)
		begin_sending(handover, now);
	if (move_pieces(handover, executor))
	{
		message_unpack_reply(&handover->message, exchange);
		pool_release(executor, exchange->met_user_code);
		if (exchange->stalls != NULL && exchange->lockouts == 0)
			stalls_note_run(exchange->stalls, now - handover->began);
	}
	else if (has_exited)
	{
		if (may_have_run(handover, executor))
			exchange_refuse(exchange, EXC_INTERNAL,
							"The process that ran the request was ended");
		pool_release(executor, false);
	}
	else if (now > handover->answer_by)
	{
		exchange_refuse(exchange, EXC_INTERNAL, "The request timed out");
		pool_terminate(executor);
	}
	else
		return false;
	return true;
}

static void
finish(Handover *handover, void (*give_back)(Exchange *))
{
	Exchange *exchange = handover->exchange;

	handover_count--;
	pfree(handover);
	give_back(exchange);
}

/* Each of these two returns true if it has given back an exchange. */
static bool
advance_assigned(int64 now, void (*give_back)(Exchange *))
{
	Executor *executor = NULL;
	bool any = false;
	void *request;

	while ((executor = pool_next_assigned(executor, &request)) != NULL)
	{
		Handover *handover = request;
		MemoryContext outer = MemoryContextSwitchTo(
			handover->exchange->memory);
		bool is_over = advance(handover, executor, now);

		MemoryContextSwitchTo(outer);
		if (is_over)
			finish(handover, give_back);
		any |= is_over;
	}
	return any;
}

static bool
sweep_queued(int64 now, void (*give_back)(Exchange *))
{
	List *withdrawn = NIL;
	dlist_mutable_iter each;
	ListCell *cell;

	next_sweep = now + SWEEP_MILLISECONDS;
	pool_dispatch();
	dlist_foreach_modify(each, &queued)
	{
		Handover *handover = dlist_container(Handover, node, each.cur);

		if ((handover->exchange->deadline > now &&
			 handover_is_possible(handover->exchange)) ||
			!pool_withdraw(handover->ticket))
			continue;
		dlist_delete(&handover->node);
		withdrawn = lappend(withdrawn, handover);
	}
	if (withdrawn == NIL)
		return false;

	/* This comes afterwards, since an exchange may be queued again. */
	foreach(cell, withdrawn)
		finish(lfirst(cell), give_back);
	list_free(withdrawn);
	return true;
}

int64
handover_advance(int64 now, void (*give_back)(Exchange *))
{
	bool any = false;

	if (handover_count == 0)
		return NEVER;
	if (!dlist_is_empty(&queued) &&
		(now >= next_sweep || (has_new_requests && pool_is_unavailable())))
		any = sweep_queued(now, give_back);
	has_new_requests = false;
	any |= advance_assigned(now, give_back);
	if (any)
		return now;
	return dlist_is_empty(&queued) ? now + GRACE_MILLISECONDS / 10 :
									 next_sweep;
}
