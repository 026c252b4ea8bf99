/*
 * The duty that collects distributed tables' changes.
 *
 * A look at a journal asks every shard, so looks are spaced out.  A commit
 * through the API brings one forward; writes in plain SQL, perhaps on another
 * node, wait for the next.  Looks also follow at growing intervals, since the
 * nodes may commit a moment after the coordinator.
 */
#include "postgres.h"

#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/hsearch.h"
#include "utils/timeout.h"

#include "core/task/failure.h"
#include "core/task/hold.h"
#include "core/task/session.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/citus/collect.h"
#include "features/citus/nodes.h"
#include "features/citus/task.h"

#define FIRST_PAUSE_MILLISECONDS 10
#define LAST_PAUSE_MILLISECONDS 1000
#define BATCH_TIMEOUT_MILLISECONDS 60000
#define LOCK_TIMEOUT_SETTING "100ms"

/* So many lock timeouts are no news: any DDL on the table causes them. */
#define QUIET_FAILURES 5

/* Unless it is behind, a journal gets one part of the time in this many. */
#define SHARE_OF_TIME 4

typedef struct JournalState
{
	Oid journal;
	NameData name;
	uint32 commits; /* nodes_commit_count() before the last look */
	int64 earliest;
	int64 pause;
	int64 due;
	int64 failures; /* since the last success */
	bool error_on_record;
	bool listed;
} JournalState;

typedef struct Turn
{
	const JournalState *state;
	Collected collected;
	const char *error;
} Turn;

static HTAB *states;

static void
collect(void *context)
{
	Turn *turn = context;

	session_become(extension_owner());
	config_set_nested("lock_timeout", LOCK_TIMEOUT_SETTING);
	enable_timeout_after(STATEMENT_TIMEOUT, BATCH_TIMEOUT_MILLISECONDS);
	turn->collected = collect_journal(NameStr(turn->state->name));
}

static void
record_error(void *context)
{
	const Turn *turn = context;
	const char *name = NameStr(turn->state->name);

	config_set_nested("lock_timeout", LOCK_TIMEOUT_SETTING);
	if (failure_record("journals", "relation", name, turn->error))
		ereport(LOG, errmsg("could not collect the changes in \"%s\": %s",
							name, turn->error));
}

static void
take_turn(JournalState *state)
{
	Turn turn = {state, COLLECTED_ALL};
	int64 began = monotonic_now();
	ErrorData *error = session_run(collect, &turn);
	int64 now = monotonic_now();

	if (error == NULL)
		state->failures = 0;
	else if (++state->failures > QUIET_FAILURES || !error_is_contention(error))
		turn.error = error->message;
	if (turn.error != NULL || (error == NULL && state->error_on_record))
		state->error_on_record = session_run(record_error, &turn) != NULL ||
								 error != NULL;

	state->pause = Min(2 * state->pause, LAST_PAUSE_MILLISECONDS);
	state->earliest = now + Min((SHARE_OF_TIME - 1) * (now - began),
								LAST_PAUSE_MILLISECONDS);
	if (turn.collected == COLLECTED_SOME && error == NULL)
		state->due = state->earliest = now;
	else if (turn.collected == COLLECTED_LAST && error == NULL)
		state->due = NEVER;
	else
		state->due = Max(state->earliest, now + state->pause);
}

/* Returns when it wants its next turn. */
static int64
tend(JournalState *state)
{
	uint32 commits = nodes_commit_count(state->journal);

	if (commits != state->commits)
	{
		state->commits = commits;
		state->pause = FIRST_PAUSE_MILLISECONDS / 2;
		state->due = Min(state->due, state->earliest);
	}
	if (state->due <= monotonic_now())
		take_turn(state);
	return state->due;
}

static bool
note_journal(TupleTableSlot *row, void *unused)
{
	const NameData *name = DatumGetName(row->tts_values[0]);
	Oid journal = internal_relid(NameStr(*name));
	bool found;
	JournalState *state = hash_search(states, &journal, HASH_ENTER, &found);

	if (!found)
		*state = (JournalState){journal, *name,
								.pause = FIRST_PAUSE_MILLISECONDS,
								.error_on_record = true};
	state->listed = true;

	/* Nothing else tells us of DROP TABLE. */
	if (DatumGetBool(row->tts_values[1]))
		state->due = Min(state->due, state->earliest);
	return true;
}

/* Spares most databases a query.  One without Citus can restore a journal. */
static bool
may_have_journals(void)
{
	Relation catalog = table_open(internal_relid("journals"), AccessShareLock);
	bool has_pages = RelationGetNumberOfBlocks(catalog) > 0;

	table_close(catalog, NoLock);
	return has_pages;
}

static void
list_journals(void *unused)
{
	config_set_nested("lock_timeout", LOCK_TIMEOUT_SETTING);
	if (extension_is_installed() && may_have_journals() && !hold_is_on())
		statement_run_internal("SELECT relation, orphaned "
							   "FROM dynamo_internal.journals",
							   NULL, note_journal, NULL);
}

/* A hash table's scan cannot outlast a transaction. */
static List *
listed_states(void)
{
	List *listed = NIL;
	HASH_SEQ_STATUS scan;
	JournalState *state;

	hash_seq_init(&scan, states);
	while ((state = hash_seq_search(&scan)) != NULL)
	{
		if (state->listed)
			listed = lappend(listed, state);
		else
			hash_search(states, &state->journal, HASH_REMOVE, NULL);
	}
	return listed;
}

int64
journals_duty(void)
{
	HASHCTL layout = {.keysize = sizeof(Oid),
					  .entrysize = sizeof(JournalState)};
	int64 next = NEVER;
	ListCell *cell;

	if (states == NULL)
		states = hash_create("dynamo journal states", 16, &layout,
							 HASH_ELEM | HASH_BLOBS);
	if (session_run(list_journals, NULL) != NULL)
		return monotonic_now() + LAST_PAUSE_MILLISECONDS;
	foreach(cell, listed_states())
	{
		JournalState *state = lfirst(cell);
		int64 due = tend(state);

		state->listed = false;
		next = Min(next, due);
	}
	return next;
}
