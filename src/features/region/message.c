/* The outbox and the inbox. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/task/schedule.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/region/backlog.h"
#include "features/region/feature.h"
#include "features/region/message.h"

#define SWEEP_ROWS 100000
#define READ_ROWS 256
#define READ_BYTES (4 * 1024 * 1024)

/*
 * The inbox is measured this many times for each dynamo.replica_inbox_size of
 * arriving messages.
 */
#define MEASUREMENTS 8

/* The columns of both the outbox and the inbox. */
enum
{
	COLUMN_RECIPIENTS,
	COLUMN_ID = COLUMN_RECIPIENTS,
	COLUMN_TABLE_NAME,
	COLUMN_TABLE_ID,
	COLUMN_SENDER,
	COLUMN_KIND,
	COLUMN_RESENT,
	COLUMN_STAMP,
	COLUMN_AUTHOR,
	COLUMN_BODY,
	COLUMN_COUNT
};

typedef struct InboxDelivery
{
	List *messages;
	int64 bytes;
} InboxDelivery;

Envelope
envelope_make(const char *table_name, const char *table_id, const char *sender,
			  const List *recipients)
{
	Datum *names = palloc(sizeof(Datum) * list_length(recipients));

	for (int i = 0; i < list_length(recipients); i++)
		names[i] = CStringGetTextDatum(list_nth(recipients, i));
	return (Envelope){
		internal_relid("region_outbox"),
		PointerGetDatum(construct_array(names, list_length(recipients),
										TEXTOID, -1, false, TYPALIGN_INT)),
		CStringGetTextDatum(table_name),
		CStringGetTextDatum(table_id),
		CStringGetTextDatum(sender),
	};
}

static void
insert_row(Oid relid, Datum *values)
{
	Relation relation = table_open(relid, RowExclusiveLock);
	bool nulls[COLUMN_COUNT] = {0};

	CatalogTupleInsert(relation, heap_form_tuple(RelationGetDescr(relation),
												 values, nulls));
	table_close(relation, NoLock);
}

void
outbox_add(const Envelope *envelope, Message message)
{
	const char *author = message.version.author;
	Datum values[COLUMN_COUNT] = {
		[COLUMN_RECIPIENTS] = envelope->recipients,
		[COLUMN_TABLE_NAME] = envelope->table_name,
		[COLUMN_TABLE_ID] = envelope->table_id,
		[COLUMN_SENDER] = envelope->sender,
		[COLUMN_KIND] = CharGetDatum((char) message.kind),
		[COLUMN_RESENT] = BoolGetDatum(message.resent),
		[COLUMN_STAMP] = Int64GetDatum(message.version.stamp),
		[COLUMN_AUTHOR] = CStringGetTextDatum(author ? author : ""),
		[COLUMN_BODY] = PointerGetDatum(message.body),
	};

	insert_row(envelope->outbox, values);
}

bool
outbox_sweep(void)
{
	Relation outbox = table_open(internal_relid("region_outbox"),
								 RowExclusiveLock);
	SysScanDesc scan = systable_beginscan(outbox, InvalidOid, false,
										  GetActiveSnapshot(), 0, NULL);
	HeapTuple row;
	int rows = 0;

	while (rows < SWEEP_ROWS && (row = systable_getnext(scan)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		CatalogTupleDelete(outbox, &row->t_self);
		rows++;
	}
	systable_endscan(scan);
	table_close(outbox, NoLock);
	return rows == SWEEP_ROWS;
}

/*
 * A subscription restored from a dump would take messages that are meant for
 * the original database.
 */
static void
require_region(void)
{
	static bool is_region;

	is_region =
		is_region ||
		statement_run_internal("SELECT FROM dynamo_internal.region_self", NULL,
							   NULL, NULL) > 0;
	if (!is_region)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this database is not a region"),
				errhint("Drop the subscription, or replace it by calling "
						"dynamo_add_region()."));
}

static void
require_known_kind(const Datum *values)
{
	MessageKind kind = (unsigned char) DatumGetChar(values[COLUMN_KIND]);

	if (kind != MESSAGE_PUT && kind != MESSAGE_DELETE &&
		kind != MESSAGE_REPORT)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("region \"%s\" has sent a message that needs a later "
					   "version of dynamo",
					   TextDatumGetCString(values[COLUMN_SENDER])),
				errhint("Upgrade this region.  The message and those behind "
						"it wait in the other."));
}

/*
 * The limit is enforced only as a transaction begins, or a large transaction
 * could never be received.
 */
static void
require_room(const Datum *values)
{
	/* Bytes since the last measurement. A new process measures at once. */
	static int64 unmeasured = PG_INT64_MAX / 2;

	int64 limit = setting_replica_inbox_size * (int64) 1024;
	int64 used = 0;

	unmeasured += (int64) toast_datum_size(values[COLUMN_BODY]) +
				  INBOX_ROW_OVERHEAD;
	if (unmeasured < limit / MEASUREMENTS ||
		TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return;
	statement_run_internal(psprintf("SELECT sum(pg_column_size(body) + %d) "
									"FROM dynamo_internal.region_inbox",
									INBOX_ROW_OVERHEAD),
						   NULL, collect_int64, &used);
	if (used >= limit)
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("the writes from other regions that wait here have "
					   "reached dynamo.replica_inbox_size"),
				errdetail("Further ones wait in their own regions."),
				errhint("See waiting and error in dynamo_replica_status."));
	unmeasured = 0;
}

static bool
take_if_limit(const Datum *values)
{
	return DatumGetChar(values[COLUMN_KIND]) == MESSAGE_REPORT &&
		   region_backlog_take_limit(TextDatumGetCString(
										 values[COLUMN_TABLE_ID]),
									 TextDatumGetCString(
										 values[COLUMN_SENDER]),
									 DatumGetJsonbP(values[COLUMN_BODY]));
}

void
inbox_land(HeapTuple row, TupleDesc columns)
{
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];

	require_region();
	if (columns->natts != COLUMN_COUNT || HeapTupleHasNulls(row))
		elog(ERROR, "malformed message from another region");
	heap_deform_tuple(row, columns, values, nulls);
	require_known_kind(values);
	if (take_if_limit(values))
		return;
	require_room(values);
	values[COLUMN_ID] = Int64GetDatum(
		nextval_internal(internal_relid("region_arrivals"), false));
	insert_row(internal_relid("region_inbox"), values);
	task_wake_at_commit(&region_task);
}

List *
inbox_tables(void)
{
	List *names = NIL;

	statement_run_internal(
		"WITH RECURSIVE names (name) AS ("
		"SELECT min(table_name) FROM dynamo_internal.region_inbox UNION ALL "
		"SELECT (SELECT min(table_name) FROM dynamo_internal.region_inbox "
		"WHERE table_name > name) FROM names WHERE name IS NOT NULL) "
		"TABLE names",
		NULL, collect_texts, &names);
	return names;
}

static bool
collect_message(TupleTableSlot *row, void *context)
{
	InboxDelivery *delivery = context;
	const Datum *values = row->tts_values;
	Message *message = palloc(sizeof(Message));

	*message = (Message){
		.kind = (unsigned char) DatumGetChar(values[COLUMN_KIND]),
		.body = DatumGetJsonbPCopy(values[COLUMN_BODY]),
		.version = {DatumGetInt64(values[COLUMN_STAMP]),
					TextDatumGetCString(values[COLUMN_AUTHOR])},
		.resent = DatumGetBool(values[COLUMN_RESENT]),
		.id = DatumGetInt64(values[COLUMN_ID]),
		.table_id = TextDatumGetCString(values[COLUMN_TABLE_ID]),
		.sender = TextDatumGetCString(values[COLUMN_SENDER]),
	};
	delivery->messages = lappend(delivery->messages, message);
	delivery->bytes += VARSIZE(message->body);
	return delivery->bytes < READ_BYTES;
}

List *
inbox_read(const char *table_name)
{
	Arguments arguments = {0};
	InboxDelivery delivery = {0};

	argument_add_text(&arguments, table_name);
	statement_run_internal("SELECT * FROM dynamo_internal.region_inbox "
						   "WHERE table_name = $1 "
						   "ORDER BY id LIMIT " CppAsString2(READ_ROWS),
						   &arguments, collect_message, &delivery);
	return delivery.messages;
}

/*
 * Messages are deleted by id and not by range, since another sender may commit
 * a lower id at any time.
 */
void
inbox_remove(const char *table_name, const List *messages)
{
	Datum *ids = palloc(sizeof(Datum) * list_length(messages));
	Arguments arguments = {0};

	for (int i = 0; i < list_length(messages); i++)
		ids[i] = Int64GetDatum(((Message *) list_nth(messages, i))->id);
	argument_add_text(&arguments, table_name);
	argument_add(&arguments, INT8ARRAYOID,
				 PointerGetDatum(construct_array(ids, list_length(messages),
												 INT8OID, sizeof(int64),
												 FLOAT8PASSBYVAL,
												 TYPALIGN_DOUBLE)));
	statement_run_internal("DELETE FROM dynamo_internal.region_inbox "
						   "WHERE table_name = $1 AND id = ANY ($2)",
						   &arguments, NULL, NULL);
}
