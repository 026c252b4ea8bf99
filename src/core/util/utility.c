/* Our one ProcessUtility hook. */
#include "postgres.h"

#include "tcop/utility.h"
#include "utils/memutils.h"

#include "core/util/utility.h"

typedef struct UtilityCall
{
	Utility utility; /* first, so that utility_run() can find the rest */
	int wrappers_left;

	PlannedStmt *statement;
	bool read_only_tree;
	ProcessUtilityContext context;
	ParamListInfo parameters;
	QueryEnvironment *environment;
	DestReceiver *destination;
	QueryCompletion *completion;
} UtilityCall;

static List *wrappers;
static ProcessUtility_hook_type next_process_utility;

void
utility_run(const Utility *utility)
{
	UtilityCall call = *(const UtilityCall *) utility;

	if (call.wrappers_left == 0)
	{
		next_process_utility(call.statement, utility->sql, call.read_only_tree,
							 call.context, call.parameters, call.environment,
							 call.destination, call.completion);
		return;
	}
	call.wrappers_left--;
	((UtilityWrapper) list_nth(wrappers, call.wrappers_left))(&call.utility);
}

static void
process_utility(PlannedStmt *statement, const char *sql, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	UtilityCall call = {
		.utility.node = statement->utilityStmt,
		.utility.sql = sql,
		.utility.top_level = context == PROCESS_UTILITY_TOPLEVEL,
		.wrappers_left = list_length(wrappers),
		.statement = statement,
		.read_only_tree = read_only_tree,
		.context = context,
		.parameters = parameters,
		.environment = environment,
		.destination = destination,
		.completion = completion,
	};

	utility_run(&call.utility);
}

void
utility_wrap(UtilityWrapper wrapper)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);

	if (wrappers == NIL)
	{
		next_process_utility = ProcessUtility_hook != NULL ?
								   ProcessUtility_hook :
								   standard_ProcessUtility;
		ProcessUtility_hook = process_utility;
	}
	wrappers = lappend(wrappers, (void *) wrapper);
	MemoryContextSwitchTo(outer);
}

bool
utility_commits_prepared(const Utility *utility)
{
	return IsA(utility->node, TransactionStmt) &&
		   castNode(TransactionStmt, utility->node)->kind ==
			   TRANS_STMT_COMMIT_PREPARED;
}
