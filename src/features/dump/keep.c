/*
 * Keeps a restore from changing a table that it could not create.
 *
 * The script goes on after CREATE TABLE fails.  It would mix the dump's items
 * with the table's own, and give the table the dump's owner, grants and
 * policies.  So we mark such a table as "kept".
 *
 * A session that knows that a table is kept holds a lock until it ends, which
 * other restoring sessions see.  But a parallel restore disconnects before its
 * jobs connect, so security labels on the partitions bridge the gap.  The job
 * that reaches the primary key replaces the labels with its own lock, and all
 * the jobs end together.
 *
 * A script with no partitions, as from pg_restore -t, may never reach a key.
 * It has no items either, so the labels that it sets do not block rows, and
 * soon expire.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/seclabel.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/memutils.h"

#include "core/store/restore.h"
#include "core/table/label.h"
#include "core/util/compat.h"
#include "core/util/lock.h"
#include "core/util/utility.h"
#include "features/dump/finish.h"
#include "features/dump/keep.h"
#include "features/dump/parts.h"
#include "features/dump/script.h"

/*
 * In a label that expires, this text is followed by the expiry as Unix time.
 */
#define KEPT_LABEL "kept by a restore"
#define LABEL_SECONDS 60

/* These lock modes conflict with each other, but neither with itself. */
#define KEEPING RowExclusiveLock
#define NOT_KEEPING ShareLock

/*
 * OIDs of the tables that this session's script keeps, and of those that it
 * has yet to label.
 */
static List *kept;
static List *unlabelled;

/*
 * The last transaction that changed labels.  It must not raise an error, which
 * would undo them.
 */
static TransactionId labelling;

static LockId
keep_lock(const Table *table)
{
	return (LockId){LOCK_KEPT_TABLE, table->relid};
}

static void
remember(List **list, Oid relid)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);

	*list = list_append_unique_oid(*list, relid);
	MemoryContextSwitchTo(outer);
}

static void
hold(const Table *table)
{
	lock_acquire_for_session(keep_lock(table), KEEPING);
	remember(&kept, table->relid);
}

static bool
is_held(const Table *table)
{
	if (list_member_oid(kept, table->relid) ||
		!lock_try(keep_lock(table), NOT_KEEPING))
		return true;
	lock_release(keep_lock(table), NOT_KEEPING);
	return false;
}

static void
set_labels(const Table *table, const char *label)
{
	ObjectAddress partition;
	ListCell *cell;

	finish_lock(table->relid);
	foreach(cell, find_inheritance_children(table->relid, AccessShareLock))
	{
		ObjectAddressSet(partition, RelationRelationId, lfirst_oid(cell));
		SetSecurityLabel(&partition, LABEL_PROVIDER, label);
	}
	CommandCounterIncrement();
	unlabelled = list_delete_oid(unlabelled, table->relid);
	labelling = GetTopTransactionId();
}

static bool
is_kept_label(const char *label)
{
	return label && strncmp(label, KEPT_LABEL, strlen(KEPT_LABEL)) == 0;
}

/*
 * Has the table a "kept" label that had not expired at the time given?  If
 * since is -1, only a label that never expires counts.
 */
static bool
is_labelled(const Table *table, pg_time_t since)
{
	ObjectAddress partition;
	ListCell *cell;

	foreach(cell, find_inheritance_children(table->relid, NoLock))
	{
		const char *label;

		ObjectAddressSet(partition, RelationRelationId, lfirst_oid(cell));
		label = GetSecurityLabel(&partition, LABEL_PROVIDER);
		if (!is_kept_label(label))
			continue;
		label += strlen(KEPT_LABEL);
		return *label == '\0' ||
			   (since >= 0 && since < strtoi64(label, NULL, 10));
	}
	return false;
}

/*
 * Returns the table that the name or part belongs to, or NULL unless that is
 * ready for use.
 */
static const Table *
existing_table(const RangeVar *name)
{
	Table *table = table_named_by(name);

	return table != NULL && table_is_complete(table) ? table : NULL;
}

/*
 * We check the labels before the lock, because they are removed only once the
 * lock is held.
 */
const Table *
keep_find(const RangeVar *name)
{
	const Table *table = existing_table(name);

	return table && (is_labelled(table, -1) || is_held(table)) ? table : NULL;
}

void
keep_refuse(const Table *table)
{
	ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
			errmsg("DynamoDB table \"%s\" already exists, and stays as it is",
				   table->name),
			errhint("To replace it, restore with --clean, or delete it first. "
					"If an earlier restore that could not create it was cut "
					"short, run that one to its end."));
}

static bool
brings_key(const Node *node)
{
	const AlterTableCmd *command = script_alteration(node);

	if (command != NULL && command->subtype == AT_AddConstraint)
		return castNode(Constraint, command->def)->contype == CONSTR_PRIMARY;
	return command != NULL && command->subtype == AT_AttachPartition &&
		   ((const AlterTableStmt *) node)->objtype == OBJECT_INDEX;
}

/*
 * Moves the "kept" mark between the lock and the labels as the script
 * proceeds.  Returns whether the statement concerns a kept table.
 */
static bool
follow(const Table *table, const Node *node, const RangeVar *name)
{
	if (!relation_ownercheck(table->relid, GetUserId()))
		return IsA(node, CreateStmt);

	if (IsA(node, CreateStmt) && !list_member_oid(kept, table->relid))
	{
		hold(table);
		remember(&unlabelled, table->relid);
	}
	else if (IsA(node, CreateStmt) && part_holds_items(name) &&
			 !is_labelled(table, -1))
		set_labels(table, KEPT_LABEL);
	else if (brings_key(node) && is_labelled(table, 0))
	{
		if (is_labelled(table, MyStartTime))
			hold(table);
		set_labels(table, NULL);
	}
	else if (list_member_oid(unlabelled, table->relid) &&
			 !is_labelled(table, -1))
		set_labels(table, psprintf(KEPT_LABEL " " INT64_FORMAT,
								   (int64) time(NULL) + LABEL_SECONDS));
	else
		unlabelled = list_delete_oid(unlabelled, table->relid);
	return is_labelled(table, MyStartTime) || is_held(table);
}

/* A dump that was taken during a restore has that restore's labels. */
static bool
brings_kept_label(const Node *node)
{
	const SecLabelStmt *statement = (const SecLabelStmt *) node;

	return IsA(node, SecLabelStmt) && statement->provider != NULL &&
		   strcmp(statement->provider, LABEL_PROVIDER) == 0 &&
		   is_kept_label(statement->label);
}

static bool
skips(const Node *node)
{
	const RangeVar *name = script_drops(node) ? NULL : script_relation(node);
	const Table *table = name ? existing_table(name) : NULL;

	if (table == NULL || !follow(table, node, name))
		return brings_kept_label(node);
	if (!TransactionIdIsValid(labelling) ||
		labelling != GetTopTransactionIdIfAny())
		keep_refuse(table);
	ereport(WARNING, errmsg("DynamoDB table \"%s\" stays as it is, skipping",
							table->name));
	return true;
}

static void
around_utility(const Utility *utility)
{
	if (utility->top_level && script_begins(utility->node))
	{
		kept = list_truncate(kept, 0);
		unlabelled = list_truncate(unlabelled, 0);
	}
	if (!utility->top_level || !restore_is_running() || !skips(utility->node))
		utility_run(utility);
}

void
keep_init(void)
{
	utility_wrap(around_utility);
}
