/*
 * The copy of a table's items with which a subscription can start.
 *
 * No writer is kept out, and on Citus no one moment spans the shards.  So the
 * table is read between two ordinals of its stream, and each item that changed
 * between them is then replaced by its last record.  The result is the table
 * as of the second ordinal, which is where the subscription's changes begin.
 *
 * The copy is stored, so that a subscriber may take hours over it, through
 * restarts, while nothing holds back vacuum.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "replication/origin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/util/config.h"
#include "core/util/exception.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/stream/access.h"
#include "features/stream/log.h"
#include "features/stream/reader.h"
#include "features/subscription/snapshot.h"
#include "features/subscription/start.h"

#define ITEMS "dynamo_internal.subscription_snapshots"

/* While the copy is made, a row in this bucket stands for a removal. */
#define REMOVED (-1)

/* A page looks at no more rows than this, for all the lanes. */
#define MAX_PAGE_SPAN 10000

typedef struct SnapshotWriter
{
	const Stream *stream;
	Datum id;
	Relation relation;
	CatalogIndexState indexes;
	MemoryContext row_memory;
	int64 position; /* of the last row written */
	int64 ordinal;	/* of the last record applied */
	int64 last_ordinal;
} SnapshotWriter;

typedef struct SnapshotPage
{
	const Subscription *subscription;
	List *records;
	int room;
	int64 bytes;
	int64 end;
} SnapshotPage;

/* A stream's reader need not be allowed to read the items that stay put. */
static void
require_select(const Table *table, Oid role)
{
	if (pg_class_aclcheck(table->relid, role, ACL_SELECT) != ACLCHECK_OK &&
		pg_attribute_aclcheck(table->relid, get_attnum(table->relid, "item"),
							  role, ACL_SELECT) != ACLCHECK_OK)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for a snapshot of table %s",
					   table->name),
				errhint("The subscription's role needs SELECT on the table."));
}

/* The items go to the subscription's role, which need not be the caller. */
static void
require_no_denial(const Table *table, const Stream *stream, Oid role)
{
	RoleSwitch outer = role_enter(role);

	access_check_denial(table, stream, "Scan", NULL);
	role_leave(outer);
}

/*
 * This transaction's own writes would be in the copy and come again as
 * changes, and an old snapshot would lack changes that the log already has.
 */
static void
require_fresh_view(const Table *table)
{
	if (IsolationUsesXactSnapshot() ||
		relation_or_partition_lock_is_held(table->relid, RowExclusiveLock))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot start with a snapshot in a transaction that "
					   "has written table %s, or is above READ COMMITTED",
					   table->name));
}

static void
await_if_committed(TransactionId xid)
{
	if (TransactionIdIsNormal(xid) && TransactionIdDidCommit(xid))
		XactLockTableWait(xid, NULL, NULL, XLTW_None);
}

/*
 * A commit reaches the WAL, and so the log, a moment before others can see it.
 * This waits for such commits: first to be in the commit log, as a checkpoint
 * does, and then to end.
 */
static void
await_logged_commits(void)
{
	int count;
	VirtualTransactionId *committing =
		GetVirtualXIDsDelayingChkpt(&count, DELAY_CHKPT_START);
	Snapshot now;
	TransactionId next;

	while (HaveVirtualXIDsDelayingChkpt(committing, count, DELAY_CHKPT_START))
		monotonic_sleep(1);

	now = RegisterSnapshot(GetLatestSnapshot());
	next = ReadNextTransactionId();
	for (uint32 i = 0; i < now->xcnt; i++)
		await_if_committed(now->xip[i]);
	for (TransactionId xid = now->xmax; TransactionIdPrecedes(xid, next);
		 xid++)
		await_if_committed(xid);
	UnregisterSnapshot(now);
}

/* The origin spares the stream task from buffering a whole table's rows. */
static void
insert_unreplicated(const SnapshotWriter *writer, HeapTuple row)
{
	RepOriginId origin = replorigin_session_origin;

	PG_TRY();
	{
		replorigin_session_origin = DoNotReplicateId;
		CatalogTupleInsertWithInfo(writer->relation, row, writer->indexes);
	}
	PG_FINALLY();
	{
		replorigin_session_origin = origin;
	}
	PG_END_TRY();
}

static void
write_row(SnapshotWriter *writer, int bucket, const Jsonb *keys,
		  const Jsonb *item)
{
	Datum values[] = {writer->id, Int64GetDatum(++writer->position),
					  Int32GetDatum(bucket), PointerGetDatum(keys),
					  PointerGetDatum(item)};
	bool nulls[] = {false, false, false, false, item == NULL};

	insert_unreplicated(writer,
						heap_form_tuple(RelationGetDescr(writer->relation),
										values, nulls));
}

static bool
write_item(TupleTableSlot *row, void *context)
{
	SnapshotWriter *writer = context;
	MemoryContext outer = MemoryContextSwitchTo(writer->row_memory);
	const Jsonb *item = DatumGetJsonbP(row->tts_values[0]);
	const Jsonb *keys = record_keys_of(writer->stream, item);

	write_row(writer, bucket_of(keys), keys,
			  writer->stream->view & VIEW_NEW_IMAGE ? item : NULL);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(writer->row_memory);
	return true;
}

/* It takes one record, so that the caller can free each. */
static bool
write_change(Record *record, void *context)
{
	SnapshotWriter *writer = context;

	write_row(writer,
			  record->event == EVENT_REMOVE ? REMOVED :
											  bucket_of(record->keys),
			  record->keys, record->new_image);
	writer->ordinal = record->ordinal;
	return false;
}

static void
write_changes(SnapshotWriter *writer)
{
	MemoryContext outer = MemoryContextSwitchTo(writer->row_memory);

	while (writer->ordinal < writer->last_ordinal)
	{
		int64 before = writer->ordinal;

		log_read(writer->stream->id, before, write_change, writer);
		if (writer->ordinal == before)
			exception_raise(EXC_TRIMMED_DATA, "The snapshot took longer than "
											  "dynamo.stream_retention");
		MemoryContextReset(writer->row_memory);
	}
	MemoryContextSwitchTo(outer);
}

/*
 * Leaves only the last row of each changed item, and none if it was removed.
 * The planner knows nothing of the new rows, and must not choose a loop.
 */
static void
delete_superseded(const char *id, int64 last_item)
{
	Arguments arguments = arguments_of_text(id);
	int level = NewGUCNestLevel();

	config_set_nested("enable_nestloop", "off");
	argument_add(&arguments, INT8OID, Int64GetDatum(last_item));
	statement_run_internal("DELETE FROM " ITEMS " s USING (SELECT keys, "
						   "max(position) AS last FROM " ITEMS
						   " WHERE subscription = $1 AND position > $2 "
						   "GROUP BY keys) changed WHERE s.subscription = $1 "
						   "AND s.keys = changed.keys "
						   "AND (s.position < changed.last OR s.bucket < 0)",
						   &arguments, NULL, NULL);
	AtEOXact_GUC(true, level);
}

/*
 * The owner reads the items, since the caller's policies may not be the
 * subscription's.  Those apply as the items are delivered.
 */
static void
write_items(SnapshotWriter *writer, const Table *table)
{
	RoleSwitch outer = role_enter(table->owner);

	statement_run(psprintf("SELECT item FROM %s", table->relation), NULL,
				  write_item, writer);
	role_leave(outer);
}

void
snapshot_take(Subscription *subscription, const char *id, const Table *table,
			  const Stream *stream)
{
	SnapshotWriter writer = {stream, CStringGetTextDatum(id),
							 .position = SNAPSHOT_START};
	int64 last_item;

	require_select(table, subscription->role);
	require_no_denial(table, stream, subscription->role);
	require_fresh_view(table);
	writer.relation = table_open(internal_relid("subscription_snapshots"),
								 RowExclusiveLock);
	writer.indexes = CatalogOpenIndexes(writer.relation);
	writer.row_memory = AllocSetContextCreate(CurrentMemoryContext,
											  "dynamo snapshot row",
											  ALLOCSET_DEFAULT_SIZES);

	writer.ordinal = start_last_change(stream->id);
	await_logged_commits();
	write_items(&writer, table);
	last_item = writer.position;

	writer.last_ordinal = start_last_change(stream->id);
	write_changes(&writer);
	CatalogCloseIndexes(writer.indexes);
	table_close(writer.relation, NoLock);
	if (writer.position > last_item)
		delete_superseded(id, last_item);

	subscription->checkpoint = writer.last_ordinal;
	subscription->snapshot_left = writer.position - SNAPSHOT_START;
}

static bool
add_to_page(TupleTableSlot *row, void *context)
{
	SnapshotPage *page = context;
	Record *record = palloc(sizeof(Record));

	*record = (Record){
		.ordinal = DatumGetInt64(row->tts_values[0]),
		.committed_at = page->subscription->snapshot_at,
		.event = EVENT_INSERT,
		.keys = DatumGetJsonbPCopy(row->tts_values[1]),
		.new_image = row->tts_isnull[2] ?
						 NULL :
						 DatumGetJsonbPCopy(row->tts_values[2]),
	};
	page->records = lappend(page->records, record);
	page->bytes += record_size(record);
	if (--page->room > 0 && page->bytes < PAGE_MAX_BYTES)
		return true;
	page->end = record->ordinal;
	return false;
}

List *
snapshot_next_page(const Subscription *subscription, const Stream *stream,
				   BucketSet buckets, int64 *position, int limit)
{
	int64 last = position_of(subscription, ALL_BUCKETS) +
				 subscription->snapshot_left;
	SnapshotPage page = {subscription, .room = Min(limit, PAGE_MAX_RECORDS),
						 .end = Min(*position + MAX_PAGE_SPAN, last)};
	Arguments arguments = arguments_of_text(subscription->id);
	int level = NewGUCNestLevel();

	access_check(stream, "GetRecords");
	argument_add(&arguments, INT8OID, Int64GetDatum(*position));
	argument_add(&arguments, INT8OID, Int64GetDatum(page.end));
	argument_add(&arguments, INT8OID, UInt64GetDatum(buckets));

	/* Only the index can give the first rows without reading the rest. */
	config_set_nested("enable_sort", "off");
	statement_run_internal("SELECT position, keys, item FROM " ITEMS
						   " WHERE subscription = $1 AND position > $2 "
						   "AND position <= $3 AND ($4 >> bucket) & 1 = 1 "
						   "ORDER BY position",
						   &arguments, add_to_page, &page);
	AtEOXact_GUC(true, level);
	*position = page.end < last ? page.end : subscription->checkpoint;
	return reader_visible_records(stream, page.records);
}

void
snapshot_forget(const Subscription *subscription, int64 after, int64 through)
{
	Arguments arguments = arguments_of_text(subscription->id);

	argument_add(&arguments, INT8OID, Int64GetDatum(after));
	argument_add(&arguments, INT8OID, Int64GetDatum(through));
	statement_run_internal("DELETE FROM " ITEMS " WHERE subscription = $1 "
						   "AND position > $2 AND position <= $3",
						   &arguments, NULL, NULL);
}
