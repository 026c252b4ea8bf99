/*
 * Who may read a stream, and how much of it.
 *
 * A record's row may be long gone, so the table's present SELECT policies are
 * evaluated, as the reader, on a row made from the record.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "core/durability/durability.h"
#include "core/request/context.h"
#include "core/table/definition.h"
#include "core/table/keys.h"
#include "core/util/statement.h"
#include "features/auth/policy/decision.h"
#include "features/auth/row_policies.h"
#include "features/stream/access.h"

enum
{
	ROW_PK,
	ROW_SK,
	ROW_ITEM,
	ROW_COLUMN_COUNT
};

static const char *const row_columns[ROW_COLUMN_COUNT] = {"pk", "sk", "item"};

struct Policies
{
	const Table *table;
	bool has_column[ROW_COLUMN_COUNT];
	PlannedStmt *plan; /* gives a row if the parameters' row is visible */
};

static void
change_readers(const char *sql, const Table *table, Oid role)
{
	Arguments arguments = arguments_of_text(table_id(table));

	argument_add(&arguments, REGROLEOID, ObjectIdGetDatum(role));
	statement_run_internal(sql, &arguments, NULL, NULL);
	durability_note_write_of_all();
}

void
access_grant(const Table *table, Oid role)
{
	(void) GetUserNameFromId(role, false);
	change_readers("INSERT INTO dynamo_internal.stream_readers "
				   "VALUES ($1, $2) ON CONFLICT DO NOTHING",
				   table, role);
}

void
access_revoke(const Table *table, Oid role)
{
	change_readers("DELETE FROM dynamo_internal.stream_readers "
				   "WHERE table_id = $1 AND role = $2",
				   table, role);
}

static bool
is_granted(const Stream *stream)
{
	Arguments arguments = arguments_of_text(stream->table_id);

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(GetUserId()));
	return statement_run_internal("SELECT FROM dynamo_internal.stream_readers "
								  "WHERE table_id = $1 "
								  "AND pg_has_role($2, role, 'USAGE')",
								  &arguments, NULL, NULL) > 0;
}

bool
access_stream_exists(const Table *table, const char *label)
{
	List *streams = streams_named(table->name);
	const ListCell *cell;

	foreach(cell, streams)
	{
		const Stream *stream = lfirst(cell);

		if (stream->relid == table->relid &&
			strcmp(stream_label(stream), label) == 0)
			return true;
	}
	return false;
}

/*
 * Locks and returns the stream's table.  If the table has been deleted, this
 * returns NULL and reads *stream again.
 */
static const Table *
lock_table(const Stream **stream)
{
	const Table *table = NULL;
	const Stream *fresh;

	if (OidIsValid((*stream)->relid))
	{
		LockRelationOid((*stream)->relid, AccessShareLock);
		table = catalog_find_relation((*stream)->relid);
	}
	if (table != NULL)
		request_note_table(table->relid);
	if (table == NULL && (fresh = stream_find((*stream)->id)) != NULL)
		*stream = fresh;
	return table;
}

static bool
iam_admits(const Stream *stream, const Table *table, const char *action,
		   Oid owner)
{
	Access access = {action, str_from_cstring(stream->table_name),
					 psprintf("stream/%s", stream_label(stream)), owner,
					 str_from_cstring(stream->table_id)};

	access_set_resource(&access, table,
						table ? table->definition : stream->last_definition);
	if (strcmp(action, "GetRecords") == 0)
	{
		for (int i = 0; i < stream->key_count; i++)
			context_add(&access.context, CONTEXT_ATTRIBUTES,
						stream->key_names[i]);
		access.context.unbounded[CONTEXT_LEADING_KEYS] = true;
		access.context.unbounded[CONTEXT_ATTRIBUTES] = stream->view !=
													   VIEW_KEYS_ONLY;
	}
	return policy_admits(&access);
}

/*
 * A deleted table's row-level security policies are gone, so if it had any,
 * grantees who were subject to them are refused.
 */
void
access_check(const Stream *stream, const char *action)
{
	const Table *table = lock_table(&stream);
	Oid owner = table ? table->owner : stream->last_owner;
	bool governed = table == NULL || policies_may_govern(table);
	bool allowed = governed && iam_admits(stream, table, action, owner);

	if (has_privs_of_role(GetUserId(), owner))
		return;
	if (table != NULL || !stream->had_policies ||
		has_bypassrls_privilege(GetUserId()))
	{
		if (is_granted(stream))
			return;
		if (allowed && table != NULL)
			row_policy_require(table);
		if (allowed)
			return;
	}
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for the stream of table %s",
				   stream->table_name),
			errhint("The table's owner can call dynamo_grant_stream()."));
}

void
access_check_denial(const Table *table, const Stream *stream,
					const char *action, const char *part)
{
	Access access = {action, str_from_cstring(stream->table_name), part,
					 table ? table->owner : stream->last_owner,
					 str_from_cstring(stream->table_id)};

	access_set_resource(&access, table,
						table ? table->definition : stream->last_definition);
	context_reach_all(&access.context);
	(void) policy_admits(&access);
}

/*
 * Returns the condition that a row passes at least one permissive policy and
 * every restrictive one.
 */
static Node *
policy_condition(const Table *table)
{
	List *any = lappend(row_policy_conditions(table, true),
						makeBoolConst(false, false));

	return (Node *) make_andclause(
		lappend(row_policy_conditions(table, false), make_orclause(any)));
}

static Node *
column_as_parameter(Var *column, replace_rte_variables_context *context)
{
	const Policies *policies = context->callback_arg;
	const char *name = get_attname(policies->table->relid, column->varattno,
								   true);
	Param *parameter = makeNode(Param);

	parameter->paramkind = PARAM_EXTERN;
	parameter->paramtype = column->vartype;
	parameter->paramtypmod = column->vartypmod;
	parameter->paramcollid = column->varcollid;
	parameter->location = -1;
	for (int i = 0; name != NULL && i < ROW_COLUMN_COUNT; i++)
	{
		if (policies->has_column[i] && strcmp(name, row_columns[i]) == 0)
			parameter->paramid = i + 1;
	}
	if (parameter->paramid == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("row-level security needs a column that the stream "
					   "does not hold"),
				errhint("A policy may use pk and sk, and with "
						"NEW_AND_OLD_IMAGES, item."));
	return (Node *) parameter;
}

/*
 * The query is built from the policies' parse trees, since their text would
 * depend on settings.
 */
static PlannedStmt *
plan_condition(Policies *policies)
{
	Query *query = makeNode(Query);
	Node *condition = policy_condition(policies->table);

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->hasSubLinks = checkExprHasSubLink(condition);
	query->jointree = makeFromExpr(NIL,
								   replace_rte_variables(condition, 1, 0,
														 column_as_parameter,
														 policies, NULL));
	AcquireRewriteLocks(query, true, false);
	return pg_plan_query(linitial(QueryRewrite(query)), NULL, 0, NULL);
}

Policies *
access_policies(const Stream *stream)
{
	const Table *table = lock_table(&stream);
	Policies *policies;

	if (table == NULL ||
		check_enable_rls(table->relid, InvalidOid, false) != RLS_ENABLED)
		return NULL;

	/* A policy may read any row. */
	durability_note_read_of_all();

	policies = palloc(sizeof(Policies));
	policies->table = table;
	policies->has_column[ROW_PK] = true;
	policies->has_column[ROW_SK] = table_has_sort_key(table);
	policies->has_column[ROW_ITEM] = stream->view == VIEW_NEW_AND_OLD_IMAGES;
	policies->plan = plan_condition(policies);
	return policies;
}

static ParamListInfo
row_parameters(const Table *table, const Jsonb *item)
{
	const KeyAttribute *attributes = table->key.attributes;
	ParamListInfo row = makeParamList(ROW_COLUMN_COUNT);
	Key key = key_from_stored(table, item);

	row->params[ROW_PK] = (ParamExternData){key.pk, .ptype = key_column_type(
														attributes[0].type)};
	row->params[ROW_SK] =
		(ParamExternData){key.sk, key.sort == NULL,
						  .ptype = key_column_type(
							  attributes[table->key.count - 1].type)};
	row->params[ROW_ITEM] = (ParamExternData){PointerGetDatum(item),
											  .ptype = JSONBOID};
	return row;
}

static bool
is_visible(const Policies *policies, const Jsonb *item)
{
	QueryDesc *query;
	bool visible;

	if (item == NULL)
		return false;
	query = CreateQueryDesc(policies->plan, "row-level security on a stream",
							GetActiveSnapshot(), InvalidSnapshot,
							None_Receiver,
							row_parameters(policies->table, item), NULL, 0);
	ExecutorStart(query, 0);
	executor_run_to_end(query);
	visible = query->estate->es_processed > 0;
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	return visible;
}

bool
access_filter(const Policies *policies, Record *record)
{
	if (!policies->has_column[ROW_ITEM])
		return is_visible(policies, record->keys);

	if (!is_visible(policies, record->old_image))
	{
		record->old_image = NULL;
		record->event = EVENT_INSERT;
	}
	if (!is_visible(policies, record->new_image))
	{
		record->new_image = NULL;
		record->event = EVENT_REMOVE;
	}
	return record->old_image != NULL || record->new_image != NULL;
}
