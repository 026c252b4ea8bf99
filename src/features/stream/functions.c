/* The SQL functions for streams. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "core/request/arguments.h"
#include "core/store/table_open.h"
#include "core/util/exception.h"
#include "features/audit/calls.h"
#include "features/stream/access.h"
#include "features/stream/log.h"
#include "features/stream/progress.h"
#include "features/stream/reader.h"
#include "features/stream/slot.h"

PG_FUNCTION_INFO_V1(dynamo_stream_records);
PG_FUNCTION_INFO_V1(dynamo_grant_stream);
PG_FUNCTION_INFO_V1(dynamo_revoke_stream);
PG_FUNCTION_INFO_V1(dynamo_stream_slot_is_ready);

static Datum
image_result(const Call *call, const Jsonb *image)
{
	return image ? call_result(call, json_new_stored(image)) : (Datum) 0;
}

static void
return_record(FunctionCallInfo fcinfo, const Call *call, const Record *record)
{
	char *number = sequence_number(record->stream_id, record->ordinal);
	Datum values[] = {
		DirectFunctionCall3(numeric_in, CStringGetDatum(number),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)),
		CStringGetTextDatum(event_name(record->event)),
		image_result(call, record->keys),
		image_result(call, record->old_image),
		image_result(call, record->new_image),
		TimestampTzGetDatum(record->committed_at),
		BoolGetDatum(record->expired),
	};
	bool nulls[lengthof(values)] =
		{[3] = record->old_image == NULL, [4] = record->new_image == NULL};

	result_add_row(fcinfo, values, nulls);
}

static StreamReader
open_reader(FunctionCallInfo fcinfo)
{
	const Json *name = text_argument(fcinfo, 0);
	const Stream *stream;
	char *number;

	if (name == NULL)
		validation_error("stream must not be null");
	stream = stream_open(name->text);
	if (PG_ARGISNULL(1))
		return reader_at_oldest(stream);
	number = numeric_normalize(PG_GETARG_NUMERIC(1));
	return reader_after(stream,
						sequence_number_parse(stream->id,
											  str_from_cstring(number)));
}

/*
 * Stops at the record that was last when the call began, so that it ends
 * however fast the table is written.  A broken stream raises its error only if
 * the call has no record to return.
 */
Datum
dynamo_stream_records(PG_FUNCTION_ARGS)
{
	StreamReader reader = open_reader(fcinfo);
	int64 last = log_last_ordinal(reader.stream->id);
	int64 wanted = PG_ARGISNULL(2) ? PG_INT64_MAX : PG_GETARG_INT64(2);
	Call call = {.plain = !PG_ARGISNULL(3) && PG_GETARG_BOOL(3)};
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext page_memory = AllocSetContextCreate(outer, "dynamo page",
													  ALLOCSET_DEFAULT_SIZES);
	bool any = false;

	if (wanted < 0)
		validation_error("max_records must not be negative");
	if (last - reader.after < wanted)
	{
		progress_await(progress_target(reader.stream));
		last = log_last_ordinal(reader.stream->id);
	}
	InitMaterializedSRF(fcinfo, 0);
	MemoryContextSwitchTo(page_memory);
	while (wanted > 0 && !reader.caught_up && !(any && reader.after >= last))
	{
		List *page = reader_next_page(&reader,
									  (int) Min(wanted, PAGE_MAX_RECORDS));
		ListCell *cell;

		foreach(cell, page)
			return_record(fcinfo, &call, lfirst(cell));
		wanted -= list_length(page);
		any |= page != NIL;
		MemoryContextReset(page_memory);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(page_memory);
	return (Datum) 0;
}

static const Table *
owned_table(FunctionCallInfo fcinfo)
{
	return table_open_to_change(required_name(fcinfo, 0), AccessShareLock);
}

Datum
dynamo_grant_stream(PG_FUNCTION_ARGS)
{
	const Table *table = owned_table(fcinfo);
	Oid role = DatumGetObjectId(required_argument(fcinfo, 1));

	access_grant(table, role);
	audit_function("dynamo_grant_stream", table->name, "for_role",
				   GetUserNameFromId(role, true), NULL);
	PG_RETURN_VOID();
}

Datum
dynamo_revoke_stream(PG_FUNCTION_ARGS)
{
	const Table *table = owned_table(fcinfo);
	Oid role = DatumGetObjectId(required_argument(fcinfo, 1));

	access_revoke(table, role);
	audit_function("dynamo_revoke_stream", table->name, "for_role",
				   GetUserNameFromId(role, true), NULL);
	PG_RETURN_VOID();
}

Datum
dynamo_stream_slot_is_ready(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(slot_is_ready());
}
