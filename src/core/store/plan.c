/* Saved plans, and how the planner is kept on the index for them. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "optimizer/planner.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/syscache.h"

#include "core/store/direct_partition.h"
#include "core/store/plan.h"
#include "core/table/names.h"
#include "core/util/compat.h"
#include "core/util/config.h"
#include "core/util/invalidation.h"

/*
 * These mark our statements for the planner hook.  PostgreSQL uses low bits.
 */
#define CURSOR_OPT_AS_OWNER 0x08000000
#define CURSOR_OPT_DYNAMO 0x10000000
#define CURSOR_OPT_DIRECT 0x20000000
#define CURSOR_OPT_DISTRIBUTED 0x40000000

/*
 * These start a statement's text, and tell the hook which relation is meant.
 */
#define PARTITION_LABEL "/* partition %u */ "
#define AS_OWNER_LABEL "/* table %u */ "

typedef struct SavedPlan
{
	PlanId id;
	SPIPlanPtr plan;
	const char *partition_name; /* as the statement's text has it */
} SavedPlan;

static planner_hook_type next_planner;

/* A hash table of SavedPlan, made for the first plan. */
static TablePrivate saved_plans = {sizeof(HTAB *)};

/*
 * Merges the row-level security conditions into the statement's own.  The
 * planner will not use a condition for an index scan under row-level security
 * unless its operator is marked leakproof.  numeric's operators are not, so
 * GetItem would read the whole table.  Our conditions leak nothing (see
 * plan_save()), so the policies need not run before them.
 */
static void
merge_security_conditions(Query *query)
{
	RangeTblEntry *relation;
	ListCell *cell;

	if (query->commandType == CMD_INSERT || query->rtable == NIL)
		return;
	relation = linitial(query->rtable);
	foreach(cell, relation->securityQuals)
		query->jointree->quals = make_and_qual(query->jointree->quals,
											   lfirst(cell));
	relation->securityQuals = NIL;
}

/*
 * Skips the privilege check on a partition, because the caller has checked the
 * parent's privileges.  Those cover only the parent's own partition, so this
 * verifies the OID: each new parse looks the name up again, and no lock of
 * ours keeps a schema from being renamed.
 */
static void
waive_privileges(Query *query, const char *sql)
{
	Oid named = linitial_node(RangeTblEntry, query->rtable)->relid;
	const char *label = psprintf(PARTITION_LABEL, named);

	if (strncmp(sql, label, strlen(label)) != 0)
	{
		ResetPlanCache(); /* or this parse would be kept */
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("a partition was renamed during the request"));
	}
	first_permission_check(query)->checkAsUser = BOOTSTRAP_SUPERUSERID;
}

/*
 * Has the table's privileges checked as its owner.  An IAM policy has admitted
 * the caller to this table only, not to another that a rule or a renamed
 * schema may have put in its place.  The rewriter has already chosen the
 * caller's row policies, and what they read is still checked as the caller.
 */
static void
borrow_privileges(Query *query, const char *sql)
{
	ListCell *cell;

	foreach(cell, permission_checks(query))
	{
		PermissionCheck *check = lfirst(cell);
		const char *label = psprintf(AS_OWNER_LABEL, check->relid);
		HeapTuple tuple;

		if (strncmp(sql, label, strlen(label)) != 0)
			continue;
		tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(check->relid));
		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for relation %u", check->relid);
		check->checkAsUser = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
		ReleaseSysCache(tuple);
	}
}

/*
 * A generic plan outlives the statistics that it was made from: a table that
 * was empty at its last ANALYZE would be read whole for every request.  So
 * anything but an ordered index scan is ruled out.
 */
static PlannedStmt *
plan_statement(Query *query, const char *sql, int options,
			   ParamListInfo parameters)
{
	static const char *const turned_off[] = {
		"enable_seqscan",
		"enable_bitmapscan",
		"enable_sort",
		"enable_incremental_sort",
		"jit",
	};
	static const char *const turned_on[] = {"enable_indexscan",
											"enable_partition_pruning"};
	PlannedStmt *plan;
	int guc_level;

	if ((options & CURSOR_OPT_DYNAMO) == 0)
		return next_planner(query, sql, options, parameters);

	guc_level = NewGUCNestLevel();
	for (int i = 0; i < (int) lengthof(turned_off); i++)
		config_set_nested(turned_off[i], "off");
	for (int i = 0; i < (int) lengthof(turned_on); i++)
		config_set_nested(turned_on[i], "on");
	if ((options & CURSOR_OPT_DISTRIBUTED) == 0)
		merge_security_conditions(query);
	if (options & CURSOR_OPT_DIRECT)
		waive_privileges(query, sql);
	if (options & CURSOR_OPT_AS_OWNER)
		borrow_privileges(query, sql);
	plan = next_planner(query, sql, options, parameters);
	AtEOXact_GUC(true, guc_level);
	return plan;
}

/*
 * Discards saved plans, which hold the row policies that applied to their
 * role.  PostgreSQL's minor releases before the fix for CVE-2026-14666 keep a
 * plan when the role loses BYPASSRLS or a group, and an HTTP worker would then
 * keep the plan forever.
 */
static void
on_role_change(Datum unused, int cache, uint32 hash)
{
	ResetPlanCache();
}

void
plans_init(void)
{
	invalidation_watch_roles(on_role_change);
	next_planner = planner_hook ? planner_hook : standard_planner;
	planner_hook = plan_statement;
}

static bool
partition_was_renamed(const SavedPlan *saved)
{
	return saved->partition_name != NULL && !SPI_plan_is_valid(saved->plan) &&
		   strcmp(saved->partition_name,
				  direct_partition_sql(saved->id.partition, NULL)) != 0;
}

SPIPlanPtr
plan_find(const Table *table, PlanId id)
{
	HTAB **plans = table_private(table, &saved_plans);
	const SavedPlan *saved = NULL;

	if (*plans != NULL)
		saved = hash_search(*plans, &id, HASH_FIND, NULL);
	return saved && !partition_was_renamed(saved) ? saved->plan : NULL;
}

static void
free_plan(void *plan)
{
	SPI_freeplan(plan);
}

static SPIPlanPtr
prepare(const char *sql, const Arguments *arguments, int options)
{
	SPIPlanPtr plan;

	/* Citus has generic plans only for the simplest statements. */
	if ((options & CURSOR_OPT_DISTRIBUTED) == 0)
		options |= CURSOR_OPT_GENERIC_PLAN;

	SPI_connect();
	plan = SPI_prepare_cursor(sql, arguments->count, (Oid *) arguments->types,
							  CURSOR_OPT_DYNAMO | options);
	if (plan == NULL || SPI_keepplan(plan) != 0)
		elog(ERROR, "could not prepare \"%s\": %s", sql,
			 SPI_result_code_string(SPI_result));
	SPI_finish();
	return plan;
}

SPIPlanPtr
plan_prepare(const char *sql, const Arguments *arguments)
{
	return prepare(sql, arguments, 0);
}

/*
 * Estimates a new plan's memory.  So far it has only been parsed, and planning
 * will add about as much again.
 */
static Size
plan_bytes(SPIPlanPtr plan)
{
	Size bytes = 0;
	ListCell *cell;

	foreach(cell, SPI_plan_get_plan_sources(plan))
	{
		const CachedPlanSource *source = lfirst(cell);

		bytes += MemoryContextMemAllocated(source->context, true);
	}
	return 2 * bytes;
}

SPIPlanPtr
plan_save(Table *table, PlanId id, const char *sql, const Arguments *arguments)
{
	HASHCTL control = {.keysize = sizeof(PlanId),
					   .entrysize = sizeof(SavedPlan),
					   .hcxt = table->memory};
	MemoryContextCallback *on_free = MemoryContextAlloc(table->memory,
														sizeof(*on_free));
	HTAB **plans = table_private(table, &saved_plans);
	SavedPlan saved = {id};

	if (OidIsValid(id.partition))
	{
		saved.partition_name =
			MemoryContextStrdup(table->memory,
								direct_partition_sql(id.partition, NULL));
		saved.plan = prepare(psprintf(PARTITION_LABEL "%s", id.partition, sql),
							 arguments, CURSOR_OPT_DIRECT);
	}
	else if (table->as_owner && table->has_policies)
		saved.plan = prepare(psprintf(AS_OWNER_LABEL "%s", table->relid, sql),
							 arguments, CURSOR_OPT_AS_OWNER);
	else
		saved.plan = prepare(sql, arguments,
							 table->distributed ? CURSOR_OPT_DISTRIBUTED : 0);

	*on_free = (MemoryContextCallback){free_plan, saved.plan};
	MemoryContextRegisterResetCallback(table->memory, on_free);
	table_note_memory(table, plan_bytes(saved.plan));
	if (*plans == NULL)
	{
		*plans = hash_create("dynamo plans", 16, &control,
							 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		table_note_memory(table, ALLOCSET_DEFAULT_INITSIZE);
	}
	*(SavedPlan *) hash_search(*plans, &id, HASH_ENTER, NULL) = saved;
	return saved.plan;
}

SPIPlanPtr
plan_get(Table *table, PlanId id, const Arguments *arguments,
		 const char *format, ...)
{
	SPIPlanPtr plan = plan_find(table, id);
	StringInfoData sql;
	int needed = 0;

	if (plan != NULL)
		return plan;
	initStringInfo(&sql);
	do
	{
		va_list parts;

		enlargeStringInfo(&sql, needed);
		va_start(parts, format);
		needed = appendStringInfoVA(&sql, format, parts);
		va_end(parts);
	} while (needed > 0);
	return plan_save(table, id, sql.data, arguments);
}
