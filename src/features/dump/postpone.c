/*
 * Drops a table's policies, triggers and the like only when the table goes.
 *
 * We call those objects the table's pieces.  A script drops them long before
 * DROP TABLE can tell whether the table may go.  So we postpone those drops,
 * and run them in the transaction of the DROP TABLE.  Meanwhile a piece can
 * block another drop, as a foreign key blocks the drop of the table that it
 * refers to.  That drop is postponed too, if it would work without the pieces.
 * If the pieces stay, so does the blocked object, and the script's CREATE
 * reports it.
 *
 * Even a parallel restore runs all of its drops in one session.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "core/store/restore.h"
#include "core/util/catch.h"
#include "features/dump/parts.h"
#include "features/dump/postpone.h"
#include "features/dump/script.h"

typedef struct Drop
{
	Node *node;
	char *sql;
	Oid table;	   /* the DynamoDB table that it concerns, if any */
	bool is_piece; /* drops something of that table's, and not the table */
} Drop;

/* One attempt to run a statement, after the drops that it may need. */
typedef struct DropBatch
{
	const Drop *last;
	List *tables; /* whose pieces to drop */
	bool dry_run;

	List *done;
	Oid blocked; /* the table that could not be dropped */
	bool worked;
} DropBatch;

static MemoryContext script_memory;
static List *postponed; /* of Drops, in the script's order */

/* This is true from the start of a script until it first creates something. */
static bool cleaning;

static void
run(void *context)
{
	const Drop *drop = context;
	PlannedStmt *statement = makeNode(PlannedStmt);

	statement->commandType = CMD_UTILITY;
	statement->utilityStmt = drop->node;
	statement->stmt_location = -1;
	ProcessUtility(statement, drop->sql, true, PROCESS_UTILITY_QUERY, NULL,
				   NULL, None_Receiver, NULL);
	CommandCounterIncrement();
}

static void
postpone(const Drop *drop)
{
	MemoryContext outer = MemoryContextSwitchTo(script_memory);
	Drop *copy = palloc(sizeof(Drop));

	*copy = *drop;
	copy->node = copyObjectImpl(drop->node);
	copy->sql = pstrdup(drop->sql);
	postponed = lappend(postponed, copy);
	MemoryContextSwitchTo(outer);
	ereport(
		WARNING,
		errmsg(
			"postponing this drop until the restore replaces the DynamoDB table that it affects"));
}

/*
 * Returns the tables that have a postponed piece or, if pieces is false, a
 * postponed DROP TABLE.
 */
static List *
postponed_tables(bool pieces)
{
	List *tables = NIL;
	const ListCell *cell;

	foreach(cell, postponed)
	{
		const Drop *drop = lfirst(cell);

		if (OidIsValid(drop->table) && drop->is_piece == pieces)
			tables = list_append_unique_oid(tables, drop->table);
	}
	return tables;
}

/*
 * Runs the postponed drops of pieces, or else of other objects.  A piece that
 * fails counts as done, since it may be gone already.  Any other object may
 * still be blocked.
 */
static void
run_postponed(DropBatch *batch, bool pieces)
{
	const ListCell *cell;

	foreach(cell, postponed)
	{
		Drop *drop = lfirst(cell);

		if (drop->is_piece != pieces ||
			(OidIsValid(drop->table) &&
			 !list_member_oid(batch->tables, drop->table)))
			continue;
		if (catch_refusal(run, drop) == NULL || pieces)
			batch->done = lappend(batch->done, drop);
		else if (OidIsValid(drop->table) && !batch->dry_run)
		{
			batch->blocked = drop->table;
			return;
		}
	}
}

static void
run_batch(void *context)
{
	DropBatch *batch = context;

	run_postponed(batch, true);
	run_postponed(batch, false);
	if (!OidIsValid(batch->blocked))
	{
		run(unconstify(Drop *, batch->last));
		batch->worked = true;
	}
	if (batch->dry_run || !batch->worked)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg_internal("undoing the postponed drops"));
}

static void
forget(const List *drops)
{
	const ListCell *cell;

	foreach(cell, drops)
		postponed = list_delete_ptr(postponed, lfirst(cell));
}

/*
 * Tables that refer to each other can only be dropped together, so we try with
 * all the postponed tables, and leave out each that proves blocked.  Returns
 * NULL or the error.
 */
static ErrorData *
try_to_drop_table(const Drop *drop)
{
	List *tables = lappend_oid(postponed_tables(false), drop->table);

	for (;;)
	{
		DropBatch batch = {.last = drop, .tables = tables};
		ErrorData *error = catch_refusal(run_batch, &batch);

		if (error == NULL)
			forget(batch.done);
		if (!OidIsValid(batch.blocked))
			return error;
		tables = list_difference_oid(tables, list_make1_oid(batch.blocked));
		if (batch.blocked == drop->table)
			return error;
	}
}

static bool
is_blocked_only_by_pieces(const Drop *drop)
{
	DropBatch batch = {
		.last = drop,
		.tables = list_concat(postponed_tables(true), postponed_tables(false)),
		.dry_run = true,
	};

	(void) catch_refusal(run_batch, &batch);
	return batch.worked;
}

void
postpone_cancel(Oid table)
{
	ListCell *cell;

	foreach(cell, postponed)
	{
		if (((Drop *) lfirst(cell))->table == table)
			postponed = foreach_delete_current(postponed, cell);
	}
}

static Drop
describe(const Utility *utility)
{
	const RangeVar *name = script_relation(utility->node);
	const Table *table = name ? table_named_by(name) : NULL;
	Oid relid = table ? owned_relation(name) : InvalidOid;
	Drop drop = {utility->node, unconstify(char *, utility->sql)};

	if (!OidIsValid(relid))
		return drop;
	drop.is_piece = !IsA(drop.node, DropStmt) ||
					((DropStmt *) drop.node)->removeType != OBJECT_TABLE;
	if (drop.is_piece || relid == table->relid)
		drop.table = table->relid;
	return drop;
}

/* A postponed drop runs in a subtransaction, which not every drop can do. */
static bool
can_wait(const Node *node)
{
	return IsA(node, AlterTableStmt) ||
		   (IsA(node, DropStmt) && !((const DropStmt *) node)->concurrent);
}

void
postpone_drop(const Utility *utility)
{
	Drop drop = describe(utility);
	ErrorData *error;

	/* Other scripts may look like a restore, but few turn off row_security. */
	if (!cleaning || row_security || !can_wait(drop.node) ||
		(postponed == NIL && !drop.is_piece))
	{
		utility_run(utility);
		return;
	}
	if (drop.is_piece)
	{
		postpone(&drop);
		return;
	}

	error = OidIsValid(drop.table) ? try_to_drop_table(&drop) :
									 catch_refusal(run, &drop);
	if (error == NULL)
		return;
	if (error->sqlerrcode == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST &&
		is_blocked_only_by_pieces(&drop))
	{
		postpone(&drop);
		return;
	}
	if (OidIsValid(drop.table))
		postpone_cancel(drop.table);
	ReThrowError(error);
}

/*
 * Runs the postponed drops of tables that the script never tried to drop.  A
 * script can replace only a table's pieces, as with pg_restore -T.
 */
static void
end_cleaning(void)
{
	DropBatch batch = {
		.tables = list_difference_oid(postponed_tables(true),
									  postponed_tables(false)),
	};

	cleaning = false;
	if (batch.tables == NIL)
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	run_postponed(&batch, true);
	run_postponed(&batch, false);
	PopActiveSnapshot();
}

/*
 * Can the statement come among a script's drops?  The script may there replace
 * a view with one that depends on nothing.
 */
static bool
is_neutral(const Node *node)
{
	return IsA(node, VariableSetStmt) || IsA(node, TransactionStmt) ||
		   (IsA(node, ViewStmt) && ((const ViewStmt *) node)->replace);
}

void
postpone_follow(const Node *node)
{
	if (script_begins(node))
	{
		if (script_memory == NULL)
			script_memory = AllocSetContextCreate(TopMemoryContext,
												  "dynamo postponed drops",
												  ALLOCSET_SMALL_SIZES);
		MemoryContextReset(script_memory);
		postponed = NIL;
		cleaning = true;
	}
	else if (cleaning && !is_neutral(node) && restore_is_running())
		end_cleaning();
}
