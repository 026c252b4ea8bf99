/* The forms of the statements that pg_dump writes. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_statistic_ext.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "features/dump/script.h"

bool
script_begins(const Node *node)
{
	const VariableSetStmt *statement = (const VariableSetStmt *) node;

	return IsA(node, VariableSetStmt) && statement->name != NULL &&
		   strcmp(statement->name, "check_function_bodies") == 0;
}

const AlterTableCmd *
script_alteration(const Node *node)
{
	const AlterTableStmt *statement = (const AlterTableStmt *) node;

	return IsA(node, AlterTableStmt) && list_length(statement->cmds) == 1 ?
			   linitial(statement->cmds) :
			   NULL;
}

bool
script_drops(const Node *node)
{
	const AlterTableCmd *command = script_alteration(node);

	if (command != NULL)
		return command->subtype == AT_DropConstraint ||
			   (command->subtype == AT_ColumnDefault && command->def == NULL);
	return strncmp(CreateCommandName(unconstify(Node *, node)), "DROP ",
				   strlen("DROP ")) == 0;
}

static const RangeVar *
name_of(Oid relid)
{
	char *name = get_rel_name(relid);

	return name ? makeRangeVar(get_namespace_name(get_rel_namespace(relid)),
							   name, -1) :
				  NULL;
}

static const RangeVar *
relation_of_index(const RangeVar *index)
{
	return name_of(
		IndexGetRelation(RangeVarGetRelid(index, NoLock, true), true));
}

static const RangeVar *
relation_of_statistics(List *name)
{
	HeapTuple tuple =
		SearchSysCache1(STATEXTOID,
						ObjectIdGetDatum(
							get_statistics_object_oid(name, true)));
	Oid relid;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	relid = ((Form_pg_statistic_ext) GETSTRUCT(tuple))->stxrelid;
	ReleaseSysCache(tuple);
	return name_of(relid);
}

static const RangeVar *
relation_of_object(ObjectType type, Node *object)
{
	List *name = (List *) object;

	switch (type)
	{
		case OBJECT_TABLE:
			return makeRangeVarFromNameList(name);
		case OBJECT_INDEX:
			return relation_of_index(makeRangeVarFromNameList(name));
		case OBJECT_STATISTIC_EXT:
			return relation_of_statistics(name);
		case OBJECT_COLUMN:
		case OBJECT_POLICY:
		case OBJECT_RULE:
		case OBJECT_TABCONSTRAINT:
		case OBJECT_TRIGGER:
			return list_length(name) == 3 ?
					   makeRangeVar(strVal(linitial(name)),
									strVal(lsecond(name)), -1) :
					   NULL;
		default:
			return NULL;
	}
}

static const RangeVar *
relation_of_grant(const GrantStmt *statement)
{
	return statement->targtype == ACL_TARGET_OBJECT &&
				   statement->objtype == OBJECT_TABLE ?
			   linitial(statement->objects) :
			   NULL;
}

static const RangeVar *
relation_of_statistics_source(const CreateStatsStmt *statement)
{
	const Node *source = linitial(statement->relations);

	return IsA(source, RangeVar) ? (const RangeVar *) source : NULL;
}

const RangeVar *
script_relation(const Node *node)
{
#define AS(type) ((const type *) node)
	switch (nodeTag(node))
	{
		case T_AlterOwnerStmt:
			return relation_of_object(AS(AlterOwnerStmt)->objectType,
									  AS(AlterOwnerStmt)->object);
		case T_AlterStatsStmt:
			return relation_of_statistics(AS(AlterStatsStmt)->defnames);
		case T_AlterTableStmt:
			return AS(AlterTableStmt)->objtype == OBJECT_INDEX ?
					   relation_of_index(AS(AlterTableStmt)->relation) :
					   AS(AlterTableStmt)->relation;
		case T_CommentStmt:
			return relation_of_object(AS(CommentStmt)->objtype,
									  AS(CommentStmt)->object);
		case T_CreatePolicyStmt:
			return AS(CreatePolicyStmt)->table;
		case T_CreateStatsStmt:
			return relation_of_statistics_source(AS(CreateStatsStmt));
		case T_CreateStmt:
			return AS(CreateStmt)->relation;
		case T_CreateTrigStmt:
			return AS(CreateTrigStmt)->relation;
		case T_DropStmt:
			return relation_of_object(AS(DropStmt)->removeType,
									  linitial(AS(DropStmt)->objects));
		case T_GrantStmt:
			return relation_of_grant(AS(GrantStmt));
		case T_IndexStmt:
			return AS(IndexStmt)->relation;
		case T_RuleStmt:
			return AS(RuleStmt)->relation;
		case T_SecLabelStmt:
			return relation_of_object(AS(SecLabelStmt)->objtype,
									  AS(SecLabelStmt)->object);
		default:
			return NULL;
	}
#undef AS
}
