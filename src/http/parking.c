/*
 * Requests that wait while the worker serves others: for an executor, for a
 * flush, for background work, or for their next attempt.
 *
 * A request that meets a lock goes to an executor, and waits in the lock's
 * queue.  It pauses here only if that fails too, as in a deadlock, or if the
 * worker itself must try again: for a health check, or for want of executors.
 * Each such attempt that fails costs the worker its lock_timeout, so they are
 * spaced out, however many requests are stuck.
 */
#include "postgres.h"

#include "core/durability/durability.h"
#include "core/util/backoff.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "features/audit/limit.h"
#include "http/attempt.h"
#include "http/executor/handover.h"
#include "http/feature.h"
#include "http/health.h"
#include "http/parking.h"

#define PAUSE_AFTER_FAILED_RETRY_MS 20
#define RETRY_BACKOFF ((Backoff){1, 128})

/*
 * A backlog that has room may not have it for every writer that is waiting, so
 * only a few go at each poll.
 */
#define POLL_MILLISECONDS 1
#define WRITERS_PER_POLL 2

static dlist_head awaiting_work = DLIST_STATIC_INIT(awaiting_work);
static dlist_head paused = DLIST_STATIC_INIT(paused);
static dlist_head unflushed = DLIST_STATIC_INIT(unflushed);
static int64 next_retry;
static int64 next_poll;

static Exchange *
exchange_at(dlist_node *node)
{
	return dlist_container(Exchange, node, node);
}

static int
flush_timeout(const Exchange *exchange)
{
	return exchange->probe == PROBE_NONE ?
			   setting_http_request_timeout :
			   Min(setting_http_request_timeout, HEALTH_TIMEOUT_MS);
}

static bool
is_ready(const Exchange *exchange)
{
	return exchange->status != 0 && exchange->needed <= durability_reached();
}

static void
plan_after_lock(Exchange *exchange, int64 now)
{
	if (exchange->lockouts == 0)
		exchange->deadline = now - exchange->lock_wait +
							 setting_http_lock_timeout;
	if (exchange->lockouts > 0 || !exchange->is_admitted)
		exchange->due = now + backoff_pause(RETRY_BACKOFF, exchange->lockouts);
	exchange->lockouts++;
	exchange->met_lock = false;
	exchange->workload = WORKLOAD_LOCKED;
}

static void
plan_pause(Exchange *exchange)
{
	Pause *pause = &exchange->context.pause;

	if (pause->kind == PAUSE_READ)
	{
		exchange->context.has_paused_to_read = true;
		return;
	}
	exchange->context.held_back_since = pause->held_back_since;
	pause->deadline = pause->held_back_since + setting_http_lock_timeout;
}

/* Call this after each attempt that did not leave the reply ready. */
static void
plan_wait(Exchange *exchange)
{
	int64 now = monotonic_now();

	if (exchange->status != 0)
	{
		exchange->deadline = now + flush_timeout(exchange);
		durability_request(exchange->needed);
	}
	else if (exchange->context.pause.kind != PAUSE_NONE)
		plan_pause(exchange);
	else if (exchange->met_lock)
		plan_after_lock(exchange, now);
	else if (exchange->deadline == 0)
		exchange->deadline = now + setting_http_queue_timeout;
}

/* Returns false if the exchange need not wait, because its reply is ready. */
static bool
park(Exchange *exchange)
{
	if (exchange->status == 0 && exchange->context.pause.kind != PAUSE_NONE)
	{
		dlist_push_tail(&awaiting_work, &exchange->node);
		return true;
	}
	if (exchange->status == 0 && handover_is_possible(exchange))
	{
		int64 now = monotonic_now();

		if (exchange->due <= now && exchange->deadline > now)
			return handover_submit(exchange);
	}
	if (is_ready(exchange))
		return false;
	dlist_push_tail(exchange->status != 0 ? &unflushed : &paused,
					&exchange->node);
	return true;
}

bool
parking_submit(Exchange *exchange)
{
	exchange_end_body(exchange);
	attempt_fast_path(exchange);
	exchange->must_park = !is_ready(exchange);
	if (exchange->must_park)
		plan_wait(exchange);
	return !exchange->must_park;
}

/*
 * A connection must not be suspended in the handler call that brought the
 * request's last byte.  libmicrohttpd would resume by reading, and so drop a
 * client that has only stopped sending.
 */
bool
parking_suspend(Exchange *exchange)
{
	bool waits = exchange->must_park && park(exchange);

	exchange->must_park = false;
	if (waits)
		MHD_suspend_connection(exchange->connection);
	return waits;
}

/* Sends on an exchange that is suspended, and in no list. */
static void
proceed(Exchange *exchange)
{
	if (!is_ready(exchange))
		plan_wait(exchange);
	if (!park(exchange))
		MHD_resume_connection(exchange->connection);
}

static void
release(Exchange *exchange)
{
	dlist_delete(&exchange->node);
	MHD_resume_connection(exchange->connection);
}

/*
 * Releases the replies whose flush has finished or timed out.  Returns when
 * the worker must next run its loop.  After a release that is at once, because
 * resuming does not wake libmicrohttpd's descriptor.
 */
static int64
release_flushed(int64 now)
{
	XLogRecPtr reached = durability_reached();
	int64 next = NEVER;
	dlist_mutable_iter each;

	dlist_foreach_modify(each, &unflushed)
	{
		Exchange *exchange = exchange_at(each.cur);

		if (exchange->needed > reached && exchange->deadline > now)
		{
			next = Min(next, exchange->deadline);
			continue;
		}
		if (exchange->needed > reached)
		{
			exchange_refuse(exchange, EXC_INTERNAL,
							"Timed out waiting for the disk or the "
							"synchronous standbys");
			exchange->misdirected = true;
		}
		release(exchange);
		next = now;
	}
	return next;
}

static void
end_pause(Exchange *exchange)
{
	dlist_delete(&exchange->node);
	exchange->context.pause.kind = PAUSE_NONE;
	if (exchange->lockouts == 0)
		exchange->deadline = 0;
	proceed(exchange);
}

static void
refuse_held_back(Exchange *exchange)
{
	char message[128];

	snprintf(message, sizeof(message),
			 "Writes to the table are waiting for %s to catch up",
			 exchange->context.pause.awaited);
	exchange_refuse(exchange, EXC_THROTTLING, message);
	release(exchange);
}

/*
 * Sends on the requests whose pause is over, oldest first.  Returns when the
 * worker must next run its loop.
 */
static int64
poll_pauses(int64 now)
{
	int writers = 0;
	bool any = false;
	dlist_mutable_iter each;

	if (dlist_is_empty(&awaiting_work))
		return NEVER;
	if (now < next_poll)
		return next_poll;
	next_poll = now + POLL_MILLISECONDS;
	dlist_foreach_modify(each, &awaiting_work)
	{
		Exchange *exchange = exchange_at(each.cur);
		const Pause *pause = &exchange->context.pause;
		bool is_write = pause->kind == PAUSE_WRITE;

		if (is_write && pause->deadline <= now)
			refuse_held_back(exchange);
		else if (pause->deadline <= now ||
				 ((!is_write || writers < WRITERS_PER_POLL) &&
				  pause->is_over(pause)))
		{
			writers += is_write;
			end_pause(exchange);
		}
		else
			continue;
		any = true;
	}
	return any ? now : next_poll;
}

static void
retry(Exchange *exchange)
{
	dlist_delete(&exchange->node);
	if (!handover_is_possible(exchange))
	{
		if (exchange->is_admitted)
			attempt_without_executor(exchange);
		else
			attempt_fast_path(exchange);
		if (exchange->met_lock && exchange->lockouts > 0)
			next_retry = monotonic_now() + PAUSE_AFTER_FAILED_RETRY_MS;
	}
	proceed(exchange);
}

static int64
due_time(const Exchange *exchange)
{
	return exchange->lockouts == 0 || handover_is_possible(exchange) ?
			   exchange->due :
			   Max(exchange->due, next_retry);
}

/*
 * Of the requests that are due, retries the one that has met the fewest locks.
 * Returns when the worker must next run its loop.
 */
static int64
retry_paused(int64 now)
{
	Exchange *chosen = NULL;
	int64 next = NEVER;
	dlist_mutable_iter each;

	dlist_foreach_modify(each, &paused)
	{
		Exchange *exchange = exchange_at(each.cur);
		int64 due = due_time(exchange);

		if (exchange->deadline <= now)
		{
			exchange_give_up(exchange);
			release(exchange);
			next = now;
		}
		else if (due > now)
			next = Min(next, Min(due, exchange->deadline));
		else if (chosen == NULL || exchange->lockouts < chosen->lockouts)
			chosen = exchange;
	}
	if (chosen == NULL)
		return next;
	retry(chosen);
	return now;
}

long
parking_advance(void)
{
	int64 now = monotonic_now();
	int64 for_pauses = poll_pauses(now);
	int64 for_executors = handover_advance(now, proceed);
	int64 for_flush = release_flushed(now);
	int64 for_retry = retry_paused(now);
	int64 for_log = audit_limit_report(now);
	int64 next = Min(for_executors, Min(for_flush, for_retry));

	/* A request may have come back from an executor since the poll. */
	if (!dlist_is_empty(&awaiting_work))
		for_pauses = Min(for_pauses, next_poll);
	next = Min(next, Min(for_pauses, for_log));
	return next == NEVER ? -1 : Max(0, next - now);
}
