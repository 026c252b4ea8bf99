/* The context of the running request. */
#include "postgres.h"

#include "core/request/context.h"

static RequestContext no_request;
static RequestContext *current = &no_request;

RequestContext *
request_current(void)
{
	return current;
}

bool
request_is_running(void)
{
	return current != &no_request;
}

RequestContext
request_context_new(void)
{
	return (RequestContext){.endpoint = current->endpoint,
							.must_not_wait = current->must_not_wait,
							.memory = CurrentMemoryContext};
}

RequestContext *
request_switch_to(RequestContext *context)
{
	RequestContext *outer = current;

	current = context;
	current_dialect = &context->dialect;
	return outer;
}

void
request_note_table(Oid relid)
{
	MemoryContext outer;

	if (current->usage == NULL)
		return;
	outer = MemoryContextSwitchTo(current->memory);
	current->tables = list_append_unique_oid(current->tables, relid);
	MemoryContextSwitchTo(outer);
}
