/* Suspends and resumes the writes of a batch or a transaction. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "api/item/suspend.h"

#define LARGE_MEMORY_BYTES ((Size) 128 * 1024)

MemoryContext
item_memory_new(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "dynamo item",
								 ALLOCSET_DEFAULT_SIZES);
}

bool
item_memory_is_large(MemoryContext memory)
{
	return MemoryContextMemAllocated(memory, true) > LARGE_MEMORY_BYTES;
}

/* An item that has not changed since it was resumed is not compacted again. */
static void
suspend_item(const Jsonb **item, SuspendedItem *suspended)
{
	if (*item == NULL || *item != suspended->resumed)
		suspended->compact = item_compact(*item, CurrentMemoryContext);
	*item = suspended->resumed = NULL;
}

static const Jsonb *
resume_item(SuspendedItem *suspended)
{
	suspended->resumed = item_expand(suspended->compact);
	return suspended->resumed;
}

void
write_suspend(Write *write)
{
	Suspension *suspension = &write->suspension;

	Assert(write->memory != CurrentMemoryContext);
	if (!item_memory_is_large(write->memory))
		return;
	if (!suspension->lacks_items)
	{
		suspend_item(&write->old, &suspension->old);
		suspend_item(&write->new, &suspension->new);
		suspension->lacks_items = true;
	}
	suspension->lacks_expressions |= write->condition || write->update;
	write->condition = NULL;
	write->update = NULL;
	write->given = NULL;
	key_copy_values(&write->key);
	MemoryContextReset(write->memory);
}

void
write_resume(Write *write)
{
	MemoryContext outer;

	if (!write->suspension.lacks_items)
		return;
	CHECK_FOR_INTERRUPTS();
	outer = MemoryContextSwitchTo(write->memory);
	write->old = resume_item(&write->suspension.old);
	write->new = resume_item(&write->suspension.new);
	write->suspension.lacks_items = false;
	MemoryContextSwitchTo(outer);
}

void
write_resume_with_expressions(Write *write)
{
	MemoryContext outer;

	write_resume(write);
	if (!write->suspension.lacks_expressions)
		return;
	outer = MemoryContextSwitchTo(write->memory);
	write->compile(write);
	write->suspension.lacks_expressions = false;
	MemoryContextSwitchTo(outer);
}
