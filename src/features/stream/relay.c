/* Passes a distributed table's changes through this server's WAL. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/task/schedule.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/stream/backlog.h"
#include "features/stream/feature.h"
#include "features/stream/relay.h"
#include "features/stream/stream.h"

#define RELAY_TABLE "relayed_changes"

enum
{
	COLUMN_STREAM,
	COLUMN_EXPIRED,
	COLUMN_OLD_ITEM,
	COLUMN_NEW_ITEM,
	COLUMN_COUNT
};

int64
relay_address(const List *open_streams)
{
	const Stream *newest = open_streams != NIL ? llast(open_streams) : NULL;

	if (newest == NULL)
		return 0;
	return list_length(open_streams) == 1 ? newest->id : -newest->id;
}

/* A broken private stream stays in the address until it is disabled. */
static List *
add_recipient(List *recipients, Stream *stream)
{
	if (stream == NULL || (stream->is_private && stream_is_over(stream)))
		return recipients;
	return lappend(recipients, stream);
}

List *
relay_recipients(int64 address)
{
	Stream *newest = stream_find(address < 0 ? -address : address);
	List *recipients = add_recipient(NIL, newest);

	if (newest != NULL && address < 0)
		recipients = add_recipient(recipients, stream_counterpart(newest));
	return recipients;
}

/* Only the WAL record is wanted, so the row is deleted at once. */
void
relay_change(Relation relation, const Table *table, const RelayedChange *entry)
{
	Datum values[COLUMN_COUNT] = {Int64GetDatum(entry->stream_id),
								  BoolGetDatum(entry->expired),
								  PointerGetDatum(entry->old),
								  PointerGetDatum(entry->new)};
	bool nulls[COLUMN_COUNT] = {false, false, entry->old == NULL,
								entry->new == NULL};
	HeapTuple row = heap_form_tuple(RelationGetDescr(relation), values, nulls);

	stream_backlog_begin_write();
	simple_heap_insert(relation, row);
	CommandCounterIncrement();
	simple_heap_delete(relation, &row->t_self);
	heap_freetuple(row);
	if (table != NULL)
		stream_backlog_end_write(table->relid);
	task_wake_at_commit(&stream_task);
}

Relation
relay_open(void)
{
	return table_open(internal_relid(RELAY_TABLE), RowExclusiveLock);
}

bool
relay_uses(Relation relation)
{
	return strcmp(RelationGetRelationName(relation), RELAY_TABLE) == 0 &&
		   extension_is_installed() &&
		   RelationGetRelid(relation) == internal_relid(RELAY_TABLE);
}

static const CompactItem *
item_in(const Datum *values, const bool *nulls, int column)
{
	if (nulls[column])
		return NULL;
	return (const CompactItem *) detoast_external_attr(
		(struct varlena *) DatumGetPointer(values[column]));
}

RelayedChange
relay_decode(Relation relation, HeapTuple row)
{
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];

	heap_deform_tuple(row, RelationGetDescr(relation), values, nulls);
	return (RelayedChange){
		.stream_id = DatumGetInt64(values[COLUMN_STREAM]),
		.expired = DatumGetBool(values[COLUMN_EXPIRED]),
		.old = item_in(values, nulls, COLUMN_OLD_ITEM),
		.new = item_in(values, nulls, COLUMN_NEW_ITEM),
	};
}

void
relay_finish(const char *table_id, bool table_is_gone)
{
	Arguments arguments = arguments_of_text(table_id);

	argument_add(&arguments, BOOLOID, BoolGetDatum(table_is_gone));
	statement_run_internal("UPDATE dynamo_internal.streams "
						   "SET journal = 0 WHERE table_id = $1 "
						   "AND journal <> 0 AND ($2 OR state <> 'o')",
						   &arguments, NULL, NULL);
}
