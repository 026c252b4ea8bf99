/* The regions worker's turns at one table. */
#include "postgres.h"

#include "nodes/value.h"
#include "utils/memutils.h"
#include "utils/timeout.h"

#include "core/task/lasting_error.h"
#include "core/task/session.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "features/region/apply.h"
#include "features/region/horizon.h"
#include "features/region/lifecycle.h"
#include "features/region/replica_batch.h"
#include "features/region/report.h"
#include "features/region/resync.h"
#include "features/region/sync.h"

#define TURN_MILLISECONDS 100

/* A user's trigger must not keep the worker from the other tables. */
#define WRITE_TIMEOUT_MILLISECONDS 2000

/* Requests queue behind the locks that a change of definition waits for. */
#define DEFINITION_LOCK_TIMEOUT "200ms"

typedef struct Turn
{
	const char *table_name;
	const List *links;
	int64 end;
	bool more;

	List *messages;
	int applied;		/* how many of them have been */
	bool reached_items; /* the table itself was no obstacle */
	const ErrorData *error;

	int64 promised;
	int behind; /* see sync_groups_behind() */
	int group;
} Turn;

/* Those whose turns have failed in this interval, as String. */
static List *failed_tables;
static MemoryContext failure_memory;

static Turn
turn_begin(const char *table_name, const List *links)
{
	return (Turn){table_name, links, monotonic_now() + TURN_MILLISECONDS};
}

static bool
has_time(const Turn *turn)
{
	return monotonic_now() < turn->end;
}

static void
allow_longer_waits(void)
{
	config_set_local("lock_timeout", DEFINITION_LOCK_TIMEOUT);
}

static void
note_error(void *context)
{
	const Turn *turn = context;

	replica_note_error(turn->table_name,
					   turn->error ? turn->error->message : NULL);
}

static bool
has_failed(const char *table_name)
{
	return list_member(failed_tables, makeString((char *) table_name));
}

static void
remember_failure(const char *table_name)
{
	MemoryContext outer;

	if (has_failed(table_name))
		return;
	outer = MemoryContextSwitchTo(failure_memory);
	failed_tables = lappend(failed_tables, makeString(pstrdup(table_name)));
	MemoryContextSwitchTo(outer);
}

/* Contention passes, so only other errors are shown. */
static bool
succeeded(Turn *turn)
{
	if (turn->error == NULL)
		return true;
	if (!error_is_contention(turn->error))
	{
		lasting_error_log(turn->table_name, turn->error);
		(void) session_run(note_error, turn);
	}
	remember_failure(turn->table_name);
	return false;
}

static bool
run(void (*work)(void *context), Turn *turn)
{
	turn->error = session_run(work, turn);
	return succeeded(turn);
}

static Replica *
open_replica(const Turn *turn, LOCKMODE lock)
{
	Replica *replica = replica_open(turn->table_name, lock);

	if (replica != NULL)
		replica_match_peers(replica, turn->links);
	return replica;
}

static void
begin_writing(const Replica *replica)
{
	replica_become_owner(replica);
	enable_timeout_after(STATEMENT_TIMEOUT, WRITE_TIMEOUT_MILLISECONDS);
}

void
turns_begin_interval(const List *table_names)
{
	const ListCell *cell;

	if (failure_memory == NULL)
		failure_memory = AllocSetContextCreate(TopMemoryContext,
											   "dynamo failed tables",
											   ALLOCSET_SMALL_SIZES);
	else
	{
		foreach(cell, table_names)
		{
			if (!has_failed(lfirst(cell)))
				(void) session_run(note_error, &(Turn){lfirst(cell)});
		}
	}
	failed_tables = NIL;
	MemoryContextReset(failure_memory);
}

static void
read_inbox(void *context)
{
	Turn *turn = context;

	turn->messages = inbox_read(turn->table_name);
}

static void
receive_report(void *context)
{
	const Turn *turn = context;

	allow_longer_waits();
	report_receive(turn->table_name, linitial(turn->messages), turn->links);
	inbox_remove(turn->table_name, turn->messages);
}

/* Local writers wait for our rows, so this stops when the time is up. */
static void
receive_writes(void *context)
{
	Turn *turn = context;
	Replica *replica = open_replica(turn, RowExclusiveLock);
	bool changed = false;

	if (replica != NULL)
	{
		begin_writing(replica);
		turn->reached_items = true;
		do
			changed |= apply_write(replica,
								   list_nth(turn->messages, turn->applied));
		while (++turn->applied < list_length(turn->messages) &&
			   has_time(turn));
		turn->messages = list_truncate(turn->messages, turn->applied);
	}
	if (changed)
		replica_save(replica);
	inbox_remove(turn->table_name, turn->messages);
}

static void
reject_write(void *context)
{
	const Turn *turn = context;
	const Replica *replica = replica_open(turn->table_name, AccessShareLock);

	if (replica != NULL)
		reject_add(replica, linitial(turn->messages), turn->error->message);
	inbox_remove(turn->table_name, turn->messages);
}

static bool
is_report(const Message *message)
{
	return message->kind == MESSAGE_REPORT;
}

/*
 * Takes some of turn->messages, which are writes, and leaves just those there.
 * After a failure it takes the ones before the culprit, or sets that aside.
 */
static bool
take_writes(Turn *turn)
{
	for (;;)
	{
		int count = list_length(turn->messages);

		turn->applied = 0;
		turn->reached_items = false;
		turn->error = session_run(receive_writes, turn);
		if (turn->error == NULL || !turn->reached_items)
			return succeeded(turn);

		if (turn->applied == 0 || count == 1)
		{
			turn->messages = list_truncate(turn->messages, 1);
			return run(reject_write, turn);
		}

		/* A deferred constraint fails only at commit, and names no culprit. */
		if (turn->applied == list_length(turn->messages))
			turn->applied = Max(turn->applied / 2, 1);
		turn->messages = list_truncate(turn->messages, turn->applied);
	}
}

/* A report, or else the writes up to the next one. */
static List *
next_run(const List *messages)
{
	List *taken = list_make1(linitial(messages));

	for (int i = 1;
		 i < list_length(messages) && !is_report(linitial(messages)) &&
		 !is_report(list_nth(messages, i));
		 i++)
		taken = lappend(taken, list_nth(messages, i));
	return taken;
}

bool
turn_receive(const char *table_name, const List *links)
{
	Turn turn = turn_begin(table_name, links);
	List *waiting;

	if (!run(read_inbox, &turn))
		return false;
	for (waiting = turn.messages; waiting != NIL;)
	{
		turn.messages = next_run(waiting);
		if (is_report(linitial(waiting)) ? !run(receive_report, &turn) :
										   !take_writes(&turn))
			return false;
		waiting = list_delete_first_n(waiting, list_length(turn.messages));
		if (!has_time(&turn))
			break;
	}
	return true;
}

static void
send_reports(void *context)
{
	Turn *turn = context;
	Replica *replica = open_replica(turn, AccessShareLock);
	const ReplicaGroup *group;

	if (replica == NULL || !replica_finish_draining(replica))
		return;
	horizon_advance(replica, turn->promised);
	turn->behind = sync_groups_behind(replica);
	if (replica->table->restoring)
		turn->behind = 0;
	report_send(replica, turn->links, turn->promised);
	replica_save(replica);

	group = replica->group;
	turn->more = member_find(group->members, group->region)->status ==
				 MEMBER_DELETING;
}

static void
delete_replica(void *context)
{
	Replica *replica = open_replica(context, AccessShareLock);

	allow_longer_waits();
	if (replica != NULL)
		lifecycle_delete(replica);
}

static void
apply_settings(void *context)
{
	const Turn *turn = context;
	Replica *replica = open_replica(turn, AccessShareLock);

	if (replica == NULL)
		return;
	allow_longer_waits();
	sync_apply(replica, turn->group);
	replica_save(replica);
}

void
turn_report(const char *table_name, const List *links, int64 promised)
{
	Turn turn = turn_begin(table_name, links);

	turn.promised = promised;
	if (!run(send_reports, &turn))
		return;
	if (turn.more)
		(void) run(delete_replica, &turn);
	for (turn.group = 0; turn.group < SETTING_GROUPS; turn.group++)
	{
		if (turn.behind & (1 << turn.group))
			(void) run(apply_settings, &turn);
	}
}

static void
advance(void *context)
{
	Turn *turn = context;
	Replica *replica = open_replica(turn, AccessShareLock);

	if (replica == NULL)
		return;
	turn->messages = rejects_due(replica);
	turn->more = resync_advance(replica);
	turn->more |= horizon_forget(replica);
	replica_save(replica);
}

static void
retry_reject(void *context)
{
	Turn *turn = context;
	Replica *replica = open_replica(turn, RowExclusiveLock);

	if (replica == NULL)
		return;
	begin_writing(replica);
	reject_retry(replica, linitial(turn->messages));
	replica_save(replica);
}

bool
turn_catch_up(const char *table_name, const List *links)
{
	Turn turn = turn_begin(table_name, links);
	ListCell *cell;
	List *rejects;

	if (!run(advance, &turn))
		return false;
	rejects = turn.messages;
	foreach(cell, rejects)
	{
		turn.messages = list_make1(lfirst(cell));
		turn.error = session_run(retry_reject, &turn);
		if (turn.error == NULL)
			turn.more = true;
		else
			(void) run(reject_write, &turn);
		if (!has_time(&turn))
			break;
	}
	return turn.more;
}
