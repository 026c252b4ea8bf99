/*
 * Hands a table's subscriptions, tags and resource policies on to the one that
 * replaces it.
 *
 * The dump may lack them.  So the transaction in which a restore drops a table
 * also saves its tags and policies in dynamo_internal.replaced_tables, and
 * gives each subscription a successor that has no stream, and so is BROKEN.
 * They then survive a restore that is interrupted and run again.  The old
 * subscription reads the old stream to its end, as after any DROP TABLE.
 *
 * If CreateTable takes the name instead, a trigger discards all of this.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/datum.h"

#include "core/store/restore.h"
#include "core/table/definition.h"
#include "core/util/statement.h"
#include "core/util/utility.h"
#include "features/dump/parts.h"
#include "features/dump/replace.h"
#include "features/dump/script.h"

/*
 * Locks and returns the table that a superuser's restore is dropping.  Returns
 * NULL for any other statement.
 */
static const Table *
dropped_table(const Node *node)
{
	const DropStmt *statement = (const DropStmt *) node;
	const RangeVar *name;
	const Table *table;

	if (!IsA(node, DropStmt) || statement->removeType != OBJECT_TABLE ||
		list_length(statement->objects) != 1 || !restore_is_running() ||
		!superuser())
		return NULL;
	name = script_relation(node);
	table = table_named_by(name);
	if (table == NULL || owned_relation(name) != table->relid)
		return NULL;
	LockRelationOid(table->relid, AccessExclusiveLock);
	return catalog_find_relation(table->relid);
}

static bool
collect_array(TupleTableSlot *row, void *arguments)
{
	argument_add(arguments,
				 TupleDescAttr(row->tts_tupleDescriptor, 0)->atttypid,
				 datumCopy(row->tts_values[0], false, -1));
	return true;
}

static void
drop_and_hand_on(const Utility *utility, const Table *table)
{
	Arguments name = arguments_of_text(table->name);
	Arguments subscriptions = {0};

	statement_run_internal(
		"INSERT INTO dynamo_internal.replaced_tables "
		"SELECT name, definition -> 'Tags', "
		"definition -> '" RESOURCE_POLICIES "', false "
		"FROM dynamo_internal.tables WHERE name = $1 ON CONFLICT (name) "
		"DO UPDATE SET tags = excluded.tags, restored = false, "
		"resource_policies = excluded.resource_policies",
		&name, NULL, NULL);
	statement_run_internal(
		"SELECT coalesce(array_agg(u), '{}') "
		"FROM dynamo_internal.subscriptions u "
		"WHERE table_name = $1 AND table_deleted_at IS NULL "
		"AND role IN (SELECT oid FROM pg_roles)",
		&name, collect_array, &subscriptions);
	utility_run(utility);
	CommandCounterIncrement();
	statement_run_internal(
		"INSERT INTO dynamo_internal.subscriptions SELECT successor.* "
		"FROM unnest($1) u, jsonb_populate_record(u, jsonb_build_object("
		"'id', gen_random_uuid(), 'stream', 0, 'checkpoint', 0)) successor",
		&subscriptions, NULL, NULL);
}

/* A policy that was in force wins over the dump's, which may lack a Deny. */
static void
inherit_policies(const Arguments *name, Json *definition)
{
	Jsonb *stored = NULL;
	const Json *policies;

	statement_run_internal("SELECT resource_policies "
						   "FROM dynamo_internal.replaced_tables "
						   "WHERE name = $1 AND NOT restored",
						   name, collect_jsonb, &stored);
	policies = stored ? json_from_jsonb(stored) : NULL;
	for (int i = 0; policies != NULL && i < policies->count; i++)
		json_set(json_ensure(definition, RESOURCE_POLICIES, JSON_OBJECT),
				 str_to_cstring(policies->members[i].name),
				 policies->members[i].value);
}

void
replace_inherit(const char *name, Json *definition)
{
	Arguments arguments = arguments_of_text(name);
	Jsonb *tags = NULL;

	inherit_policies(&arguments, definition);
	statement_run_internal("UPDATE dynamo_internal.replaced_tables "
						   "SET restored = true "
						   "WHERE name = $1 AND NOT restored RETURNING tags",
						   &arguments, collect_jsonb, &tags);
	if (tags == NULL || json_get(definition, "Tags") != NULL)
		return;
	json_set(definition, "Tags", json_from_jsonb(tags));
	json_set(definition, TAGS_LEFT_OUT, NULL);
}

bool
replace_give_up_tags(const Table *table)
{
	Arguments arguments = arguments_of_text(table->name);

	return statement_run_internal(
			   "DELETE FROM dynamo_internal.replaced_tables r "
			   "USING dynamo_internal.tables t WHERE r.name = $1 "
			   "AND t.name = $1 AND r.tags = t.definition -> 'Tags' "
			   "AND NOT dynamo_internal.stays($1)",
			   &arguments, NULL, NULL) > 0;
}

static void
around_utility(const Utility *utility)
{
	const Table *table = dropped_table(utility->node);

	if (table != NULL)
		drop_and_hand_on(utility, table);
	else
		utility_run(utility);
}

void
replace_init(void)
{
	utility_wrap(around_utility);
}
