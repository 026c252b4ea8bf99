/* The list of change consumers. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/table/consumer.h"

#define CALL_EACH(table, member, ...) \
	for (int i = 0; i < list_length((table)->consumers); i++) \
	{ \
		const ChangeConsumer *consumer = list_nth((table)->consumers, i); \
\
		if (consumer->member != NULL) \
			consumer->member(__VA_ARGS__); \
	}

static List *consumers;

void
consumer_register(const ChangeConsumer *consumer)
{
	Assert(process_shared_preload_libraries_in_progress);
	Assert(consumer->wants != NULL);
	consumers = lappend(consumers, (ChangeConsumer *) consumer);
}

List *
consumers_of(const Table *table)
{
	List *wanting = NIL;
	const ListCell *cell;

	foreach(cell, consumers)
	{
		if (((const ChangeConsumer *) lfirst(cell))->wants(table))
			wanting = lappend(wanting, lfirst(cell));
	}
	return wanting;
}

void
consumers_prepare(Table *table)
{
	CALL_EACH(table, prepare, table);
}

void
consumers_hold_back(const Table *table, int writes)
{
	CALL_EACH(table, hold_back, table, writes);
}

void
consumers_admit(const Table *table)
{
	CALL_EACH(table, admit, table);
}

void
consumers_note_change(Table *table, RowChange *change)
{
	CALL_EACH(table, on_change, table, change);
}

void
consumers_note_truncate(Table *table, Relation partition)
{
	CALL_EACH(table, on_truncate, table, partition);
}

void
consumers_note_derived_write(const Table *table, Size bytes)
{
	CALL_EACH(table, on_derived_write, bytes);
}
