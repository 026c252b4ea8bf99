/*
 * Writes to other nodes through Citus, so that the transaction is atomic.
 *
 * Citus has three optimizations that would break atomicity.  It lets a
 * statement outside a transaction block commit by itself.  It commits a lone
 * node in one phase, even if the transaction has written on the coordinator
 * too.  And it commits prepared transactions without making sure that its own
 * decision is on disk.
 *
 * The extension's code declares when it writes to other nodes.  A trigger or a
 * subscriber does not, so the extension's background and HTTP workers watch
 * every statement.  In a client's session, what such code does to the client's
 * own tables is left to Citus.
 *
 * Citus can also pass a session's SET on to the nodes.  It sends the whole
 * text that the client sent, down every connection, including those that the
 * extension makes as a table's owner or as a superuser.  So this file also
 * refuses unsafe settings.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parsetree.h"
#include "port/atomics.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/task/session.h"
#include "core/util/compat.h"
#include "core/util/config.h"
#include "core/util/role.h"
#include "core/util/shared.h"
#include "core/util/utility.h"
#include "features/citus/feature.h"
#include "features/citus/metadata.h"
#include "features/citus/nodes.h"

#define COUNTERS 1024
#define NO_ROWS "FROM generate_series(1, 0)"
#define PASS_ON_SETTING "citus.propagate_set_commands"

static pg_atomic_uint32 *commit_counts;

static ExecutorStart_hook_type next_executor_start;

/* The journals that this transaction may add to, in TopTransactionContext. */
static List *journals;

/* Any one of the Citus tables that this transaction may write. */
static Oid written;

static bool takes_two_phases;
static bool may_have_run_ddl;

/*
 * The subtransaction that passed lock_timeout on to the nodes.  Its rollback
 * undoes the setting.
 */
static SubTransactionId timeout_set_in;

/* No transaction may set both of these flags, in either order. */
static bool may_connect_as_others;
static bool passed_on_unsafely;

static pg_atomic_uint32 *
counter_of(Oid journal)
{
	return &commit_counts[murmurhash32(journal) % COUNTERS];
}

uint32
nodes_commit_count(Oid journal)
{
	return pg_atomic_read_u32(counter_of(journal));
}

void
nodes_hurry(Oid journal)
{
	pg_atomic_fetch_add_u32(counter_of(journal), 1);
	task_wake(&journal_task);
}

void
nodes_expect_quiet_write(Oid journal)
{
	written = journal;
}

void
nodes_expect_write(Oid journal)
{
	MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);

	journals = list_append_unique_oid(journals, journal);
	MemoryContextSwitchTo(outer);
	written = journal;
	task_wake_at_commit(&journal_task);
}

/* Every byte is escaped, so that is_unsafe() meets no semicolon. */
static char *
escaped_literal(const char *text)
{
	StringInfoData literal;

	initStringInfo(&literal);
	for (; *text != '\0'; text++)
		appendStringInfo(&literal, "\\%03o", (unsigned char) *text);
	return psprintf("E'%s'", literal.data);
}

void
nodes_set(const char *name, const char *value)
{
	int level = NewGUCNestLevel();

	config_set_nested(PASS_ON_SETTING, "local");
	statement_format("SET LOCAL %s = %s", name, escaped_literal(value));
	AtEOXact_GUC(true, level);
}

static bool
is_passed_on(const VariableSetStmt *set)
{
	const char *mode = GetConfigOption(PASS_ON_SETTING, true, false);

	return mode != NULL && strcmp(mode, "local") == 0 &&
		   (set->is_local || set->kind == VAR_RESET ||
			set->kind == VAR_RESET_ALL || set->kind == VAR_SET_MULTI);
}

/* Could this SET change what a statement means, or which code it runs? */
static bool
is_unsafe(const VariableSetStmt *set, const char *sql)
{
	static const char *const harmless[] = {"lock_timeout", "role",
										   "statement_timeout", "TRANSACTION",
										   PASS_ON_SETTING};
	const char *rest = sql + strcspn(sql, ";");

	if (rest[strspn(rest, "; \t\r\n")] != '\0')
		return true;
	if (set->kind == VAR_RESET || set->kind == VAR_RESET_ALL)
		return false;
	for (int i = 0; i < (int) lengthof(harmless); i++)
	{
		if (pg_strcasecmp(set->name, harmless[i]) == 0)
			return false;
	}
	return strchr(set->name, '.') == NULL ||
		   pg_strncasecmp(set->name, "citus.", strlen("citus.")) == 0;
}

static void
refuse_unsafe_settings(void)
{
	if (may_connect_as_others && passed_on_unsafely)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot pass this setting on to the nodes in a "
					   "transaction that makes requests of a distributed "
					   "table"),
				errhint("Pass on only your own settings, the role and "
						"timeouts, each in a query of its own."));
}

void
nodes_expect_other_roles(void)
{
	may_connect_as_others = true;
	refuse_unsafe_settings();
}

static void
around_utility(const Utility *utility)
{
	const VariableSetStmt *set = (VariableSetStmt *) utility->node;

	if (IsA(set, VariableSetStmt) && is_passed_on(set) &&
		is_unsafe(set, utility->sql) && !superuser())
	{
		passed_on_unsafely = true;
		refuse_unsafe_settings();
	}
	utility_run(utility);
}

bool
nodes_begin_writing(void)
{
	bool began = !IsTransactionBlock();

	if (began)
		BeginImplicitTransactionBlock();
	if (LockTimeout > 0 && !SubTransactionIsActive(timeout_set_in))
	{
		nodes_set("lock_timeout", psprintf("%d", LockTimeout));
		timeout_set_in = GetCurrentSubTransactionId();
	}
	return began;
}

void
nodes_end_writing(bool began)
{
	if (began)
		EndImplicitTransactionBlock();
}

void
nodes_use_one_connection(void)
{
	nodes_expect_other_roles();
	config_set_nested("citus.multi_shard_modify_mode", "sequential");
}

void
nodes_run_internal(const char *sql, const Arguments *arguments,
				   RowVisitor visit, void *context)
{
	RoleSwitch outer = role_enter(extension_owner());

	nodes_use_one_connection();

	/* Citus has advice for whoever distributes a table by hand. */
	config_set_nested("client_min_messages", "warning");
	statement_run(sql, arguments, visit, context);
	role_leave(outer);
}

/*
 * Builds an INSERT of no rows.  The query is not rewritten, so no rule, policy
 * or default applies, and it needs no privilege.
 */
static Query *
empty_load(Relation table, const char **sql)
{
	Oid relid = RelationGetRelid(table);
	char *name = quote_qualified_identifier(get_namespace_name(
												RelationGetNamespace(table)),
											RelationGetRelationName(table));
	const char *key = citus_distribution_column(relid);
	Query *query;

	*sql = key ? psprintf("INSERT INTO %s (%s) SELECT NULL " NO_ROWS, name,
						  quote_identifier(key)) :
				 psprintf("INSERT INTO %s SELECT " NO_ROWS, name);
	query = parse_analyze_fixedparams(linitial(pg_parse_query(*sql)), *sql,
									  NULL, 0, NULL);

	/* No lock keeps a schema's name from passing to another. */
	if (rt_fetch(query->resultRelation, query->rtable)->relid != relid)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("table %s was concurrently renamed", name));
	first_permission_check(query)->requiredPerms = ACL_NO_RIGHTS;
	return query;
}

/*
 * Makes Citus commit in two phases, which it does after any bulk load, even
 * one that reaches no node.  Planning the load can run the owner's code, so
 * this runs as the owner.
 */
static void
force_two_phases(Oid relid)
{
	Relation table = table_open(relid, RowExclusiveLock);
	RoleSwitch outer = role_enter(table->rd_rel->relowner);
	const char *sql;
	Query *query = empty_load(table, &sql);
	QueryDesc *load;

	takes_two_phases = true;
	load = CreateQueryDesc(pg_plan_query(query, sql, 0, NULL), sql,
						   GetActiveSnapshot(), InvalidSnapshot, None_Receiver,
						   NULL, NULL, 0);
	ExecutorStart(load, 0);
	executor_run_to_end(load);
	ExecutorFinish(load);
	ExecutorEnd(load);
	FreeQueryDesc(load);
	role_leave(outer);
	table_close(table, NoLock);
}

/*
 * Returns a Citus table in which the plan locks or writes rows, or InvalidOid.
 * Citus's plans name such tables only in the range table.
 */
static Oid
target_on_nodes(const PlannedStmt *plan)
{
	const ListCell *cell;

	if (plan->resultRelations != NIL || plan->rowMarks != NIL)
		return InvalidOid;
	foreach(cell, plan->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION &&
			entry->rellockmode > AccessShareLock &&
			citus_distributes(entry->relid))
			return entry->relid;
	}
	return InvalidOid;
}

/*
 * No nodes_begin_writing() can span the triggers that run after a statement,
 * or at commit.  So this starts a distributed transaction, and Citus then
 * keeps every later statement inside it.
 */
static void
watch_statement(QueryDesc *query, int flags)
{
	Oid target = session_is_worker() && !(flags & EXEC_FLAG_EXPLAIN_ONLY) ?
					 target_on_nodes(query->plannedstmt) :
					 InvalidOid;

	if (OidIsValid(target) && !takes_two_phases)
	{
		bool began = nodes_begin_writing();

		written = target;
		if (began)
			force_two_phases(target);
		nodes_end_writing(began);
	}
	next_executor_start(query, flags);
}

/* Citus commits DDL, COPY and TRUNCATE in two phases without being asked. */
static void
watch_utility(const Utility *utility)
{
	if (session_is_worker() && !IsA(utility->node, VariableSetStmt) &&
		citus_is_installed())
	{
		may_have_run_ddl = true;

		/* Each node updates the extension by itself, when it restarts. */
		if (task_is_running(&update_task))
			config_set_local("citus.enable_ddl_propagation", "off");
	}
	utility_run(utility);
}

static void
watch_workers(void)
{
	if (!citus_is_loaded())
		return;
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook :
											   standard_ExecutorStart;
	ExecutorStart_hook = watch_statement;
	utility_wrap(watch_utility);
}

/*
 * Citus's decision to commit must survive a crash.  It must survive a failover
 * too, unless a client chose synchronous_commit = local.
 */
static void
make_decision_durable(void)
{
	if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF ||
		(synchronous_commit == SYNCHRONOUS_COMMIT_LOCAL_FLUSH &&
		 session_is_worker()))
		config_set_local("synchronous_commit", "on");
}

/* Citus loads first, so its transaction callback runs after this one. */
static void
before_commit(void)
{
	if (OidIsValid(written) || may_have_run_ddl)
		make_decision_durable();
	if (!OidIsValid(written) || takes_two_phases || XactReadOnly ||
		!TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return;

	/*
	 * A subtransaction's rollback may have released the lock on the table.  If
	 * this transaction dropped the table, it already takes two phases.
	 */
	LockRelationOid(written, RowExclusiveLock);
	if (citus_distributes(written))
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		force_two_phases(written);
		PopActiveSnapshot();
	}
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	ListCell *cell;

	if (event == XACT_EVENT_PRE_COMMIT)
	{
		before_commit();
		return;
	}
	if (event == XACT_EVENT_COMMIT)
	{
		foreach(cell, journals)
			pg_atomic_fetch_add_u32(counter_of(lfirst_oid(cell)), 1);
	}
	journals = NIL;
	written = InvalidOid;
	takes_two_phases = may_have_run_ddl = false;
	timeout_set_in = InvalidSubTransactionId;
	may_connect_as_others = passed_on_unsafely = false;
}

static void
initialize(void)
{
	for (int i = 0; i < COUNTERS; i++)
		pg_atomic_init_u32(&commit_counts[i], 0);
}

void
nodes_init(void)
{
	shared_request("dynamo commits on other nodes",
				   COUNTERS * sizeof(pg_atomic_uint32), &commit_counts,
				   initialize);
	RegisterXactCallback(on_transaction_event, NULL);
	utility_wrap(around_utility);
	watch_workers();
}
