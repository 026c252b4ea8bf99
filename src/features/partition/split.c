/*
 * Takes a partition's split from one step to the next.
 *
 * The steps are to start mirroring, to copy a batch of earlier rows, and to
 * swap.  Each is one transaction that also updates the partition's row in
 * dynamo_internal.splits, so a crash loses one step at most.  No lock is held
 * between steps: each begins by looking for DDL that has made the halves
 * useless, and if so drops them.  README.md has the argument.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/store/restore.h"
#include "core/task/schedule.h"
#include "core/task/session.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/index/queue.h"
#include "features/partition/feature.h"
#include "features/partition/mirror.h"
#include "features/partition/request.h"
#include "features/partition/split.h"
#include "features/partition/swap.h"

/*
 * A lock wait that holds up no request may last this many times
 * dynamo.split_lock_timeout.
 */
#define LONG_WAIT_FACTOR 10

#define UPDATE_SPLIT(assignments) \
	"UPDATE dynamo_internal.splits SET " assignments " WHERE partition = $1"

typedef struct SplitProgress
{
	const char *fingerprint; /* NULL before the start */
	BlockNumber blocks;
	BlockNumber blocks_copied;
	FullTransactionId copied_by;
} SplitProgress;

static bool
collect_step(TupleTableSlot *row, void *context)
{
	List **steps = context;
	SplitStep *step = palloc(sizeof(SplitStep));

	*step = (SplitStep){DatumGetObjectId(row->tts_values[0]),
						TextDatumGetCString(row->tts_values[1]),
						DatumGetInt64(row->tts_values[2]),
						monotonic_now() + DatumGetInt64(row->tts_values[3]),
						DatumGetBool(row->tts_values[4])};
	*steps = lappend(*steps, step);
	return true;
}

/*
 * A table or index splits one partition at a time, since a partition that is
 * splitting needs twice the space.
 */
List *
split_steps(void)
{
	List *steps = NIL;

	if (extension_is_installed())
		statement_run_internal(
			"SELECT DISTINCT ON (table_name, index_id) partition, table_name, "
			"index_id, CASE WHEN fingerprint IS NULL AND retry_at > now() THEN "
			"ceil(1000 * extract(epoch FROM retry_at - now()))::int8 ELSE 0 "
			"END, bool_or(retry_at > '-infinity') "
			"OVER (PARTITION BY table_name, index_id) "
			"FROM dynamo_internal.splits "
			"ORDER BY table_name, index_id, fingerprint IS NULL, retry_at, 1",
			NULL, collect_step, &steps);
	return steps;
}

/* In sql, $1 is the partition, and $2 is text unless that is NULL. */
static void
run_on(Oid partition, const char *sql, const char *text, RowVisitor visit,
	   void *context)
{
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(partition));
	if (text != NULL)
		argument_add_text(&arguments, text);
	statement_run_internal(sql, &arguments, visit, context);
}

/*
 * Calls one of the install script's functions on the source.  Returns its
 * first result, or NULL.
 */
static const char *
ask(const char *function, const Split *split)
{
	List *answers = NIL;

	run_on(split->source, psprintf("SELECT dynamo_internal.%s($1)", function),
		   NULL, collect_texts, &answers);
	return answers != NIL ? linitial(answers) : NULL;
}

static bool
collect_progress(TupleTableSlot *row, void *context)
{
	const Datum *values = row->tts_values;

	*(SplitProgress *) context =
		(SplitProgress){row->tts_isnull[0] ? NULL :
											 TextDatumGetCString(values[0]),
						(BlockNumber) DatumGetInt64(values[1]),
						(BlockNumber) DatumGetInt64(values[2]),
						FullTransactionIdFromU64(DatumGetInt64(values[3]))};
	return true;
}

/*
 * The row is updated only if the reason has changed, since a wait can be long
 * and is polled.
 */
static void
note_delay(Oid partition, const char *reason)
{
	run_on(partition,
		   UPDATE_SPLIT("reason = $2") " AND reason IS DISTINCT FROM $2 "
									   "AND retry_at <= now()",
		   reason, NULL, NULL);
}

void
split_note_contention(const SplitStep *step)
{
	note_delay(step->partition, "waiting for a lock");
}

/*
 * This empties the fingerprint, which then matches no partition, so the next
 * step drops any halves.
 */
void
split_note_failure(const SplitStep *step, const char *reason)
{
	run_on(step->partition,
		   UPDATE_SPLIT("reason = $2, fingerprint = left(fingerprint, 0), "
						"retry_at = now() + greatest('1 minute', "
						"10 * (now() - started_at))"),
		   reason, NULL, NULL);
}

static void
limit_lock_waits(int factor)
{
	config_set_nested("lock_timeout",
					  psprintf("%d", factor * setting_split_lock_timeout));
}

/*
 * Requests would queue behind our wait for a lock.  So we first wait for its
 * present holders without asking for it, which delays nobody, and times out if
 * one of them is slow.
 */
static void
wait_for_lock_holders(Oid relid, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	WaitForLockers(tag, mode, false);
}

static void
refuse_obstacles(const Split *split)
{
	const char *obstacle = ask("split_obstacles", split);

	if (obstacle != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg_internal("%s", obstacle));
}

static void
start(const Split *split)
{
	List *indexes;
	BlockNumber blocks;

	restore_require_finished(split->table->name);
	(void) catalog_open(str_from_cstring(split->table->name), AccessShareLock);
	refuse_obstacles(split);

	wait_for_lock_holders(split->source, ShareLock);
	indexes = halves_create(split);
	limit_lock_waits(1);
	blocks = mirror_start(split, indexes);
	run_on(split->source,
		   UPDATE_SPLIT("fingerprint = dynamo_internal.split_fingerprint($1), "
						"started_at = now(), blocks = $2::int8, "
						"reason = NULL, retry_at = '-infinity'"),
		   psprintf("%u", blocks), NULL, NULL);
}

static void
abandon(const Split *split)
{
	wait_for_lock_holders(split->source, ShareLock);
	LockRelationOid(split->source, ShareUpdateExclusiveLock);
	wait_for_lock_holders(split->source, AccessExclusiveLock);
	limit_lock_waits(1);
	LockRelationOid(split->source, AccessExclusiveLock);
	halves_drop(split);
	run_on(split->source,
		   UPDATE_SPLIT("fingerprint = NULL, started_at = NULL, blocks = 0, "
						"blocks_copied = 0, copied_by = 0"),
		   NULL, NULL, NULL);
}

static bool
copy(const Split *split, SplitProgress progress)
{
	/*
	 * Lock the split's row before any item, since a user who asked for a split
	 * may hold that row and go on to write items.
	 */
	run_on(split->source,
		   "SELECT FROM dynamo_internal.splits WHERE partition = $1 "
		   "FOR UPDATE",
		   NULL, NULL, NULL);
	if (!mirror_copy(split, &progress.blocks_copied, progress.blocks) &&
		progress.blocks_copied < progress.blocks)
	{
		note_delay(split->source, "waiting for a locked item");
		return false;
	}
	run_on(split->source,
		   UPDATE_SPLIT("reason = NULL, blocks_copied = $2::int8, copied_by = "
						"CASE WHEN $2::int8 < blocks THEN 0 "
						"ELSE pg_current_xact_id()::text::int8 END"),
		   psprintf("%u", progress.blocks_copied), NULL, NULL);
	return true;
}

static bool
is_outdated(const Split *split, SplitProgress progress)
{
	return strcmp(ask("split_fingerprint", split), progress.fingerprint) != 0;
}

static bool
must_wait(const Split *split, SplitProgress progress)
{
	const char *delay = swap_is_safe(split, progress.copied_by) ?
							ask("split_delays", split) :
							"waiting for older transactions";

	if (delay != NULL)
		note_delay(split->source, delay);
	return delay != NULL;
}

static void
lock_all(const Split *split, LOCKMODE mode)
{
	LockRelationOid(split->parent, mode);
	LockRelationOid(split->source, mode);
	for (int n = 0; n < HALVES; n++)
		LockRelationOid(half_relid(split, n), mode);
}

/* The halves take over the partition's goal, unless they have reached it. */
static void
hand_on_goal(const Split *split, const Swap *swap)
{
	run_on(split->source,
		   psprintf("WITH done AS (DELETE FROM dynamo_internal.splits "
					"WHERE partition = $1 RETURNING *) "
					"INSERT INTO dynamo_internal.splits "
					"(partition, table_name, index_id, goal) "
					"SELECT unnest('{%u, %u}'::oid[]), table_name, index_id, "
					"goal FROM done WHERE goal >= %d",
					swap->halves[0], swap->halves[1],
					4 * split->bound.modulus),
		   NULL, NULL, NULL);
}

static bool
finish(const Split *split, SplitProgress progress, SplitStep *step)
{
	Swap swap;

	if (must_wait(split, progress))
		return false;

	/* These locks keep out DDL, VACUUM and the index task, but no request. */
	wait_for_lock_holders(split->parent, AccessExclusiveLock);
	if (split->index != NULL)
		queue_lock(split->index->id);
	lock_all(split, ShareUpdateExclusiveLock);
	if (is_outdated(split, progress))
		return true;
	refuse_obstacles(split);
	swap = swap_prepare(split);

	limit_lock_waits(1);
	step->blocked_since = monotonic_now();
	lock_all(split, AccessExclusiveLock);
	if (must_wait(split, progress))
		return false;
	step->swapped = get_rel_name(split->source);
	swap_perform(split, &swap, progress.copied_by);
	hand_on_goal(split, &swap);
	task_wake_at_commit(&split_task); /* to measure the halves */
	return true;
}

/*
 * Returns false if the partition has been dropped, and any halves with it, or
 * if its table was distributed before the split began.
 */
static bool
open_split(const SplitStep *step, Split *split)
{
	const Table *table = catalog_find(str_from_cstring(step->table_name),
									  AccessShareLock);

	if (table == NULL || table->distributed)
		return false;
	split->table = table;
	split->index = index_find_queued(table, step->index_id);
	split->parent = split_parent(table, split->index);
	split->source = step->partition;
	LockRelationOid(split->parent, AccessShareLock);
	LockRelationOid(split->source, AccessShareLock);
	split->bound = bound_of(split->source);
	return split->bound.modulus > 0 &&
		   get_partition_parent(split->source, true) == split->parent;
}

static bool
take_step(const Split *split, SplitStep *step)
{
	SplitProgress progress = {0};

	run_on(split->source,
		   "SELECT fingerprint, blocks, blocks_copied, copied_by "
		   "FROM dynamo_internal.splits WHERE partition = $1",
		   NULL, collect_progress, &progress);
	if (progress.fingerprint != NULL && is_outdated(split, progress))
	{
		abandon(split);
		return true;
	}
	if (FullTransactionIdIsValid(progress.copied_by))
		return finish(split, progress, step);

	step->goes_on = true;
	if (progress.fingerprint != NULL)
		return copy(split, progress);
	start(split);
	return true;
}

void
split_advance(SplitStep *step)
{
	RoleSwitch outer;
	Split split;

	step->goes_on = false;
	limit_lock_waits(LONG_WAIT_FACTOR);
	if (!open_split(step, &split))
	{
		run_on(step->partition,
			   "DELETE FROM dynamo_internal.splits WHERE partition = $1", NULL,
			   NULL, NULL);
		step->advanced = true;
		return;
	}

	/*
	 * Become the owner, since merely opening an index can run the functions in
	 * its expressions.
	 */
	session_become(split.table->owner);
	outer = role_enter(split.table->owner);
	step->advanced = take_step(&split, step);
	role_leave(outer);
}
