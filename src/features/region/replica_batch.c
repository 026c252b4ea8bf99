/* The batches that the regions task runs for one table. */
#include "postgres.h"

#include "nodes/value.h"
#include "utils/memutils.h"
#include "utils/timeout.h"

#include "core/task/round.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "features/region/apply.h"
#include "features/region/horizon.h"
#include "features/region/lifecycle.h"
#include "features/region/replica_batch.h"
#include "features/region/report.h"
#include "features/region/resync.h"
#include "features/region/sync.h"

#define BATCH_MILLISECONDS 100

/* A user's trigger must not keep the task from the other tables. */
#define WRITE_TIMEOUT_MILLISECONDS 2000

/* Requests queue behind the locks that a change of definition waits for. */
#define DEFINITION_LOCK_TIMEOUT "200ms"

typedef struct ReplicaBatch
{
	Work *work;
	const char *table_name;
	const List *links;
	int64 end;
	bool more;

	List *messages;
	int applied;		/* how many messages have been applied */
	bool reached_items; /* the table was opened, so an error is a write's */
	const ErrorData *error;

	int64 watermark;
	List *behind; /* see sync_groups_behind() */
	const ReplicatedSetting *group;
} ReplicaBatch;

static ReplicaBatch
batch_begin(Work *work, const List *links)
{
	return (ReplicaBatch){work, work->subject, links,
						  monotonic_now() + BATCH_MILLISECONDS};
}

static bool
run(Callback body, ReplicaBatch *batch)
{
	batch->error = task_transaction(batch->work, body, batch);
	return batch->error == NULL;
}

static bool
has_time(const ReplicaBatch *batch)
{
	return monotonic_now() < batch->end;
}

static void
allow_longer_waits(void)
{
	config_set_local("lock_timeout", DEFINITION_LOCK_TIMEOUT);
}

static Replica *
open_replica(const ReplicaBatch *batch, LOCKMODE lock)
{
	Replica *replica = replica_open(batch->table_name, lock);

	if (replica != NULL)
		replica_match_peers(replica, batch->links);
	return replica;
}

static void
begin_writing(const Replica *replica)
{
	replica_become_owner(replica);
	enable_timeout_after(STATEMENT_TIMEOUT, WRITE_TIMEOUT_MILLISECONDS);
}

static void
read_inbox(void *context)
{
	ReplicaBatch *batch = context;

	batch->messages = inbox_read(batch->table_name);
}

static void
receive_report(void *context)
{
	const ReplicaBatch *batch = context;

	allow_longer_waits();
	report_receive(batch->table_name, linitial(batch->messages), batch->links);
	inbox_remove(batch->table_name, batch->messages);
}

/*
 * Local writers wait for our row locks, so this stops when the batch's time is
 * up.
 */
static void
receive_writes(void *context)
{
	ReplicaBatch *batch = context;
	Replica *replica = open_replica(batch, RowExclusiveLock);
	bool changed = false;

	if (replica != NULL)
	{
		begin_writing(replica);
		batch->reached_items = true;
		do
			changed |= apply_write(replica,
								   list_nth(batch->messages, batch->applied));
		while (++batch->applied < list_length(batch->messages) &&
			   has_time(batch));
		batch->messages = list_truncate(batch->messages, batch->applied);
	}
	if (changed)
		replica_save(replica);
	inbox_remove(batch->table_name, batch->messages);
}

static void
reject_write(void *context)
{
	const ReplicaBatch *batch = context;
	const Replica *replica = replica_open(batch->table_name, AccessShareLock);

	if (replica != NULL)
		reject_add(replica, linitial(batch->messages), batch->error->message);
	inbox_remove(batch->table_name, batch->messages);
}

static bool
is_report(const Message *message)
{
	return message->kind == MESSAGE_REPORT;
}

/*
 * Applies some of batch->messages, which are writes, and truncates the list to
 * those.  If a write fails, this applies the ones before it, or sets it aside
 * if it is the first.  Returns false if it made no progress.
 */
static bool
take_writes(ReplicaBatch *batch)
{
	for (;;)
	{
		int count = list_length(batch->messages);

		batch->applied = 0;
		batch->reached_items = false;
		batch->error = task_try(receive_writes, batch);
		if (batch->error == NULL)
			return true;
		if (!batch->reached_items)
		{
			task_fail_unless_brief(batch->work, batch->error);
			return false;
		}

		if (batch->applied == 0 || count == 1)
		{
			batch->messages = list_truncate(batch->messages, 1);
			return run(reject_write, batch);
		}

		/*
		 * A deferred constraint fails only at commit, and does not say for
		 * which write, so halve the batch.
		 */
		if (batch->applied == list_length(batch->messages))
			batch->applied = Max(batch->applied / 2, 1);
		batch->messages = list_truncate(batch->messages, batch->applied);
	}
}

/*
 * Returns the first message if it is a report, or else the writes up to the
 * next report.
 */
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
replica_batch_receive(Work *work, const List *links)
{
	ReplicaBatch batch = batch_begin(work, links);
	List *waiting;

	if (!run(read_inbox, &batch))
		return false;
	for (waiting = batch.messages; waiting != NIL;)
	{
		batch.messages = next_run(waiting);
		if (is_report(linitial(waiting)) ? !run(receive_report, &batch) :
										   !take_writes(&batch))
			return false;
		waiting = list_delete_first_n(waiting, list_length(batch.messages));
		if (!has_time(&batch))
			break;
	}
	return true;
}

static void
send_reports(void *context)
{
	ReplicaBatch *batch = context;
	Replica *replica = open_replica(batch, AccessShareLock);
	const ReplicaGroup *group;

	if (replica == NULL || !replica_finish_draining(replica))
		return;
	horizon_advance(replica, batch->watermark);
	batch->behind = sync_groups_behind(replica);
	if (replica->table->restoring)
		batch->behind = NIL;
	report_send(replica, batch->links, batch->watermark);
	replica_save(replica);

	group = replica->group;
	batch->more = member_find(group->members, group->region)->status ==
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
	const ReplicaBatch *batch = context;
	Replica *replica = open_replica(batch, AccessShareLock);

	if (replica == NULL)
		return;
	allow_longer_waits();
	sync_apply(replica, batch->group);
	replica_save(replica);
}

void
replica_batch_report(Work *work, const List *links, int64 watermark)
{
	ReplicaBatch batch = batch_begin(work, links);

	batch.watermark = watermark;
	if (!run(send_reports, &batch))
		return;
	if (batch.more)
		(void) run(delete_replica, &batch);
	for (int i = 0; i < list_length(batch.behind); i++)
	{
		batch.group = list_nth(batch.behind, i);
		(void) run(apply_settings, &batch);
	}
}

static void
advance(void *context)
{
	ReplicaBatch *batch = context;
	Replica *replica = open_replica(batch, AccessShareLock);

	if (replica == NULL)
		return;
	batch->messages = rejects_due(replica);
	batch->more = resync_advance(replica);
	batch->more |= horizon_forget(replica);
	replica_save(replica);
}

static void
retry_reject(void *context)
{
	ReplicaBatch *batch = context;
	Replica *replica = open_replica(batch, RowExclusiveLock);

	if (replica == NULL)
		return;
	begin_writing(replica);
	reject_retry(replica, linitial(batch->messages));
	replica_save(replica);
}

bool
replica_batch_catch_up(Work *work, const List *links)
{
	ReplicaBatch batch = batch_begin(work, links);
	ListCell *cell;
	List *rejects;

	if (!run(advance, &batch))
		return false;
	rejects = batch.messages;
	foreach(cell, rejects)
	{
		batch.messages = list_make1(lfirst(cell));
		batch.error = task_try(retry_reject, &batch);
		if (batch.error == NULL)
			batch.more = true;
		else
			(void) run(reject_write, &batch);
		if (!has_time(&batch))
			break;
	}
	return batch.more;
}
