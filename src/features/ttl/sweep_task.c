/*
 * The duty that deletes expired items.
 *
 * Each round starts a pass over every table that has a time to live, and the
 * passes take turns, a batch and a transaction at a time.  A batch that fails
 * is tried again item by item, and the pass moves on from an item that fails
 * alone.  Later passes then start beyond such items until their retry is due.
 */
#include "postgres.h"

#include <time.h>

#include "utils/memutils.h"
#include "utils/timeout.h"

#include "core/task/demand.h"
#include "core/task/hold.h"
#include "core/task/session.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "features/ttl/expiry.h"
#include "features/ttl/retry.h"
#include "features/ttl/sweep.h"
#include "features/ttl/tasks.h"

#define BATCH_ITEMS 200
#define LOCK_TIMEOUT_SETTING "10ms"
#define TURN_TIMEOUT_MILLISECONDS 5000

/* How long the other duties wait for turns that are quick. */
#define SPELL_MILLISECONDS 20

/* How soon a wake-up looks again, while no table has a time to live. */
#define LOOK_AGAIN_MILLISECONDS 1000

/* Work that deletes nothing is repeated only after this multiple of it. */
#define WASTE_FACTOR 200

/* A pass rests after a failure, but not so long that its worker leaves. */
#define REST_FACTOR 4
#define MAX_REST_MILLISECONDS 4000

/* It lives in its own memory. */
typedef struct Pass
{
	MemoryContext memory;
	char *table;
	Oid relid; /* once it is known */
	int64 due;

	bool started;
	bool whole; /* it started from the oldest time that counts */
	SweepPlace place;
	double until;
	int alone; /* items still to be tried one by one */

	Trouble trouble; /* as on record when it started, without the message */
	bool troubled;
	char *error; /* of the first item that failed */
	int64 wasted;
} Pass;

/* One batch.  The pass moves on only once its transaction has ended. */
typedef struct Turn
{
	Pass *pass;
	SweepBatch batch;
	bool swept;
	Trouble trouble; /* to put on record */
} Turn;

static List *passes;			 /* whose turn is next comes first */
static int64 round_started;		 /* 0 before the first */
static double idle_milliseconds; /* of CPU, in this round */
static bool any_table;

static void
limit_waiting(void)
{
	config_set_nested("lock_timeout", LOCK_TIMEOUT_SETTING);
	enable_timeout_after(STATEMENT_TIMEOUT, TURN_TIMEOUT_MILLISECONDS);
}

static void
start_pass(Pass *pass)
{
	pass->trouble = trouble_read(pass->table);
	pass->troubled = pass->trouble.error != NULL;
	pass->trouble.error = NULL;

	pass->until = trouble_now();
	pass->whole = pass->trouble.kept_until == 0 ||
				  pass->trouble.retry_at <= pass->until;
	pass->place.time = pass->whole ? pass->until - EXPIRY_MAX_AGE_SECONDS :
									 pass->trouble.kept_until;
	pass->started = true;
}

static void
run_batch(void *context)
{
	Turn *turn = context;
	Pass *pass = turn->pass;
	ExpiryStatus status;
	Table *table;

	limit_waiting();
	if (!pass->started)
		start_pass(pass);
	table = expiry_open(pass->table);
	status = table ? expiry_status(table) : EXPIRY_DISABLED;
	if (status == EXPIRY_ENABLING || status == EXPIRY_DISABLING)
		demand_worker(WORKER_TTL_INDEXES);
	if (status != EXPIRY_ENABLED || !setting_ttl_sweep || table->migrating)
		return;

	/* A restored server may be wanted for the items that have since expired.
	 */
	hold_check();

	/* The place means nothing in a new table of the same name. */
	if (OidIsValid(pass->relid) && pass->relid != table->relid)
		return;
	pass->relid = table->relid;

	turn->batch = (SweepBatch){pass->place, pass->until,
							   pass->alone > 0 ? 1 : BATCH_ITEMS};
	sweep_batch(table, &turn->batch);
	turn->swept = true;
}

static void
write_record(void *context)
{
	const Turn *turn = context;

	limit_waiting();
	if (turn->trouble.error != NULL)
		trouble_write(turn->pass->table, &turn->trouble);
	else
		trouble_clear(turn->pass->table);
}

/* Leaves the times on record as they are. */
static void
record_error(Turn *turn, const char *error)
{
	turn->trouble = turn->pass->trouble;
	turn->trouble.error = error;
	(void) session_run(write_record, turn);
}

static void
record_end(Turn *turn)
{
	const Pass *pass = turn->pass;
	double from = pass->whole ? trouble_now() : pass->trouble.retry_at;

	turn->trouble = (Trouble){pass->error, pass->until,
							  from +
								  WASTE_FACTOR * (double) pass->wasted / 1000};
	if (pass->error != NULL || (pass->whole && pass->troubled))
		(void) session_run(write_record, turn);
}

static void
replace_value(MemoryContext memory, struct varlena **kept,
			  const struct varlena *value)
{
	if (*kept != NULL)
		pfree(*kept);
	*kept = value ? memcpy(MemoryContextAlloc(memory, VARSIZE(value)), value,
						   VARSIZE(value)) :
					NULL;
}

static void
move_on(Pass *pass, const SweepPlace *place)
{
	pass->place.time = place->time;
	replace_value(pass->memory, &pass->place.pk, place->pk);
	replace_value(pass->memory, &pass->place.sk, place->sk);
	pass->alone = Max(pass->alone - 1, 0);
}

/* Returns whether the pass goes on. */
static bool
fail_turn(Turn *turn, const ErrorData *error, int64 elapsed)
{
	Pass *pass = turn->pass;

	if (turn->batch.last.pk == NULL)
	{
		record_error(turn, error->message); /* no item is to blame */
		return false;
	}

	pass->wasted += elapsed;
	pass->due = monotonic_now() +
				Min(REST_FACTOR * elapsed, MAX_REST_MILLISECONDS);
	if (turn->batch.found > 1)
	{
		pass->alone = turn->batch.found;
		return true;
	}
	if (pass->error == NULL)
	{
		pass->error = MemoryContextStrdup(pass->memory, error->message);
		record_error(turn, pass->error);
	}
	move_on(pass, &turn->batch.last);
	return true;
}

/* Returns whether the pass goes on. */
static bool
take_turn(Pass *pass)
{
	Turn turn = {pass};
	int64 start = monotonic_now();
	clock_t cpu = clock();
	const ErrorData *error = session_run(run_batch, &turn);

	if (turn.batch.found == 0)
		idle_milliseconds += 1000.0 * (double) (clock() - cpu) /
							 CLOCKS_PER_SEC;
	if (error != NULL)
		return fail_turn(&turn, error, monotonic_now() - start);

	if (turn.batch.more)
		move_on(pass, &turn.batch.last);
	else if (turn.swept)
		record_end(&turn);
	return turn.batch.more;
}

static void
enqueue(Pass *pass)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);

	passes = lappend(passes, pass);
	MemoryContextSwitchTo(outer);
}

static bool
is_among(const List *running, const char *table)
{
	const ListCell *cell;

	foreach(cell, running)
	{
		if (strcmp(((Pass *) lfirst(cell))->table, table) == 0)
			return true;
	}
	return false;
}

static void
list_tables(void *names)
{
	limit_waiting();
	*(List **) names = expiry_tables();
}

static void
start_round(void)
{
	const List *running = list_copy(passes);
	List *names = NIL;
	ListCell *cell;

	any_table = session_run(list_tables, &names) != NULL || names != NIL;
	idle_milliseconds = 0;
	round_started = monotonic_now();
	foreach(cell, names)
	{
		MemoryContext memory;
		Pass *pass;

		if (is_among(running, lfirst(cell)))
			continue;
		memory = AllocSetContextCreate(TopMemoryContext, "dynamo sweep",
									   ALLOCSET_SMALL_SIZES);
		pass = MemoryContextAlloc(memory, sizeof(Pass));
		*pass = (Pass){memory, MemoryContextStrdup(memory, lfirst(cell))};
		enqueue(pass);
	}
}

/* No pass gets two turns, so the index duty keeps up with the deletions. */
static void
take_turns(void)
{
	int64 end = monotonic_now() + SPELL_MILLISECONDS;

	for (int n = list_length(passes); n > 0 && monotonic_now() < end; n--)
	{
		Pass *pass = linitial(passes);

		passes = list_delete_first(passes);
		if (pass->due > monotonic_now() || take_turn(pass))
			enqueue(pass);
		else
			MemoryContextDelete(pass->memory);
	}
}

static int64
round_due(void)
{
	int64 pause = any_table ?
					  setting_ttl_interval :
					  Min(setting_ttl_interval, LOOK_AGAIN_MILLISECONDS);

	if (round_started == 0)
		return 0;
	return round_started +
		   Max(pause, (int64) (WASTE_FACTOR * idle_milliseconds));
}

int64
ttl_sweep_duty(void)
{
	const ListCell *cell;
	int64 next;

	if (monotonic_now() >= round_due())
	{
		start_round();
		if (!any_table && passes == NIL)
			return NEVER;
	}
	take_turns();

	next = round_due();
	foreach(cell, passes)
		next = Min(next, ((Pass *) lfirst(cell))->due);
	return next;
}
