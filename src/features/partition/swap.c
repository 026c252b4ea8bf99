/*
 * Puts a partition's halves in its place.
 *
 * Requests wait meanwhile, so nothing here may read a row.  ATTACH PARTITION
 * would, to check the bound and the foreign keys, unless the table has such
 * constraints already.  Each is added without a check: the rows are the
 * source's, which satisfy them.
 */
#include "postgres.h"

#include "access/nbtxlog.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/partition.h"
#include "nodes/makefuncs.h"
#include "partitioning/partbounds.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/util/compat.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/partition/swap.h"

#define BOUND_CONSTRAINT "dynamo#bound"

/* This uses VACUUM's horizon, so it covers standbys that send feedback. */
bool
swap_is_safe(const Split *split, FullTransactionId copied_by)
{
	Relation source = table_open(split->source, AccessShareLock);
	TransactionId horizon = GetOldestNonRemovableTransactionId(source);
	FullTransactionId next = ReadNextFullTransactionId();
	uint32 age = XidFromFullTransactionId(next) - horizon;

	table_close(source, NoLock);
	return U64FromFullTransactionId(copied_by) + age <
		   U64FromFullTransactionId(next);
}

/*
 * Standbys that send no feedback must cancel their older snapshots, as they do
 * for VACUUM.  Replaying a btree page-reuse record does that and nothing else.
 */
static void
warn_standbys(Relation source, FullTransactionId copied_by)
{
	xl_btree_reuse_page record = btree_reuse_record(source, copied_by);

	if (!XLogStandbyInfoActive())
		return;
	XLogBeginInsert();
	XLogRegisterData((char *) &record, SizeOfBtreeReusePage);
	(void) XLogInsert(RM_BTREE_ID, XLOG_BTREE_REUSE_PAGE);
}

static List *
append_statements(List *statements, const char *function, Oid source,
				  const char *half)
{
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(source));
	argument_add_text(&arguments, half);
	statement_run_internal(psprintf("SELECT dynamo_internal.%s($1, $2)",
									function),
						   &arguments, collect_texts, &statements);
	return statements;
}

Swap
swap_prepare(const Split *split)
{
	const char *parent = split->index ? split->index->relation :
										split->table->relation;
	Swap swap = {0};

	for (int n = 0; n < HALVES; n++)
	{
		HashBound bound = half_bound(split->bound, n);
		char *half = quote_qualified_identifier(INTERNAL_SCHEMA,
												half_name(split, n));
		List *sql = append_statements(swap.statements, "split_preparations",
									  split->source, half);

		sql = lappend(sql,
					  psprintf("ALTER TABLE %s ATTACH PARTITION %s FOR "
							   "VALUES WITH (MODULUS %d, REMAINDER %d)",
							   parent, half, bound.modulus, bound.remainder));
		sql = lappend(sql, psprintf("ALTER TABLE %s DROP CONSTRAINT "
									"\"" BOUND_CONSTRAINT "\"",
									half));
		swap.statements = append_statements(sql, "split_finishes",
											split->source, half);
		swap.halves[n] = half_relid(split, n);
	}
	return swap;
}

/* conditions, which must all hold, are in terms of the columns of from. */
static Constraint *
check_constraint(const char *name, List *conditions, Relation from,
				 Relation half)
{
	Constraint *check = makeNode(Constraint);

	check->contype = CONSTR_CHECK;
	check->conname = pstrdup(name);
	check->location = -1;
	check->cooked_expr = nodeToString(make_ands_explicit(
		map_partition_varattnos(conditions, 1, half, from)));
	check->initially_valid = true;
	constraint_set_enforced(check, true);
	return check;
}

/*
 * The constraint is built as a tree.  Parsed from text, it would differ in
 * collation from the one that ATTACH PARTITION looks for.
 */
static Constraint *
bound_constraint(Relation parent, Relation half, HashBound bound)
{
	PartitionBoundSpec *spec = makeNode(PartitionBoundSpec);

	spec->strategy = PARTITION_STRATEGY_HASH;
	spec->modulus = bound.modulus;
	spec->remainder = bound.remainder;
	return check_constraint(BOUND_CONSTRAINT,
							get_qual_from_partbound(parent, spec), parent,
							half);
}

static void
add_checks(Relation parent, Relation source, Oid relid, HashBound bound)
{
	Relation half = table_open(relid, NoLock);
	const TupleConstr *existing = RelationGetDescr(source)->constr;
	List *checks = list_make1(bound_constraint(parent, half, bound));

	for (int i = 0; existing != NULL && i < existing->num_check; i++)
	{
		const ConstrCheck *original = &existing->check[i];
		Constraint *check =
			check_constraint(original->ccname,
							 list_make1(stringToNode(original->ccbin)), source,
							 half);

		check->initially_valid = original->ccvalid;
		check->skip_validation = !original->ccvalid;
		check->is_no_inherit = original->ccnoinherit;
		constraint_set_enforced(check, original->ccenforced);
		checks = lappend(checks, check);
	}
	(void) AddRelationNewConstraints(half, NIL, checks, false, true, true,
									 NULL);
	table_close(half, NoLock);
	CommandCounterIncrement();
}

/*
 * Runs a utility statement.  A foreign key that it adds is marked valid
 * without a check, as one in CREATE TABLE is.
 */
static void
run_unchecked(const char *sql)
{
	PlannedStmt *statement = makeNode(PlannedStmt);
	Node *tree = linitial_node(RawStmt, pg_parse_query(sql))->stmt;

	if (IsA(tree, AlterTableStmt))
	{
		AlterTableCmd *command = linitial(((AlterTableStmt *) tree)->cmds);

		if (command->subtype == AT_AddConstraint)
			castNode(Constraint, command->def)->skip_validation = true;
	}
	statement->commandType = CMD_UTILITY;
	statement->utilityStmt = tree;
	ProcessUtility(statement, sql, false, PROCESS_UTILITY_SUBCOMMAND, NULL,
				   NULL, None_Receiver, NULL);
	CommandCounterIncrement();
}

void
swap_perform(const Split *split, const Swap *swap, FullTransactionId copied_by)
{
	Relation parent = table_open(split->parent, NoLock);
	Relation source = table_open(split->source, NoLock);
	const ListCell *cell;

	Assert(CheckRelationLockedByMe(parent, AccessExclusiveLock, false));
	Assert(CheckRelationLockedByMe(source, AccessExclusiveLock, false));

	warn_standbys(source, copied_by);
	for (int n = 0; n < HALVES; n++)
	{
		half_publish(swap->halves[n]);
		add_checks(parent, source, swap->halves[n],
				   half_bound(split->bound, n));
	}
	table_close(source, NoLock);
	table_close(parent, NoLock);

	performDeletion(&(ObjectAddress){RelationRelationId, split->source},
					DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	foreach(cell, swap->statements)
		run_unchecked(lfirst(cell));
}
