/*
 * Shows pgaudit the statements on items that it would otherwise miss.
 *
 * pgaudit skips a statement that runs as a role of which the session's user is
 * no member, as ours do when they run as the table's owner.  And it does not
 * know that a global index holds the items of a table that it is to watch.
 *
 * So a stand-in goes through the executor's hooks, as the session's user.  It
 * has the real statement's command, text and parameters, and names the table.
 * Its plan is empty and is never run, so it reaches no row and no user's code.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_authid.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"

#include "core/store/pgaudit.h"
#include "core/util/compat.h"

/* It can only be preloaded, so the answer never changes. */
bool
pgaudit_is_loaded(void)
{
	static bool is_known;
	static bool is_loaded;

	if (!is_known)
		is_loaded = GetConfigOption("pgaudit.log", true, false) != NULL;
	is_known = true;
	return is_loaded;
}

/* Sets the command, and returns the privileges that its statement needs. */
static AclMode
set_command(PlannedStmt *statement, CommandTag tag)
{
	switch (tag)
	{
		case CMDTAG_INSERT:
			statement->commandType = CMD_INSERT;
			return ACL_SELECT | ACL_INSERT | ACL_UPDATE;
		case CMDTAG_UPDATE:
			statement->commandType = CMD_UPDATE;
			return ACL_SELECT | ACL_UPDATE;
		case CMDTAG_DELETE:
			statement->commandType = CMD_DELETE;
			return ACL_SELECT | ACL_DELETE;
		default:
			statement->commandType = CMD_SELECT;
			return ACL_SELECT;
	}
}

static PlannedStmt *
plan_stand_in(const Table *table, CommandTag tag)
{
	PlannedStmt *statement = makeNode(PlannedStmt);
	AclMode privileges = set_command(statement, tag);
	LOCKMODE lock = privileges == ACL_SELECT ? AccessShareLock :
											   RowExclusiveLock;
	Relation relation = table_open(table->relid, lock);
	ParseState *parser = make_parsestate(NULL);
	PermissionCheck *check;

	(void) addRangeTableEntryForRelation(parser, relation, lock, NULL, false,
										 true);
	table_close(relation, NoLock);
	check = linitial(plan_take_relations(statement, parser));
	check->requiredPerms = privileges;

	/* The real statement checks the privileges. */
	check->checkAsUser = BOOTSTRAP_SUPERUSERID;
	statement->planTree = (Plan *) makeNode(Result);
	return statement;
}

/* An error restores the user, as it does for a SECURITY DEFINER function. */
static void
start_and_end(QueryDesc *stand_in)
{
	Oid user;
	int restrictions;

	GetUserIdAndSecContext(&user, &restrictions);
	SetUserIdAndSecContext(GetSessionUserId(),
						   restrictions | SECURITY_LOCAL_USERID_CHANGE);
	ExecutorStart(stand_in, EXEC_FLAG_EXPLAIN_ONLY);
	ExecutorEnd(stand_in);
	SetUserIdAndSecContext(user, restrictions);
}

void
pgaudit_announce(const Table *table, bool on_index, SPIPlanPtr plan,
				 const Arguments *arguments)
{
	const CachedPlanSource *real;
	QueryDesc *stand_in;
	MemoryContext outer;

	if (!(on_index || table->as_owner) || !pgaudit_is_loaded() ||
		(!on_index && is_member_of_role(GetSessionUserId(), GetUserId())))
		return;

	/* pgaudit forgets a failed statement only when its memory is freed. */
	outer = MemoryContextSwitchTo(
		AllocSetContextCreate(CurTransactionContext,
							  "dynamo audited statement",
							  ALLOCSET_SMALL_SIZES));
	real = linitial(SPI_plan_get_plan_sources(plan));
	stand_in = CreateQueryDesc(plan_stand_in(table, real->commandTag),
							   real->query_string, GetActiveSnapshot(),
							   InvalidSnapshot, None_Receiver,
							   arguments_to_parameters(arguments), NULL, 0);
	start_and_end(stand_in);
	FreeQueryDesc(stand_in);
	MemoryContextDelete(MemoryContextSwitchTo(outer));
}
