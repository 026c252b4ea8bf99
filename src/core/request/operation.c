/* The one table of operations, through which both doors call. */
#include "postgres.h"

#include "nodes/pg_list.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "api/authorize.h"
#include "core/request/operation.h"
#include "core/request/refused.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "features/auth/decision.h"
#include "features/capacity/tally.h"

/* The busiest come first. */
static const Operation *const operations[] = {
	&op_get_item,
	&op_put_item,
	&op_update_item,
	&op_query,
	&op_delete_item,
	&op_scan,
	&op_batch_get_item,
	&op_batch_write_item,
	&op_execute_statement,
	&op_batch_execute_statement,
	&op_execute_transaction,
	&op_transact_write_items,
	&op_transact_get_items,
	&op_get_records,
	&op_get_shard_iterator,
	&op_describe_stream,
	&op_list_streams,
	&op_create_table,
	&op_update_table,
	&op_delete_table,
	&op_describe_table,
	&op_list_tables,
	&op_describe_endpoints,
	&op_describe_limits,
	&op_describe_time_to_live,
	&op_update_time_to_live,
	&op_describe_continuous_backups,
	&op_update_continuous_backups,
	&op_tag_resource,
	&op_untag_resource,
	&op_list_tags_of_resource,
};

static List *registered;

void
operation_register(const Operation *const *family)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);

	for (; *family != NULL; family++)
		registered = lappend(registered, (Operation *) *family);
	MemoryContextSwitchTo(outer);
}

const Operation *
operation_find(Str name)
{
	for (int i = 0; i < (int) lengthof(operations); i++)
	{
		if (str_is(name, operations[i]->name))
			return operations[i];
	}
	for (int i = 0; i < list_length(registered); i++)
	{
		const Operation *operation = list_nth(registered, i);

		if (str_is(name, operation->name))
			return operation;
	}
	refuse_operation(name);
}

static Json *
validate_and_run(const Operation *operation, const Json *request)
{
	shape_validate(operation->shape, request);
	if (operation->consistency == CONSISTENCY_STRONG)
		consistency_require_leader(operation->name);
	else
		consistency_check_read(request);

	/* A change of policy applies even in the middle of a transaction. */
	AcceptInvalidationMessages();
	format_require();
	return user_has_policies() ? authorize_and_run(operation, request) :
								 operation->run(request);
}

Json *
operation_attempt(const Operation *operation, const Json *request,
				  Usage *usage)
{
	Usage *outer = current_usage;
	Json *volatile reply = NULL;

	current_usage = usage->operation ? usage : NULL;
	PG_TRY();
	{
		reply = validate_and_run(operation, request);
	}
	PG_FINALLY();
	{
		current_usage = outer;
	}
	PG_END_TRY();
	return reply;
}

Json *
operation_run(const Operation *operation, const Json *request)
{
	Usage *usage = palloc0(sizeof(Usage));
	Json *volatile reply = NULL;

	usage_begin(usage, operation->name, CurrentMemoryContext);
	PG_TRY();
	{
		reply = operation_attempt(operation, request, usage);
	}
	PG_CATCH();
	{
		usage_end(usage, exception_for_sqlstate(geterrcode()));
		PG_RE_THROW();
	}
	PG_END_TRY();
	usage_end(usage, NO_EXCEPTION);
	return reply;
}
