/* Where in a stream a subscription starts. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "core/util/exception.h"
#include "core/util/wall_clock.h"
#include "features/stream/access.h"
#include "features/stream/feature.h"
#include "features/stream/log.h"
#include "features/stream/progress.h"
#include "features/stream/reader.h"
#include "features/stream/reopen.h"
#include "features/subscription/snapshot.h"
#include "features/subscription/start.h"

int64
start_last_change(int64 stream_id)
{
	progress_require(stream_id);
	return log_last_ordinal(stream_id);
}

static const Stream *
open_stream_of(const Table *table)
{
	const Stream *stream = stream_latest_of(table->relid);

	return stream != NULL && stream->state == STREAM_OPEN ? stream : NULL;
}

/* After a restore or a break, the table's new stream may have yet to start. */
const Stream *
start_stream_of(const Table *table)
{
	const Stream *stream = open_stream_of(table);

	if (stream == NULL && table->streamed)
	{
		reopen_await(unconstify(Table *, table));
		stream = open_stream_of(table);
	}
	if (stream == NULL)
		validation_error(
			"Table %s has no stream enabled. Give UpdateTable a StreamSpecification",
			table->name);
	return stream;
}

/*
 * Returns the ordinal before the first change at or after that time.  Trimmed
 * records were older than the retention, so a later time has lost none.
 */
static int64
last_change_before(const Stream *stream, const char *text)
{
	TimestampTz time = DatumGetTimestampTz(
		DirectFunctionCall3(timestamptz_in, CStringGetDatum(text),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	TimestampTz now = GetCurrentTimestamp();
	int64 after;

	if (time > now)
		validation_error("starting_position cannot be in the future");
	progress_require(stream->id);
	after = reader_at_time(stream, time).after;
	if (stream->trimmed > 0 && after == stream->trimmed &&
		time < now - setting_stream_retention * USECS_PER_SEC)
		exception_raise(EXC_TRIMMED_DATA,
						"Records since that time have been trimmed. Start at "
						"TRIM_HORIZON, or with a SNAPSHOT");
	if (time < stream->id - UNIX_EPOCH_OFFSET)
		ereport(NOTICE,
				errmsg("the stream began at %s, and has no earlier changes",
					   timestamptz_to_str(stream->id - UNIX_EPOCH_OFFSET)));
	return after;
}

const char *
start_at(Subscription *subscription, const Table *table, const Stream *stream,
		 const char *position)
{
	const char *id = subscription_new_id();

	access_check(stream, "GetRecords");
	subscription->stream_id = stream->id;
	subscription->snapshot_left = 0;
	if (strcmp(position, "LATEST") == 0)
		subscription->checkpoint = start_last_change(stream->id);
	else if (strcmp(position, "TRIM_HORIZON") == 0)
		subscription->checkpoint = stream->trimmed;
	else if (isdigit((unsigned char) *position))
		subscription->checkpoint = last_change_before(stream, position);
	else if (strcmp(position, "SNAPSHOT") != 0)
		validation_error("starting_position must be LATEST, TRIM_HORIZON, "
						 "SNAPSHOT, or a time such as 2026-01-31 12:00Z");
	else if (table == NULL)
		validation_error("A deleted table has no snapshot");
	else
		snapshot_take(subscription, id, table, stream);
	return id;
}
