/* What streams need besides the worker: starting it, reopening, trimming. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/task/demand.h"
#include "core/task/lasting_error.h"
#include "core/task/session.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/settings.h"
#include "core/util/statement.h"
#include "features/stream/control.h"
#include "features/stream/log.h"
#include "features/stream/reopen.h"
#include "features/stream/slot.h"
#include "features/stream/upkeep.h"
#include "features/subscription/subscription.h"

#define PACE_MILLISECONDS 250
#define RETRY_MILLISECONDS 500
#define AFTER_ERROR_MILLISECONDS 60000
#define TRIM_MAX_MILLISECONDS 600000

/* Readers and writers queue behind a lock that we wait for. */
#define LOCK_TIMEOUT "50"

typedef struct Round
{
	int64 pause; /* until the next one */
	bool any_streams;
	List *unstreamed; /* the names of tables that lack their stream */
	const char *table_name;
	bool more;
} Round;

static void
come_back_in(Round *round, int64 milliseconds)
{
	round->pause = Min(round->pause, milliseconds);
}

static bool
attempt(void (*work)(void *round), Round *round)
{
	ErrorData *error = session_run(work, round);

	if (error == NULL)
		return true;
	if (error_is_contention(error))
		come_back_in(round, RETRY_MILLISECONDS);
	else
	{
		lasting_error_log("streams", error);
		come_back_in(round, AFTER_ERROR_MILLISECONDS);
	}
	return false;
}

static void
limit_lock_waits(void)
{
	config_set_local("lock_timeout", LOCK_TIMEOUT);
}

static void
take_stock(void *context)
{
	Round *round = context;
	List *streams = streams_all();
	bool running = false;
	ListCell *cell;

	if (!extension_is_installed())
		return;
	round->any_streams = streams != NIL;
	round->unstreamed = control_streamed_tables();
	foreach(cell, streams)
	{
		const Stream *stream = lfirst(cell);
		ListCell *name;

		running |= !stream_is_over(stream);
		foreach(name, round->unstreamed)
		{
			if (stream->state == STREAM_OPEN &&
				strcmp(lfirst(name), stream->table_name) == 0)
				round->unstreamed = foreach_delete_current(round->unstreamed,
														   name);
		}
	}
	if (running || slot_is_idle(MyDatabaseId))
		demand_worker(WORKER_STREAM);

	/* After a restart or COMMIT PREPARED, nothing else may wake them. */
	if (streams != NIL && subscriptions_pending() != NIL)
		demand_worker(WORKER_SUBSCRIPTIONS);
}

static void
reopen(void *context)
{
	Round *round = context;

	limit_lock_waits();
	if (!reopen_stream(round->table_name))
		come_back_in(round, RETRY_MILLISECONDS);
}

static void
trim_segment(void *context)
{
	limit_lock_waits();
	((Round *) context)->more = log_trim();
}

/* A table's readers are forgotten once it and its streams are gone. */
static void
forget_old_streams(void *unused)
{
	Arguments arguments = {0};

	limit_lock_waits();
	argument_add(&arguments, INT4OID, Int32GetDatum(setting_stream_retention));
	statement_run_internal(
		"WITH gone AS (DELETE FROM dynamo_internal.streams WHERE trimmed >= "
		"last AND ended_at < now() - $1 * interval '1 second' RETURNING *) "
		"DELETE FROM dynamo_internal.stream_readers r USING gone "
		"WHERE r.table_id = gone.table_id AND gone.relid = 0 AND NOT EXISTS "
		"(SELECT FROM dynamo_internal.streams s WHERE s.table_id = r.table_id "
		"AND s.id NOT IN (SELECT id FROM gone))",
		&arguments, NULL, NULL);
}

int64
stream_upkeep_duty(void)
{
	static int64 earliest;
	Round round = {.pause = NEVER};
	ListCell *cell;

	/* Most wake-ups are for the worker's other duties. */
	if (monotonic_now() < earliest)
		return earliest;
	earliest = monotonic_now() + PACE_MILLISECONDS;

	(void) attempt(take_stock, &round);
	foreach(cell, round.unstreamed)
	{
		round.table_name = lfirst(cell);
		(void) attempt(reopen, &round);
	}
	if (round.any_streams)
	{
		while (attempt(trim_segment, &round) && round.more)
			continue;
		(void) attempt(forget_old_streams, &round);
		come_back_in(&round,
					 Min(log_segment_milliseconds(), TRIM_MAX_MILLISECONDS));
	}
	return round.pause == NEVER ? NEVER : monotonic_now() + round.pause;
}

static void
drop_abandoned_slot(void *unused)
{
	if (slot_is_idle(MyDatabaseId) && slot_try_lock() &&
		!extension_is_installed())
		slot_drop();
}

void
stream_clean_up(void)
{
	Round round = {0};

	(void) attempt(drop_abandoned_slot, &round);
}
