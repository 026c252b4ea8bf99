/*
 * The duties that keep global tables in step.
 *
 * One process does all of it, in turn.  So a fill and the reports around it
 * leave in order, and a replica's state needs no lock.
 */
#include "postgres.h"

#include "nodes/value.h"
#include "utils/memutils.h"

#include "core/task/demand.h"
#include "core/task/hold.h"
#include "core/task/lasting_error.h"
#include "core/task/session.h"
#include "core/util/background.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "features/region/clock.h"
#include "features/region/link.h"
#include "features/region/link_setup.h"
#include "features/region/replica.h"
#include "features/region/replica_batch.h"
#include "features/region/replicate.h"
#include "features/region/task.h"

#define RETRY_MILLISECONDS 100

/* Far below deadlock_timeout, so that it is never a user who gives way. */
#define LOCK_TIMEOUT_SETTING "20ms"

/* Then autovacuum makes way, before a change of definition gives up. */
#define DEADLOCK_TIMEOUT_SETTING "100ms"

/* A new slot waits for every transaction that has written. */
#define SLOT_LOCK_TIMEOUT "1s"

typedef struct Round
{
	List *links;
	List *tables;
	Watermark promise;
	bool more;
	bool held;
} Round;

typedef struct LinkFailure
{
	const Link *link;
	const ErrorData *error;
} LinkFailure;

/* These last from one interval to the next. */
static MemoryContext interval_memory;
static List *links;
static List *busy_tables;
static List *stuck_tables; /* of String; each try could hold up requests */
static Watermark promise;

static void
configure(void)
{
	replicate_is_applying = true;
	interval_memory = AllocSetContextCreate(TopMemoryContext, "dynamo regions",
											ALLOCSET_SMALL_SIZES);
	background_set("lock_timeout", LOCK_TIMEOUT_SETTING);
	background_set("deadlock_timeout", DEADLOCK_TIMEOUT_SETTING);
	background_set("jit", "off");

	/* The inbox is usually empty when it is analyzed. */
	background_set("enable_seqscan", "off");
	background_set("enable_bitmapscan", "off");
}

static bool
run_logged(void (*work)(void *context), void *context)
{
	const ErrorData *error = session_run(work, context);

	if (error != NULL && !error_is_contention(error))
		lasting_error_log("regions", error);
	return error == NULL;
}

static void
survey(void *context)
{
	Round *round = context;

	round->held = hold_is_on();
	round->links = links_list();
	round->tables = replica_names();
	round->promise = round->tables != NIL ? clock_watermark(promise) :
											(Watermark){0};
}

static void
clean_up(void *context)
{
	Round *round = context;

	links_remove_copied();
	links_drop_unused_slots();
	round->more = outbox_sweep();
	round->more |= replicas_clean_up();
}

static void
renew(void *link)
{
	link_renew(link);
}

static void
make_slot(void *link)
{
	config_set_local("lock_timeout", SLOT_LOCK_TIMEOUT);
	link_make_slot(link);
}

static void
note_link_failure(void *context)
{
	const LinkFailure *failure = context;

	link_note_error(failure->link,
					error_is_contention(failure->error) ?
						"the slot is waiting for a long transaction to end" :
						failure->error->message);
}

/* False if a link that may have lost messages still has its old epoch. */
static bool
mend_links(const List *all)
{
	const ListCell *cell;

	foreach(cell, all)
	{
		Link *link = lfirst(cell);
		LinkFailure failure = {link};

		if (!link->is_broken)
			continue;
		if (!run_logged(renew, link))
			return false;
		failure.error = session_run(make_slot, link);
		if (failure.error != NULL)
			(void) run_logged(note_link_failure, &failure);
	}
	return true;
}

/* Gives each turn its own memory. */
static MemoryContext
turn_memory(void)
{
	static MemoryContext memory;

	if (memory == NULL)
		memory = AllocSetContextCreate(TopMemoryContext, "dynamo replica",
									   ALLOCSET_DEFAULT_SIZES);
	MemoryContextReset(memory);
	return memory;
}

/* Returns when the next is due, or NEVER if there is nothing left to tend. */
static int64
begin_interval(bool *ready)
{
	Round round = {0};
	MemoryContext outer;
	ListCell *cell;
	bool clean;

	links = busy_tables = stuck_tables = NIL;
	MemoryContextReset(interval_memory);
	outer = MemoryContextSwitchTo(interval_memory);
	clean = run_logged(clean_up, &round);
	*ready = run_logged(survey, &round) && !round.held &&
			 mend_links(round.links);
	MemoryContextSwitchTo(outer);
	if (round.held && clean && !round.more && round.links == NIL &&
		round.tables == NIL)
		return NEVER;
	if (!*ready)
		return monotonic_now() + setting_replica_interval;

	links = round.links;
	busy_tables = round.tables;
	promise = round.promise;
	MemoryContextSwitchTo(turn_memory());
	turns_begin_interval(round.tables);
	foreach(cell, round.tables)
	{
		MemoryContextSwitchTo(turn_memory());
		turn_report(lfirst(cell), links, promise.reached);
	}
	MemoryContextSwitchTo(outer);

	if (clean && !round.more && links == NIL && round.tables == NIL)
		return NEVER;
	return monotonic_now() +
		   Min(setting_replica_interval,
			   round.more ? RETRY_MILLISECONDS : PG_INT32_MAX);
}

static void
list_inbox(void *tables)
{
	*(List **) tables = inbox_tables();
}

static bool
take_turns(void)
{
	MemoryContext outer = CurrentMemoryContext;
	List *tables = NIL;
	bool more = false;
	ListCell *cell;

	(void) run_logged(list_inbox, &tables);
	foreach(cell, tables)
	{
		MemoryContextSwitchTo(turn_memory());
		if (list_member(stuck_tables, makeString(lfirst(cell))))
			continue;
		if (turn_receive(lfirst(cell), links))
			more = true;
		else
		{
			MemoryContextSwitchTo(interval_memory);
			stuck_tables = lappend(stuck_tables,
								   makeString(pstrdup(lfirst(cell))));
		}
	}
	foreach(cell, busy_tables)
	{
		MemoryContextSwitchTo(turn_memory());
		if (!turn_catch_up(lfirst(cell), links))
			busy_tables = foreach_delete_current(busy_tables, cell);
	}
	MemoryContextSwitchTo(outer);
	return more || busy_tables != NIL;
}

int64
regions_duty(void)
{
	static int64 next_interval;
	static bool ready;

	if (interval_memory == NULL)
		configure();
	if (next_interval == NEVER || monotonic_now() >= next_interval)
		next_interval = begin_interval(&ready);
	return ready && take_turns() ? 0 : next_interval;
}

static void
look_for_home(void *found)
{
	*(bool *) found = link_home() != NULL;
}

int64
regions_recall_duty(void)
{
	static bool done;
	bool found = false;

	if (done)
		return NEVER;
	if (session_run(look_for_home, &found) != NULL)
		return monotonic_now() + setting_replica_interval;
	if (found)
		demand_worker(WORKER_REGIONS);
	done = true;
	return NEVER;
}
