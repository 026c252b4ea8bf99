/*
 * Requests that wait, for a lock or a flush, while the worker serves others.
 *
 * A request that meets a lock is rolled back and tried again.  Each failed
 * retry costs the worker its lock_timeout, so retries are spaced out, however
 * many requests are stuck.
 */
#include "postgres.h"

#include "core/durability/durability.h"
#include "core/util/backoff.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "http/execute.h"
#include "http/feature.h"
#include "http/health.h"
#include "http/parking.h"

#define PAUSE_AFTER_FAILED_RETRY_MS 20
#define RETRY_BACKOFF ((Backoff){1, 128})

static dlist_head locked_out = DLIST_STATIC_INIT(locked_out);
static dlist_head unflushed = DLIST_STATIC_INIT(unflushed);
static int64 next_retry;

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
park(Exchange *exchange)
{
	dlist_push_tail(exchange->status != 0 ? &unflushed : &locked_out,
					&exchange->node);
}

/*
 * Runs the request once.  Returns true if the reply is ready; otherwise the
 * exchange must be parked.
 */
static bool
attempt(Exchange *exchange)
{
	int64 now;

	execute_request(exchange);
	if (is_ready(exchange))
		return true;

	now = monotonic_now();
	if (exchange->status != 0)
	{
		exchange->deadline = now + flush_timeout(exchange);
		durability_request(exchange->needed);
		return false;
	}

	if (exchange->attempts == 0)
		exchange->deadline = now + setting_http_lock_timeout;
	else
		next_retry = now + PAUSE_AFTER_FAILED_RETRY_MS;
	exchange->due = now + backoff_pause(RETRY_BACKOFF, exchange->attempts);
	exchange->attempts++;
	return false;
}

bool
parking_submit(Exchange *exchange)
{
	exchange->must_park = !attempt(exchange);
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
	bool waits = exchange->must_park && !is_ready(exchange);

	exchange->must_park = false;
	if (waits)
	{
		park(exchange);
		MHD_suspend_connection(exchange->connection);
	}
	return waits;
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

/*
 * Of the requests that are due, retries the one with the fewest attempts.
 * Returns when the worker must next run its loop.
 */
static int64
retry_locked_out(int64 now)
{
	Exchange *retry = NULL;
	int64 next = NEVER;
	dlist_mutable_iter each;

	dlist_foreach_modify(each, &locked_out)
	{
		Exchange *exchange = exchange_at(each.cur);
		int64 due = Max(exchange->due, next_retry);

		if (exchange->deadline <= now)
		{
			exchange_give_up(exchange);
			release(exchange);
			next = now;
		}
		else if (due > now)
			next = Min(next, Min(due, exchange->deadline));
		else if (retry == NULL || exchange->attempts < retry->attempts)
			retry = exchange;
	}
	if (retry == NULL)
		return next;

	dlist_delete(&retry->node);
	if (attempt(retry))
		MHD_resume_connection(retry->connection);
	else
		park(retry);
	return now;
}

long
parking_advance(void)
{
	int64 now = monotonic_now();
	int64 for_flush = release_flushed(now);
	int64 for_lock = retry_locked_out(now);
	int64 next = Min(for_flush, for_lock);

	return next == NEVER ? -1 : next - now;
}
