/* Streams, their names, and the rows of dynamo_internal.streams. */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/durability/durability.h"
#include "core/messages/streams.h"
#include "core/request/table_name.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "core/util/wall_clock.h"
#include "features/stream/stream.h"

#define ORDINAL_DIGITS 18
#define USECS_PER_MSEC 1000

enum
{
	COLUMN_ID,
	COLUMN_RELID,
	COLUMN_TABLE_NAME,
	COLUMN_TABLE_ID,
	COLUMN_PARTITION_KEY,
	COLUMN_SORT_KEY,
	COLUMN_VIEW_TYPE,
	COLUMN_STATE,
	COLUMN_TRIMMED,
	COLUMN_LAST,
	COLUMN_LAST_OWNER,
	COLUMN_HAD_POLICIES,
	COLUMN_ENDED_AT,
	COLUMN_JOURNAL,
	COLUMN_LAST_DEFINITION,
	COLUMN_IS_PRIVATE,
	COLUMN_COUNT
};

static const char *const view_type_names[] = {
	[VIEW_KEYS_ONLY] = "KEYS_ONLY",
	[VIEW_NEW_IMAGE] = "NEW_IMAGE",
	[VIEW_OLD_IMAGE] = "OLD_IMAGE",
	[VIEW_NEW_AND_OLD_IMAGES] = "NEW_AND_OLD_IMAGES",
};

const char *
view_type_name(ViewType view)
{
	return view_type_names[view];
}

ViewType
view_type_from_name(Str name)
{
	for (int view = 0; view < (int) lengthof(view_type_names); view++)
	{
		if (str_is(name, view_type_names[view]))
			return view;
	}
	elog(ERROR, "unknown stream view type \"%.*s\"", STR_ARG(name));
}

static Stream *
stream_from_row(HeapTuple tuple, TupleDesc columns)
{
	Stream *stream = palloc0(sizeof(Stream));
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];

	/* Logical decoding may see the catalog from before a column was added. */
	for (int i = 0; i < COLUMN_COUNT; i++)
	{
		nulls[i] = i >= columns->natts;
		values[i] = nulls[i] ? (Datum) 0 :
							   heap_getattr(tuple, i + 1, columns, &nulls[i]);
	}

	stream->id = DatumGetInt64(values[COLUMN_ID]);
	stream->relid = DatumGetObjectId(values[COLUMN_RELID]);
	stream->table_name = TextDatumGetCString(values[COLUMN_TABLE_NAME]);
	stream->table_id = TextDatumGetCString(values[COLUMN_TABLE_ID]);
	stream->key_count = nulls[COLUMN_SORT_KEY] ? 1 : 2;
	for (int i = 0; i < stream->key_count; i++)
		stream->key_names[i] = str_from_cstring(
			TextDatumGetCString(values[COLUMN_PARTITION_KEY + i]));
	stream->view = view_type_from_name(
		str_from_cstring(TextDatumGetCString(values[COLUMN_VIEW_TYPE])));
	stream->state = (unsigned char) DatumGetChar(values[COLUMN_STATE]);
	stream->trimmed = DatumGetInt64(values[COLUMN_TRIMMED]);
	stream->last = DatumGetInt64(values[COLUMN_LAST]);
	stream->last_owner = DatumGetObjectId(values[COLUMN_LAST_OWNER]);
	stream->had_policies = DatumGetBool(values[COLUMN_HAD_POLICIES]);
	stream->journal = DatumGetObjectId(values[COLUMN_JOURNAL]);
	stream->is_private = DatumGetBool(values[COLUMN_IS_PRIVATE]);

	/* Decoding has no use for this, and could not read it if it is toasted. */
	if (!HistoricSnapshotActive() && !nulls[COLUMN_LAST_DEFINITION])
		stream->last_definition = json_from_jsonb(
			DatumGetJsonbPCopy(values[COLUMN_LAST_DEFINITION]));
	return stream;
}

static int
compare_ids(const ListCell *left, const ListCell *right)
{
	const Stream *a = lfirst(left);
	const Stream *b = lfirst(right);

	return (a->id > b->id) - (a->id < b->id);
}

/*
 * Returns the streams that match the key, or all if it is NULL.  The catalog
 * is missing late in DROP EXTENSION.  Decoding uses no index, because it can
 * follow a user catalog through VACUUM FULL, but not the catalog's indexes.
 */
static List *
scan_streams(const char *index_name, ScanKey key)
{
	Oid schema = get_namespace_oid(INTERNAL_SCHEMA, true);
	Oid relid = get_relname_relid("streams", schema);
	Oid index = HistoricSnapshotActive() ?
					InvalidOid :
					get_relname_relid(index_name, schema);
	List *streams = NIL;
	Relation catalog;
	SysScanDesc scan;
	HeapTuple tuple;

	if (!OidIsValid(relid) || !extension_is_installed())
		return NIL;

	format_require();
	catalog = table_open(relid, AccessShareLock);
	scan = systable_beginscan(catalog, index, OidIsValid(index), NULL,
							  key != NULL, key);
	while ((tuple = systable_getnext(scan)) != NULL)
		streams = lappend(streams,
						  stream_from_row(tuple, RelationGetDescr(catalog)));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	list_sort(streams, compare_ids);
	return streams;
}

static List *
streams_where(const char *index, int column, RegProcedure equals, Datum value)
{
	ScanKeyData key;

	ScanKeyInit(&key, (AttrNumber) (column + 1), BTEqualStrategyNumber, equals,
				value);
	return scan_streams(index, &key);
}

static Stream *
newest(const List *streams)
{
	return streams != NIL ? llast(streams) : NULL;
}

Stream *
stream_find(int64 id)
{
	return newest(
		streams_where("streams_pkey", COLUMN_ID, F_INT8EQ, Int64GetDatum(id)));
}

List *
streams_all(void)
{
	return scan_streams("streams_pkey", NULL);
}

List *
streams_of(Oid relid)
{
	return streams_where("streams_relid", COLUMN_RELID, F_OIDEQ,
						 ObjectIdGetDatum(relid));
}

static List *
all_named(const char *table_name)
{
	return streams_where("streams_table_name", COLUMN_TABLE_NAME, F_TEXTEQ,
						 CStringGetTextDatum(table_name));
}

static List *
of_kind(List *streams, bool is_private)
{
	ListCell *cell;

	foreach(cell, streams)
	{
		if (((const Stream *) lfirst(cell))->is_private != is_private)
			streams = foreach_delete_current(streams, cell);
	}
	return streams;
}

List *
streams_open_of(Oid relid)
{
	List *streams = streams_of(relid);
	ListCell *cell;

	foreach(cell, streams)
	{
		if (((const Stream *) lfirst(cell))->state != STREAM_OPEN)
			streams = foreach_delete_current(streams, cell);
	}
	return streams;
}

Stream *
stream_open_of(Oid relid, bool is_private)
{
	return newest(of_kind(streams_open_of(relid), is_private));
}

Stream *
stream_counterpart(const Stream *stream)
{
	List *others = of_kind(all_named(stream->table_name), !stream->is_private);
	Stream *found = NULL;
	const ListCell *cell;

	foreach(cell, others)
	{
		Stream *other = lfirst(cell);

		if (other->id < stream->id &&
			strcmp(other->table_id, stream->table_id) == 0)
			found = other;
	}
	return found;
}

Stream *
stream_latest_of(Oid relid)
{
	return newest(of_kind(streams_of(relid), false));
}

List *
streams_named(const char *table_name)
{
	return of_kind(all_named(table_name), false);
}

List *
streams_public(void)
{
	return of_kind(streams_all(), false);
}

char *
stream_label(const Stream *stream)
{
	struct pg_tm time;
	fsec_t microseconds;

	timestamp2tm(stream->id - UNIX_EPOCH_OFFSET, NULL, &time, &microseconds,
				 NULL, NULL);
	return psprintf("%04d-%02d-%02dT%02d:%02d:%02d.%03d", time.tm_year,
					time.tm_mon, time.tm_mday, time.tm_hour, time.tm_min,
					time.tm_sec, microseconds / USECS_PER_MSEC);
}

char *
stream_arn(const Stream *stream)
{
	return psprintf("%s/stream/%s", table_arn(stream->table_name),
					stream_label(stream));
}

Str
stream_arn_parse(Str arn, Str *table_name)
{
	Str rest;

	if (arn_table_resource(arn, &rest))
	{
		*table_name = str_split(&rest, '/');
		if (str_is(str_split(&rest, '/'), "stream") && rest.len > 0)
			return rest;
	}
	validation_error(MSG_INVALID_STREAM_ARN, exception_excerpt(arn));
}

Stream *
stream_open_arn(Str arn)
{
	Str table_name;
	Str label = stream_arn_parse(arn, &table_name);
	List *streams = streams_named(str_to_cstring(table_name));
	ListCell *cell;

	foreach(cell, streams)
	{
		if (str_is(label, stream_label(lfirst(cell))))
			return lfirst(cell);
	}
	exception_raise(EXC_RESOURCE_NOT_FOUND, MSG_NO_SUCH_STREAM,
					exception_excerpt(arn));
}

bool
stream_is_arn(Str parameter)
{
	Str resource;

	return arn_table_resource(parameter, &resource) &&
		   memchr(resource.data, '/', resource.len) != NULL;
}

Stream *
stream_open(Str parameter)
{
	Str name;
	Stream *stream;

	if (stream_is_arn(parameter))
		return stream_open_arn(parameter);

	name = table_name_from_parameter(parameter);
	stream = newest(streams_named(str_to_cstring(name)));
	if (stream == NULL)
		exception_raise(EXC_RESOURCE_NOT_FOUND,
						"Requested resource not found: Table: %s has no "
						"stream",
						exception_excerpt(name));
	return stream;
}

static void
change_rows(const char *sql, const Arguments *arguments)
{
	statement_run_internal(sql, arguments, NULL, NULL);
	durability_note_write_of_all();
	CommandCounterIncrement();
}

void
stream_insert(Stream *stream)
{
	const Stream *previous = newest(all_named(stream->table_name));
	Arguments arguments = {0};

	/* A table's stream labels must increase, whatever the clock does. */
	stream->id = GetCurrentTimestamp() + UNIX_EPOCH_OFFSET;
	if (previous != NULL)
		stream->id = Max(stream->id, previous->id + USECS_PER_MSEC);

	argument_add(&arguments, INT8OID, Int64GetDatum(stream->id));
	argument_add(&arguments, OIDOID, ObjectIdGetDatum(stream->relid));
	argument_add_text(&arguments, stream->table_name);
	argument_add_text(&arguments, stream->table_id);
	argument_add_text(&arguments, str_to_cstring(stream->key_names[0]));
	argument_add_text(&arguments, stream->key_count > 1 ?
									  str_to_cstring(stream->key_names[1]) :
									  "");
	argument_add_text(&arguments, view_type_name(stream->view));
	argument_add(&arguments, BOOLOID, BoolGetDatum(stream->is_private));
	change_rows("INSERT INTO dynamo_internal.streams (id, relid, table_name, "
				"table_id, partition_key, sort_key, view_type, is_private) "
				"VALUES ($1, $2, $3, $4, $5, nullif($6, ''), $7, $8)",
				&arguments);
}

void
stream_update(const Stream *stream, const char *assignments)
{
	change_rows(psprintf("UPDATE dynamo_internal.streams SET %s "
						 "WHERE id = " INT64_FORMAT,
						 assignments, stream->id),
				NULL);
}

char *
sequence_number(int64 stream_id, int64 ordinal)
{
	return psprintf("%lld%0*lld", (long long) stream_id, ORDINAL_DIGITS,
					(long long) ordinal);
}

int64
sequence_number_parse(int64 stream_id, Str number)
{
	char *digits = str_to_cstring(number);
	int id_length = number.len - ORDINAL_DIGITS;
	int64 id = 0;

	if (id_length > 0 && strspn(digits, "0123456789") == (size_t) number.len)
		id = strtoi64(pnstrdup(digits, id_length), NULL, 10);
	if (id <= 0 || id > stream_id)
		validation_error(MSG_INVALID_SEQUENCE_NUMBER,
						 exception_excerpt(number));
	if (id < stream_id)
		exception_raise(EXC_TRIMMED_DATA,
						"Sequence number %s belongs to an earlier stream, and "
						"changes since then may be missing from this one",
						digits);
	return strtoi64(digits + id_length, NULL, 10);
}
