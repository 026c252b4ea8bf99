/*
 * Makes a view from version 1.0 show true values, as a new one does.
 *
 * Nothing marks the views that dynamo_create_view() made, so they are known by
 * their shape.  This runs as a superuser on anybody's view.  So it edits the
 * view's stored query tree, and never handles its text or runs any of it.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteDefine.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteSupport.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/util/role.h"
#include "sql/view/true_values.h"

PG_FUNCTION_INFO_V1(dynamo_update_view);

/* Returns the table whose rows the query only filters, or InvalidOid. */
static Oid
source_table(const Query *query)
{
	const List *from = query->jointree->fromlist;
	const RangeTblEntry *entry;

	if (list_length(from) != 1 || !IsA(linitial(from), RangeTblRef) ||
		query->groupClause != NIL || query->distinctClause != NIL ||
		query->sortClause != NIL || query->hasSubLinks)
		return InvalidOid;
	entry = rt_fetch(linitial_node(RangeTblRef, from)->rtindex, query->rtable);
	if (entry->rtekind != RTE_RELATION ||
		get_rel_namespace(entry->relid) !=
			get_namespace_oid(TABLE_SCHEMA, false))
		return InvalidOid;
	return entry->relid;
}

static bool
is_column(const Expr *expression, Oid table, const char *name)
{
	return IsA(expression, Var) &&
		   ((const Var *) expression)->varattno == get_attnum(table, name);
}

static bool
is_accessor(const Expr *expression)
{
	return IsA(expression, FuncExpr) &&
		   getExtensionOfObject(ProcedureRelationId,
								((const FuncExpr *) expression)->funcid) ==
			   get_extension_oid("dynamo", false);
}

/* The key columns come first, and each of the others is an accessor's. */
static bool
has_generated_columns(const Query *query, Oid table)
{
	int keys = get_attnum(table, "sk") == InvalidAttrNumber ? 1 : 2;
	const ListCell *cell;

	foreach(cell, query->targetList)
	{
		const Expr *shown = lfirst_node(TargetEntry, cell)->expr;
		int position = foreach_current_index(cell);

		if (position < keys ?
				!is_column(shown, table, position == 0 ? "pk" : "sk") :
				!is_accessor(shown))
			return false;
	}
	return list_length(query->targetList) >= keys;
}

static Expr *
true_value(Expr *shown, Oid table)
{
	PGFunction function = function_on_column((Node *) shown);
	Oid type = exprType((Node *) shown);

	if (is_column(shown, table, "pk") && type != NUMERICOID)
		return internal_call("true_key",
							 list_make2(shown,
										makeVar(((Var *) shown)->varno,
												get_attnum(table, "item"),
												JSONBOID, -1, InvalidOid, 0)));
	if (IsA(shown, Var) && type == TEXTOID)
		return internal_call("unescape", list_make1(shown));
	if (function == dynamo_text)
		return accessor_renamed((FuncExpr *) shown, "dynamo_text");
	if (function == dynamo_text_array)
		return accessor_renamed((FuncExpr *) shown, "dynamo_text_array");
	if (function == dynamo_jsonb)
		return accessor_renamed((FuncExpr *) shown, "dynamo_jsonb");
	return shown;
}

/*
 * A dump has the entity's constant in its stored form, but compares it with
 * today's dynamo_text().  If the constant has escapes, this restores the
 * comparison with the stored form.
 */
static void
keep_entity(Node *where)
{
	OpExpr *test = is_andclause(where) ? linitial(((BoolExpr *) where)->args) :
										 (OpExpr *) where;
	const Const *entity;
	Str stored;

	if (!is_opclause(test) ||
		function_on_column(linitial(test->args)) != dynamo_true_text)
		return;
	entity = llast(test->args);
	if (!IsA(entity, Const) || entity->consttype != TEXTOID ||
		entity->constisnull)
		return;
	stored = bytes_from_datum(entity->constvalue);
	if (escape_original_length(stored) != stored.len)
		linitial(test->args) = accessor_renamed(linitial(test->args),
												"dynamo_stored_text");
}

/* Returns NULL if dynamo_create_view() did not make the view. */
static Query *
updated_query(Relation view)
{
	Query *query;
	Oid table;
	ListCell *cell;

	if (view->rd_rel->relkind != RELKIND_VIEW ||
		!RelationHasSecurityInvoker(view))
		return NULL;
	query = copyObjectImpl(get_view_query(view));
	table = source_table(query);
	if (!OidIsValid(table) || !has_generated_columns(query, table))
		return NULL;

	foreach(cell, query->targetList)
	{
		TargetEntry *column = lfirst(cell);

		column->expr = true_value(column->expr, table);
		if (!IsA(column->expr, Var))
		{
			column->resorigtbl = InvalidOid;
			column->resorigcol = InvalidAttrNumber;
		}
	}
	keep_entity(query->jointree->quals);
	return query;
}

/* DefineQueryRewrite() checks that the caller owns the view. */
Datum
dynamo_update_view(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	Relation view = table_open(relid, ShareUpdateExclusiveLock);
	Query *query = updated_query(view);

	table_close(view, NoLock);
	if (query != NULL)
		(void) DefineQueryRewrite(ViewSelectRuleName, relid, NULL, CMD_SELECT,
								  true, true, list_make1(query));
	PG_RETURN_VOID();
}
