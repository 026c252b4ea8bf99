/*
 * How far this server, as a standby, may be behind its primary.
 *
 * Each replication message says where the primary's WAL ended when the message
 * was sent.  Once replay gets there, the standby is current as of that moment.
 * Silence proves nothing, so a primary with standbys writes heartbeat records.
 *
 * Moments are on the standby's clock.  A message arrived after the previous
 * poll of the WAL receiver, but may have been long in transit.  The primary's
 * timestamps reveal that: a message is no newer than the one before, plus the
 * time between their sending.  So the two clocks need to agree only in their
 * rate, and only roughly.
 */
#include "postgres.h"

#include <math.h>

#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "nodes/pg_list.h"
#include "port/atomics.h"
#include "replication/walreceiver.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/spin.h"

#include "core/durability/durability.h"
#include "core/durability/lag.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "core/util/shared.h"

#define HEARTBEATS_PER_LIMIT 8
#define HEARTBEAT_MIN_MS 20
#define HEARTBEAT_MAX_MS 1000
#define POLLS_PER_HEARTBEAT 4

/* How much faster than the primary's our clock may run. */
#define CLOCK_RATE_MARGIN 1.01

#define UNKNOWN 0

/* What the WAL receiver had last heard, when the flusher polled it. */
typedef struct ReceiverPoll
{
	int64 moment;
	pid_t receiver;
	XLogRecPtr end;
	TimestampTz sent; /* on the primary's clock */
} ReceiverPoll;

/* The primary's WAL went no further than end at this moment. */
typedef struct Milestone
{
	int64 moment;
	XLogRecPtr end;
} Milestone;

static pg_atomic_uint64 *current_as_of;

/* Only the flusher uses these. */
static ReceiverPoll previous;
static ReceiverPoll last_message; /* its moment is from latest_sending() */
static List *unreplayed;

static void
initialize(void)
{
	pg_atomic_init_u64(current_as_of, UNKNOWN);
}

void
lag_init(void)
{
	shared_request("dynamo lag", sizeof(pg_atomic_uint64), &current_as_of,
				   initialize);
}

static long
heartbeat_interval(void)
{
	long interval = setting_http_max_standby_lag / HEARTBEATS_PER_LIMIT;

	return Max(HEARTBEAT_MIN_MS, Min(interval, HEARTBEAT_MAX_MS));
}

static long
poll_interval(void)
{
	return heartbeat_interval() / POLLS_PER_HEARTBEAT;
}

static bool
feeds_standby(WalSnd *sender)
{
	const PGPROC *process;
	WalSndState state;
	pid_t pid;

	SpinLockAcquire(&sender->mutex);
	pid = sender->pid;
	state = sender->state;
	SpinLockRelease(&sender->mutex);
	if (pid == 0 ||
		(state != WALSNDSTATE_CATCHUP && state != WALSNDSTATE_STREAMING))
		return false;

	/* Only a logical sender is connected to a database. */
	process = BackendPidGetProc(pid);
	return process != NULL && !OidIsValid(process->databaseId);
}

static bool
has_standbys(void)
{
	for (int i = 0; i < max_wal_senders; i++)
	{
		if (feeds_standby(&WalSndCtl->walsnds[i]))
			return true;
	}
	return false;
}

static ReceiverPoll
poll_receiver(int64 now)
{
	ReceiverPoll polled = {now};

	SpinLockAcquire(&WalRcv->mutex);
	polled.receiver = WalRcv->pid;
	polled.end = WalRcv->latestWalEnd;
	polled.sent = WalRcv->latestWalEndTime;
	SpinLockRelease(&WalRcv->mutex);
	return polled;
}

/* Returns the latest time, on our clock, at which the message was sent. */
static int64
latest_sending(ReceiverPoll message)
{
	double between = (double) (message.sent - last_message.sent) / 1000;

	/* If the primary's clock was set back, we start afresh. */
	if (last_message.moment == UNKNOWN || between < 0)
		return message.moment;
	return Min(message.moment, last_message.moment +
								   (int64) ceil(between * CLOCK_RATE_MARGIN));
}

static void
add_milestone(ReceiverPoll message)
{
	Milestone *milestone = palloc(sizeof(Milestone));

	message.moment = latest_sending(message);
	last_message = message;
	milestone->moment = Min(previous.moment, message.moment - poll_interval());
	milestone->end = message.end;
	unreplayed = lappend(unreplayed, milestone);
}

/*
 * Advances current_as_of past the milestones that have been replayed, and
 * drops those that are too old to bring the standby within the lag limit.
 */
static void
pass_milestones(int64 now)
{
	XLogRecPtr replayed = GetXLogReplayRecPtr(NULL);

	while (unreplayed != NIL)
	{
		Milestone *first = linitial(unreplayed);

		if (first->end <= replayed)
			pg_atomic_write_u64(current_as_of, first->moment);
		else if (now - first->moment <= setting_http_max_standby_lag)
			break;
		unreplayed = list_delete_first(unreplayed);
		pfree(first);
	}
}

static void
follow_primary(int64 now)
{
	ReceiverPoll polled = poll_receiver(now);

	/*
	 * A new WAL receiver sets its timestamp before it hears anything, and may
	 * follow another primary.
	 */
	if (polled.receiver != previous.receiver || previous.moment == UNKNOWN)
		last_message.moment = UNKNOWN;
	else if (polled.receiver != 0 && polled.end > previous.end)
		add_milestone(polled);
	previous = polled;
	pass_milestones(now);
}

long
lag_update(void)
{
	static int64 last;
	bool on_standby = RecoveryInProgress();
	long interval = on_standby ? poll_interval() : heartbeat_interval();
	int64 now = monotonic_now();

	if (setting_http_max_standby_lag == 0)
		return -1;
	if (now - last < interval)
		return last + interval - now;

	last = now;
	if (on_standby)
		follow_primary(now);
	else if (has_standbys())
		XLogFlush(durability_extend_wal());
	return interval;
}

const char *
lag_excess(void)
{
	int64 moment = (int64) pg_atomic_read_u64(current_as_of);
	int64 lag = monotonic_now() - moment;

	if (setting_http_max_standby_lag == 0)
		return NULL;
	if (moment == UNKNOWN)
		return "This standby has yet to catch up with its primary";
	if (lag <= setting_http_max_standby_lag)
		return NULL;
	return psprintf("This standby may be %lld ms behind its primary, and "
					"dynamo.http_max_standby_lag is %d ms",
					(long long) lag, setting_http_max_standby_lag);
}
