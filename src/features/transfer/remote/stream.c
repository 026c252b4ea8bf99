/*
 * Follows a remote table's stream.
 *
 * These members of a shard's state, beside those in stream_shards.h, say how
 * far it has been read:
 *
 * - iterator: for the next page; it lasts only 15 minutes
 * - after: the sequence number of the last record read
 * - read_to_end: it is finished, and not because it predates our start
 * - is_new: it began after our start
 * - expired_at: when an iterator of it last expired
 * - doubted_pages: how many more empty pages will not count as catching up
 * - rewound: the records to come may be from before our start
 * - left_stale: its last change may have replaced a newer version
 *
 * A shard with neither iterator nor sequence number is read from its oldest
 * record.  If it is older than our start, we pass over the records that the
 * copy already reflects.  Those too close to tell are applied again, which
 * does no lasting harm: they are whole items, and every later change follows.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/table/definition.h"
#include "core/util/monotonic.h"
#include "core/util/wall_clock.h"
#include "features/remote/call.h"
#include "features/remote/reply.h"
#include "features/transfer/remote/stream.h"
#include "features/transfer/remote/stream_shards.h"

#define SHARDS_AT_ONCE 16
#define CATCH_UP_MS 100

/* We list the shards this often while a new one is expected. */
#define EAGER_LISTING_MS 500

/* A reply this large suggests that more records are waiting. */
#define BACKLOG_BYTES (64 * 1024)

/* An iterator that starts in the past may give many empty pages first. */
#define DOUBTED_PAGES 100

/* With clocks further apart than this, AWS refuses our signatures. */
#define MAX_CLOCK_SKEW_MS (15 * 60 * 1000)

static Json *
copy_text(const Json *text)
{
	return text ? json_new_string(str_copy(text->text)) : NULL;
}

static NORETURN void
raise_refusal(const RemoteStream *stream, const JsonMember *shard,
			  const RemoteCall *call, const char *exception)
{
	if (strcmp(exception, "TrimmedDataAccessException") == 0 ||
		strcmp(exception, "ResourceNotFoundException") == 0)
		stream_raise_trimmed(stream, shard->name);
	remote_call_raise(call);
}

static RemoteCall *
ask_for_iterator(const RemoteStream *stream, const JsonMember *shard,
				 const char *type, Json *position)
{
	Json *request = json_new(JSON_OBJECT);

	json_put(request, "StreamArn", stream->arn);
	json_put(request, "ShardId", json_new_string(shard->name));
	json_put(request, "ShardIteratorType", json_new_cstring(type));
	json_set(request, "SequenceNumber", position);
	return remote_call_start(stream->remote, "GetShardIterator", request);
}

static void
fetch_iterator(const RemoteStream *stream, const JsonMember *shard,
			   const char *type)
{
	RemoteCall *call = ask_for_iterator(stream, shard, type,
										json_get(shard->value, "after"));
	RemoteResult result = remote_call_finish(call);

	if (result.reply == NULL)
		raise_refusal(stream, shard, call, result.exception);
	json_set(shard->value, "iterator",
			 remote_required(result.reply, "ShardIterator", JSON_STRING));
}

/*
 * TRIM_HORIZON silently skips trimmed records.  It has skipped none if the
 * shard's first position is still there afterwards.
 */
static void
fetch_oldest_iterator(const RemoteStream *stream, const JsonMember *shard)
{
	Json *first = json_get(shard->value, "first");

	if (wall_clock() - shard_synced_to(shard->value) >= STREAM_RETENTION_MS)
		stream_raise_trimmed(stream, shard->name);
	fetch_iterator(stream, shard, "TRIM_HORIZON");
	if (first == NULL ||
		remote_call_finish(
			ask_for_iterator(stream, shard, "AT_SEQUENCE_NUMBER", first))
				.reply == NULL)
		stream_note_gap(stream, "a shard may have been trimmed before it was "
								"read");
}

static bool
has_open_ancestor(const Json *shards, const Json *shard)
{
	/* The loop is bounded in case the shards' parents form a cycle. */
	for (int i = 0; i < shards->count; i++)
	{
		shard = shard_parent(shards, shard);
		if (shard == NULL || !shard_is(shard, "closed"))
			break;
	}
	return shard != NULL;
}

/*
 * A shard that splits while we list may show as open beside its children.  We
 * read those children from their start, or we might apply one of the parent's
 * changes and skip a later one.
 */
bool
remote_stream_begin(const RemoteStream *stream)
{
	Json *shards = stream_shards(stream);

	if (shards->count > 0 || json_get(stream->state, "begun_at") != NULL)
		return true;
	stream_list_shards(stream);
	if (json_member_is(stream->state, "status", "ENABLING"))
		shards->count = 0;
	if (shards->count == 0 &&
		!json_member_is(stream->state, "status", "DISABLED"))
		return false;

	for (int i = 0; i < shards->count; i++)
	{
		Json *shard = shards->members[i].value;

		CHECK_FOR_INTERRUPTS();
		if (has_open_ancestor(shards, shard))
			continue;
		shard_pass_over_ancestors(stream, shard);
		if (!shard_is(shard, "closed"))
			fetch_iterator(stream, &shards->members[i], "LATEST");
		else
		{
			shard_mark(shard, "predates");
			shard_mark(shard, "finished");
		}
	}
	json_set_integer(stream->state, "begun_at", wall_clock());
	return true;
}

/*
 * Can the shard be read now?  If its parent has just finished, this also
 * unlinks the shard from it.
 */
static bool
is_ready(const Json *shards, Json *shard)
{
	const Json *parent = shard_parent(shards, shard);

	if (json_get(shard, "parent") == NULL)
		return !shard_is(shard, "finished");
	if (parent == NULL || !shard_is(parent, "finished"))
		return false;
	json_set(shard, "parent", NULL);
	json_set_integer(shard, "synced_to", shard_synced_to(parent));
	shard_mark(shard, "is_new");
	return true;
}

static void
ensure_iterator(const RemoteStream *stream, const JsonMember *shard)
{
	if (json_get(shard->value, "iterator") != NULL)
		return;
	if (json_get(shard->value, "after") != NULL)
		fetch_iterator(stream, shard, "AFTER_SEQUENCE_NUMBER");
	else
		fetch_oldest_iterator(stream, shard);
}

static void
note_expired_iterator(Json *shard)
{
	json_set(shard, "iterator", NULL);
	json_set_integer(shard, "expired_at", wall_clock());
	json_set_integer(shard, "doubted_pages", DOUBTED_PAGES);
	if (json_get(shard, "after") == NULL && !shard_is(shard, "is_new"))
		shard_mark(shard, "rewound");
}

static RemoteChange
change_of(const Json *record)
{
	const Json *body = remote_required(record, "dynamodb", JSON_OBJECT);
	const Json *time = json_get(body, "ApproximateCreationDateTime");
	double seconds = time && time->kind == JSON_NUMBER ?
						 definition_seconds(time) :
						 0;
	bool deletes = json_member_is(record, "eventName", "REMOVE");

	return (RemoteChange){
		.item = remote_required(body, deletes ? "Keys" : "NewImage",
								JSON_OBJECT),
		.deletes = deletes,
		.time = seconds > 0 && seconds < PG_UINT32_MAX ?
					(int64) (1000 * seconds) :
					0,
	};
}

/* By the source's clock, did the copy begin after this change? */
static bool
is_in_copy(const RemoteStream *stream, const RemoteChange *change)
{
	return change->time != 0 &&
		   change->time + RECORD_TIME_STEP_MS <=
			   json_get_integer(stream->state, "begun_at", 0);
}

/*
 * Returns how many of the records can be skipped, because a rewound shard is
 * repeating changes that the copy has.
 */
static int
count_repeated(const RemoteStream *stream, Json *shard, const Json *records)
{
	int64 begun_at = json_get_integer(stream->state, "begun_at", 0);
	int count = 0;

	for (; count < records->count && shard_is(shard, "rewound"); count++)
	{
		RemoteChange change = change_of(records->elements[count]);

		if (!is_in_copy(stream, &change))
		{
			json_set(shard, "rewound", NULL);
			shard_mark(shard, "left_stale");
			break;
		}
		if (change.time > begun_at - MAX_CLOCK_SKEW_MS)
			stream_note_gap(stream, "an iterator expired, and only clocks "
									"told old records from new");
	}
	return count;
}

/*
 * Updates a shard's state after a page of records.  time is that of the last
 * record, or 0 if that is unknown.
 */
static void
note_records(const RemoteStream *stream, Json *shard, int64 time)
{
	if (time == 0 || time > json_get_integer(stream->state, "begun_at", 0))
		json_set(shard, "left_stale", NULL);
	if (time > shard_synced_to(shard) || shard_is(shard, "left_stale"))
		json_set_integer(shard, "synced_to", time);

	if (json_get_integer(shard, "doubted_pages", 0) > 0)
		json_set_integer(shard, "doubted_pages",
						 time > json_get_integer(shard, "expired_at", 0) ?
							 0 :
							 DOUBTED_PAGES);
}

/* An empty page counts as having caught up, but only for reporting the lag. */
static void
note_empty_page(Json *shard, int64 asked_at)
{
	int64 doubted = json_get_integer(shard, "doubted_pages", 0);

	if (doubted > 0)
		json_set_integer(shard, "doubted_pages", doubted - 1);
	else if (!shard_is(shard, "closed") && !shard_is(shard, "left_stale"))
		json_set_integer(shard, "synced_to", asked_at);
}

/*
 * Moves the shard past a page.  The state gets copies, because the reply is
 * soon freed.
 */
static void
move_past(const RemoteStream *stream, Json *shard, const Json *reply,
		  int64 asked_at)
{
	const Json *records = json_get(reply, "Records");
	const Json *next = remote_optional(reply, "NextShardIterator",
									   JSON_STRING);

	if (records->count > 0)
	{
		const Json *last = records->elements[records->count - 1];
		int64 time = change_of(last).time;

		json_set(shard, "after",
				 copy_text(remote_required(json_get(last, "dynamodb"),
										   "SequenceNumber", JSON_STRING)));
		note_records(stream, shard, Min(time, asked_at));
	}
	else if (next != NULL)
		note_empty_page(shard, asked_at);

	json_set(shard, "iterator", copy_text(next));
	if (next == NULL)
	{
		shard_mark(shard, "finished");
		shard_mark(shard, "read_to_end");
	}
}

static bool
is_behind(const Json *shard)
{
	return !shard_is(shard, "finished") &&
		   (shard_is(shard, "closed") ||
			json_get_integer(shard, "doubted_pages", 0) > 0);
}

/*
 * Reads one page of a shard, and returns whether to ask again at once.  A
 * throttled shard waits for the next round, so that it holds up no other.
 */
static bool
read_page(const RemoteStream *stream, const JsonMember *shard,
		  RemoteCall *call, int64 asked_at, MemoryContext page_memory)
{
	MemoryContext outer = MemoryContextSwitchTo(page_memory);
	RemoteResult result = remote_call_finish_unless_throttled(call);
	const Json *records;
	int repeated;

	MemoryContextSwitchTo(outer);
	if (result.is_throttled)
		return false;
	if (result.reply == NULL)
	{
		if (strcmp(result.exception, "ExpiredIteratorException") != 0)
			raise_refusal(stream, shard, call, result.exception);
		note_expired_iterator(shard->value);
		return true;
	}

	records = remote_required(result.reply, "Records", JSON_ARRAY);
	repeated = count_repeated(stream, shard->value, records);
	MemoryContextSwitchTo(page_memory);
	for (int i = repeated; i < records->count; i++)
	{
		RemoteChange change = change_of(records->elements[i]);

		CHECK_FOR_INTERRUPTS();
		stream->visit(&change, stream->context);
	}
	MemoryContextSwitchTo(outer);

	move_past(stream, shard->value, result.reply, asked_at);
	return result.bytes >= BACKLOG_BYTES || is_behind(shard->value) ||
		   shard_is(shard->value, "finished");
}

static bool
read_pages(const RemoteStream *stream, const List *ready, int first)
{
	int count = Min(list_length(ready) - first, SHARDS_AT_ONCE);
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(outer, "dynamo records",
												 ALLOCSET_DEFAULT_SIZES);
	RemoteCall *calls[SHARDS_AT_ONCE];
	int64 asked_at = wall_clock();
	bool has_more = false;

	for (int i = 0; i < count; i++)
	{
		const JsonMember *shard = list_nth(ready, first + i);
		Json *request = json_new(JSON_OBJECT);

		ensure_iterator(stream, shard);
		json_put(request, "ShardIterator", json_get(shard->value, "iterator"));
		MemoryContextSwitchTo(memory);
		calls[i] = remote_call_start(stream->remote, "GetRecords", request);
		MemoryContextSwitchTo(outer);
	}
	for (int i = 0; i < count; i++)
		has_more |= read_page(stream, list_nth(ready, first + i), calls[i],
							  asked_at, memory);
	MemoryContextDelete(memory);
	return has_more;
}

/*
 * A shard that is known to be behind gets several pages, since it may have
 * hundreds of empty ones, and a round also costs a listing and a commit.
 */
static bool
read_shards(const RemoteStream *stream, List *ready)
{
	int64 deadline = monotonic_now() + CATCH_UP_MS;
	bool has_more = false;
	bool advanced;
	ListCell *cell;

	do
	{
		advanced = false;
		for (int i = 0; i < list_length(ready); i += SHARDS_AT_ONCE)
			advanced |= read_pages(stream, ready, i);
		has_more |= advanced;
		foreach(cell, ready)
		{
			if (!is_behind(((JsonMember *) lfirst(cell))->value))
				ready = foreach_delete_current(ready, cell);
		}
	} while (advanced && monotonic_now() < deadline);
	return has_more;
}

/*
 * Only a shard that we read to its end counts.  One that predates our start
 * may have had a child that is long gone.
 */
static bool
awaits_child(const Json *shard)
{
	return shard_is(shard, "read_to_end") && !shard_is(shard, "has_child");
}

static RemoteStreamStatus
status_of(const RemoteStream *stream)
{
	const Json *state = stream->state;
	const Json *shards = stream_shards(stream);
	RemoteStreamStatus status = {
		.synced_to = wall_clock(),
		.enabled_at = json_get_integer(state, "enabled_at", 0),
		.is_settled = true,
		.is_disabled = json_member_is(state, "status", "DISABLING") ||
					   json_member_is(state, "status", "DISABLED"),
	};

	for (int i = 0; i < shards->count; i++)
	{
		const Json *shard = shards->members[i].value;

		if (!shard_is(shard, "finished") || awaits_child(shard))
			status.synced_to = Min(status.synced_to, shard_synced_to(shard));
		if (shard_is(shard, "finished"))
			continue;
		status.shards++;
		if (shard_is(shard, "closed") || json_get(shard, "parent") != NULL)
			status.is_settled = false;
	}
	status.has_ended = status.shards == 0 && stream_listing_is_final(stream);
	if (status.is_disabled && status.enabled_at != 0)
		status.synced_to = Min(status.synced_to, status.enabled_at);
	status.gap = json_get_cstring(state, "gap");
	return status;
}

static bool
listing_is_due(const RemoteStream *stream, int listing_ms)
{
	const Json *shards = stream_shards(stream);
	int64 age = wall_clock() - json_get_integer(stream->state, "listed_at", 0);

	for (int i = 0; i < shards->count && listing_ms > EAGER_LISTING_MS; i++)
	{
		const Json *shard = shards->members[i].value;

		if (awaits_child(shard) || json_get(shard, "parent") != NULL)
			listing_ms = EAGER_LISTING_MS;
	}
	return age >= listing_ms || age < 0;
}

/*
 * Notes a possible gap if a childless shard may have lost its child.
 * Disabling the stream also leaves the last shard of each lineage without one.
 */
static void
check_last_shards(const RemoteStream *stream)
{
	const Json *shards = stream_shards(stream);

	for (int i = 0; i < shards->count; i++)
	{
		const Json *shard = shards->members[i].value;

		if (awaits_child(shard) &&
			(shard_is(shard, "needs_child") || !shard_is(shard, "listed")))
			stream_note_gap(stream, "a shard may have had a child that was "
									"never listed");
	}
}

RemoteStreamStatus
remote_stream_round(const RemoteStream *stream, int listing_ms)
{
	Json *shards = stream_shards(stream);
	RemoteStreamStatus status = status_of(stream);
	List *ready = NIL;
	bool has_more;

	/*
	 * Ask no more, since a day later the source would no longer know the
	 * stream.
	 */
	if (status.has_ended)
		return status;

	if (listing_is_due(stream, listing_ms))
		stream_list_shards(stream);
	for (int i = 0; i < shards->count; i++)
	{
		if (is_ready(shards, shards->members[i].value))
			ready = lappend(ready, &shards->members[i]);
	}
	has_more = read_shards(stream, ready);

	if (status_of(stream).has_ended)
		check_last_shards(stream);
	status = status_of(stream);
	status.has_more = has_more;
	return status;
}
