/*
 * Writing to other nodes through Citus, so that the transaction is atomic.
 *
 * Citus takes three shortcuts that would break that.  It lets a statement
 * outside a transaction block commit by itself.  It commits a lone node in one
 * phase, even if we have written here too.  And it commits prepared
 * transactions without seeing to it that its own decision is on disk.
 *
 * It can also pass a session's SET on to the nodes, as the whole text that the
 * client sent, and down every connection: those that we make as a table's
 * owner or as a superuser too.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/proc.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/citus.h"
#include "base/demand.h"
#include "base/nodes.h"
#include "base/role.h"
#include "base/shared.h"

#define COUNTERS 1024
#define PASS_ON_SETTING "citus.propagate_set_commands"

static pg_atomic_uint32 *commit_counts;

/* This transaction's, in TopTransactionContext. */
static List *journals;
static bool wakes_collector;

/* Where lock_timeout was passed on, which a rollback takes back. */
static SubTransactionId timeout_set_in;

/* No transaction may do both, in either order. */
static bool may_connect_as_others;
static bool passed_on_unsafely;

static ProcessUtility_hook_type next_process_utility;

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
	demand_worker(WORKER_UPKEEP);
}

void
nodes_expect_quiet_write(Oid journal)
{
	MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);

	journals = list_append_unique_oid(journals, journal);
	MemoryContextSwitchTo(outer);
}

void
nodes_expect_write(Oid journal)
{
	nodes_expect_quiet_write(journal);
	wakes_collector = true;
	demand_worker_at_commit(WORKER_UPKEEP);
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

	set_config_option(PASS_ON_SETTING, "local", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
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

/* Could it change what a statement means, or which code it runs? */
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
process_utility(PlannedStmt *statement, const char *sql, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	const VariableSetStmt *set = (VariableSetStmt *) statement->utilityStmt;

	if (IsA(set, VariableSetStmt) && is_passed_on(set) &&
		is_unsafe(set, sql) && !superuser())
	{
		passed_on_unsafely = true;
		refuse_unsafe_settings();
	}
	next_process_utility(statement, sql, read_only_tree, context, parameters,
						 environment, destination, completion);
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
	set_config_option("citus.multi_shard_modify_mode", "sequential",
					  PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
					  false);
}

void
nodes_run_internal(const char *sql, const Arguments *arguments,
				   RowVisitor visit, void *context)
{
	RoleSwitch outer = role_enter(extension_owner());

	nodes_use_one_connection();

	/* Citus has advice for whoever distributes a table by hand. */
	set_config_option("client_min_messages", "warning", PGC_USERSET,
					  PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	statement_run(sql, arguments, visit, context);
	role_leave(outer);
}

/* Citus prepares for any bulk load, even one that reaches no node. */
static void
force_two_phases(Oid journal)
{
	PushActiveSnapshot(GetTransactionSnapshot());
	statement_run_internal(psprintf("INSERT INTO %s (pk) SELECT NULL "
									"FROM generate_series(1, 0)",
									quote_qualified_identifier(INTERNAL_SCHEMA,
															   get_rel_name(
																   journal))),
						   NULL, NULL, NULL);
	PopActiveSnapshot();
}

/* Citus loads first, so its callback comes after ours. */
static void
before_commit(void)
{
	Oid journal = linitial_oid(journals);

	if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF)
		set_config_option("synchronous_commit", "on", PGC_USERSET,
						  PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);

	/* Dropping the journal has taken two phases anyway. */
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()) && !XactReadOnly &&
		citus_distributes(journal))
		force_two_phases(journal);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	ListCell *cell;

	if (event == XACT_EVENT_PRE_COMMIT)
	{
		if (journals != NIL)
			before_commit();
		return;
	}
	if (event == XACT_EVENT_COMMIT && wakes_collector)
	{
		foreach(cell, journals)
			pg_atomic_fetch_add_u32(counter_of(lfirst_oid(cell)), 1);
	}
	journals = NIL;
	wakes_collector = false;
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
	next_process_utility = ProcessUtility_hook ? ProcessUtility_hook :
												 standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
}
