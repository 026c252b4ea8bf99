/*
 * ListStreams, DescribeStream, GetShardIterator and GetRecords.
 *
 * A stream has one shard, for all its life.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "utils/timestamp.h"

#include "core/messages/streams.h"
#include "core/messages/tables.h"
#include "core/request/context.h"
#include "core/request/operation.h"
#include "core/request/table_name.h"
#include "core/util/exception.h"
#include "core/util/wall_clock.h"
#include "features/stream/access.h"
#include "features/stream/feature.h"
#include "features/stream/progress.h"
#include "features/stream/reader.h"

#define LIST_MAX_STREAMS 100
#define ITERATOR_SECONDS (15 * SECS_PER_MINUTE)

#define STREAM_ARN_FIELD(name, ...) \
	{ \
		name, FIELD_STRING, .min = 37, .max = 1024, __VA_ARGS__ \
	}
#define SHARD_ID_FIELD(name, ...) \
	{ \
		name, FIELD_STRING, .min = 28, .max = 65, __VA_ARGS__ \
	}

static const Field list_streams_shape[] = {
	{"TableName", FIELD_TABLE},
	{"Limit", FIELD_INTEGER, .min = 1},
	STREAM_ARN_FIELD("ExclusiveStartStreamArn"),
	{0},
};

static const Field shard_filter[] = {
	{"Type", FIELD_ENUM, .required = true, .choices = CHOICES("CHILD_SHARDS")},
	SHARD_ID_FIELD("ShardId", .required = true),
	{0},
};

static const Field describe_stream_shape[] = {
	STREAM_ARN_FIELD("StreamArn", .required = true),
	{"Limit", FIELD_INTEGER, .min = 1},
	SHARD_ID_FIELD("ExclusiveStartShardId"),
	{"ShardFilter", FIELD_STRUCT, .members = shard_filter},
	{0},
};

static const Field get_shard_iterator_shape[] = {
	STREAM_ARN_FIELD("StreamArn", .required = true),
	SHARD_ID_FIELD("ShardId", .required = true),
	{"ShardIteratorType", FIELD_ENUM, .required = true,
	 .choices = CHOICES("AFTER_SEQUENCE_NUMBER", "LATEST",
						"AT_SEQUENCE_NUMBER", "TRIM_HORIZON", "AT_TIMESTAMP")},
	{"SequenceNumber", FIELD_STRING, .min = 21, .max = 40},
	{"Timestamp", FIELD_VALUE},
	{0},
};

static const Field get_records_shape[] = {
	{"ShardIterator", FIELD_STRING, .required = true, .min = 1, .max = 2048},
	{"Limit", FIELD_INTEGER, .min = 1},
	{0},
};

static Json *
stream_summary(const Stream *stream)
{
	Json *json = json_new(JSON_OBJECT);

	json_put(json, "StreamArn", json_new_cstring(stream_arn(stream)));
	json_put(json, "StreamLabel", json_new_cstring(stream_label(stream)));
	json_put(json, "TableName", json_new_cstring(stream->table_name));
	return json;
}

static int
compare_to_place(const Stream *stream, Str table_name, Str label)
{
	int order = str_compare(str_from_cstring(stream->table_name), table_name);

	return order != 0 ?
			   order :
			   str_compare(str_from_cstring(stream_label(stream)), label);
}

static int
compare_streams(const ListCell *left, const ListCell *right)
{
	const Stream *a = lfirst(left);
	const Stream *b = lfirst(right);
	int order = strcmp(a->table_name, b->table_name);

	return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

static List *
streams_to_list(const Json *parameter)
{
	Str name;
	List *streams;

	if (parameter == NULL)
		return streams_public();
	name = table_name_from_parameter(parameter->text);
	streams = streams_named(str_to_cstring(name));
	if (streams == NIL && catalog_find(name, AccessShareLock) == NULL)
		exception_raise(EXC_RESOURCE_NOT_FOUND, MSG_NO_SUCH_TABLE,
						STR_ARG(name));
	return streams;
}

static Json *
list_streams(const Json *request)
{
	const Json *start = json_get(request, "ExclusiveStartStreamArn");
	int64 limit = json_get_integer(request, "Limit", LIST_MAX_STREAMS);
	List *streams = streams_to_list(json_get(request, "TableName"));
	Json *reply = json_new(JSON_OBJECT);
	Json *listed = json_put(reply, "Streams", json_new(JSON_ARRAY));
	Str start_table = STR("");
	Str start_label = start ? stream_arn_parse(start->text, &start_table) :
							  STR("");
	ListCell *cell;

	list_sort(streams, compare_streams);
	foreach(cell, streams)
	{
		if (compare_to_place(lfirst(cell), start_table, start_label) <= 0)
			continue;
		if (listed->count == Min(limit, LIST_MAX_STREAMS))
		{
			json_put(reply, "LastEvaluatedStreamArn",
					 json_get(listed->elements[listed->count - 1],
							  "StreamArn"));
			break;
		}
		json_append(listed, stream_summary(lfirst(cell)));
	}
	return reply;
}

/*
 * The Kinesis Client Library reads the first number as the shard's creation
 * time.
 */
static Str
shard_id(const Stream *stream)
{
	return str_from_cstring(psprintf("shardId-%020lld-%08x",
									 (long long) stream->id / 1000,
									 hash_bytes_uint32((uint32) stream->id)));
}

static Json *
shard_description(const Stream *stream)
{
	Json *shard = json_new(JSON_OBJECT);
	Json *range = json_new(JSON_OBJECT);
	int64 first = stream->trimmed + 1;

	json_put(range, "StartingSequenceNumber",
			 json_new_cstring(sequence_number(stream->id, first)));
	if (stream_is_over(stream))
		json_put(range, "EndingSequenceNumber",
				 json_new_cstring(
					 sequence_number(stream->id, Max(first, stream->last))));
	json_put(shard, "ShardId", json_new_string(shard_id(stream)));
	json_put(shard, "SequenceNumberRange", range);
	return shard;
}

static Json *
key_schema(const Stream *stream)
{
	Json *schema = json_new(JSON_ARRAY);

	for (int i = 0; i < stream->key_count; i++)
	{
		Json *element = json_append(schema, json_new(JSON_OBJECT));

		json_put(element, "AttributeName",
				 json_new_string(stream->key_names[i]));
		json_put(element, "KeyType", json_new_cstring(i ? "RANGE" : "HASH"));
	}
	return schema;
}

static const char *
stream_status(const Stream *stream)
{
	if (stream_is_over(stream))
		return "DISABLED";
	return stream->state == STREAM_OPEN ? "ENABLED" : "DISABLING";
}

static Json *
describe_stream(const Json *request)
{
	const Stream *stream = stream_open_arn(
		json_get(request, "StreamArn")->text);
	const Json *start = json_get(request, "ExclusiveStartShardId");
	Json *reply = json_new(JSON_OBJECT);
	Json *json = json_put(reply, "StreamDescription", stream_summary(stream));
	Json *shards = json_new(JSON_ARRAY);

	access_check(stream, "DescribeStream");
	if (json_get(request, "ShardFilter") == NULL &&
		(start == NULL || str_compare(shard_id(stream), start->text) > 0))
		json_append(shards, shard_description(stream));

	json_put(json, "StreamStatus", json_new_cstring(stream_status(stream)));
	json_put(json, "StreamViewType",
			 json_new_cstring(view_type_name(stream->view)));
	json_put(json, "CreationRequestDateTime",
			 json_new_number(str_from_cstring(
				 psprintf("%.3f", floor((double) stream->id / 1e3) / 1e3))));
	json_put(json, "KeySchema", key_schema(stream));
	json_put(json, "Shards", shards);
	return reply;
}

/*
 * An iterator is the stream's ARN and a list of numbers.  It is not signed,
 * since it confers nothing: each use checks the reader's privileges.
 */
static Json *
iterator_write(const StreamReader *reader, XLogRecPtr awaited)
{
	StringInfo text = makeStringInfo();
	ListCell *cell;

	appendStringInfo(text, "%s|%lld|%llu|%lld|%lld|%u",
					 stream_arn(reader->stream),
					 (long long) timestamptz_to_time_t(GetCurrentTimestamp()),
					 (unsigned long long) awaited, (long long) reader->after,
					 (long long) reader->horizon.time, reader->horizon.xmax);
	foreach(cell, reader->horizon.running)
		appendStringInfo(text, "|%u", lfirst_oid(cell));
	return json_new_cstring(text->data);
}

static int64
iterator_number(Str *rest)
{
	Str digits = str_split(rest, '|');
	char *text = str_to_cstring(digits);

	if (digits.len == 0 || digits.len > 18 ||
		strspn(text, "0123456789") != (size_t) digits.len)
		validation_error(MSG_INVALID_ITERATOR);
	return strtoi64(text, NULL, 10);
}

/*
 * A new iterator's first page must include what was committed before the
 * iterator was made.  An HTTP worker must not sleep, so it gets an error,
 * after which it retries the request.
 */
static void
await_worker(XLogRecPtr position, int64 seconds_waited)
{
	if (seconds_waited > PROGRESS_WAIT_SECONDS)
		return;
	if (!request_current()->must_not_wait)
		progress_await(position);
	else if (!progress_has_reached(position))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("the stream worker has yet to catch up"));
}

static StreamReader
iterator_read(Str text)
{
	Str arn = str_split(&text, '|');
	int64 age = timestamptz_to_time_t(GetCurrentTimestamp()) -
				iterator_number(&text);
	XLogRecPtr awaited = iterator_number(&text);
	StreamReader reader = {0};

	reader.after = iterator_number(&text);
	reader.horizon.time = iterator_number(&text);
	reader.horizon.xmax = (TransactionId) iterator_number(&text);
	while (text.len > 0)
		reader.horizon.running = lappend_oid(reader.horizon.running,
											 (Oid) iterator_number(&text));

	if (age > ITERATOR_SECONDS)
		exception_raise(EXC_EXPIRED_ITERATOR, MSG_ITERATOR_EXPIRED);
	reader.stream = stream_open_arn(arn);
	await_worker(awaited, age);
	return reader;
}

/* Records show whole seconds, so a fraction is rounded up. */
static TimestampTz
timestamp_parse(const Json *json)
{
	double seconds;

	if (json->kind != JSON_NUMBER)
		exception_raise(EXC_SERIALIZATION, "Timestamp must be a number");
	seconds = strtod(str_to_cstring(json->text), NULL);
	if (seconds * USECS_PER_SEC >
		(double) (GetCurrentTimestamp() + UNIX_EPOCH_OFFSET))
		validation_error(MSG_FUTURE_TIMESTAMP);
	return Max(0, time_t_to_timestamptz((pg_time_t) ceil(Max(seconds, 0))));
}

/* Returns a member that some iterator types require and the others forbid. */
static const Json *
position_member(const Json *request, const char *name, bool wanted)
{
	const Json *member = json_get(request, name);
	Str type = json_get(request, "ShardIteratorType")->text;

	if (wanted && member == NULL)
		validation_error(MSG_POSITION_REQUIRED, name, STR_ARG(type));
	if (!wanted && member != NULL)
		validation_error(MSG_POSITION_UNWANTED, name, STR_ARG(type));
	return member;
}

static StreamReader
starting_position(const Stream *stream, const Json *request)
{
	Str type = json_get(request, "ShardIteratorType")->text;
	bool at = str_is(type, "AT_SEQUENCE_NUMBER");
	const Json *number =
		position_member(request, "SequenceNumber",
						at || str_is(type, "AFTER_SEQUENCE_NUMBER"));
	const Json *time = position_member(request, "Timestamp",
									   str_is(type, "AT_TIMESTAMP"));

	if (number != NULL)
		return reader_after(stream,
							sequence_number_parse(stream->id, number->text) -
								at);
	if (time != NULL)
		return reader_at_time(stream, timestamp_parse(time));
	return str_is(type, "LATEST") ? reader_at_latest(stream) :
									reader_at_oldest(stream);
}

static Json *
get_shard_iterator(const Json *request)
{
	const Stream *stream = stream_open_arn(
		json_get(request, "StreamArn")->text);
	Json *reply = json_new(JSON_OBJECT);
	XLogRecPtr collected;
	StreamReader reader;

	if (!str_equal(json_get(request, "ShardId")->text, shard_id(stream)))
		exception_raise(EXC_RESOURCE_NOT_FOUND, MSG_NO_SUCH_SHARD);

	/*
	 * On a distributed table, LATEST counts a change as made once it has been
	 * collected from the journal, so wait for that first.
	 */
	collected = progress_target(stream);
	reader = starting_position(stream, request);
	json_put(reply, "ShardIterator", iterator_write(&reader, collected));
	return reply;
}

static int
page_limit(const Json *request)
{
	int64 limit = json_get_integer(request, "Limit", PAGE_MAX_RECORDS);

	if (limit > PAGE_MAX_RECORDS)
		exception_raise(EXC_LIMIT_EXCEEDED, MSG_TOO_MANY_RECORDS,
						PAGE_MAX_RECORDS);
	return (int) limit;
}

static Json *
get_records(const Json *request)
{
	int limit = page_limit(request);
	StreamReader reader = iterator_read(
		json_get(request, "ShardIterator")->text);
	List *page = reader_next_page(&reader, limit);
	Json *reply = json_new(JSON_OBJECT);
	Json *records = json_put(reply, "Records", json_new(JSON_ARRAY));
	ListCell *cell;

	foreach(cell, page)
		json_append(records, reader_record_to_json(&reader, lfirst(cell)));
	if (!reader.finished)
		json_put(reply, "NextShardIterator",
				 iterator_write(&reader, InvalidXLogRecPtr));
	return reply;
}

const Operation op_list_streams = {"ListStreams",
								   list_streams_shape,
								   list_streams,
								   CONSISTENCY_EVENTUAL,
								   .service = SERVICE_STREAMS,
								   .effort = EFFORT_BRIEF};
const Operation op_describe_stream = {"DescribeStream",
									  describe_stream_shape,
									  describe_stream,
									  CONSISTENCY_LASTING,
									  .service = SERVICE_STREAMS,
									  .effort = EFFORT_BRIEF};
const Operation op_get_shard_iterator = {"GetShardIterator",
										 get_shard_iterator_shape,
										 get_shard_iterator,
										 CONSISTENCY_LASTING,
										 .service = SERVICE_STREAMS,
										 .effort = EFFORT_BRIEF};
const Operation op_get_records = {"GetRecords",
								  get_records_shape,
								  get_records,
								  CONSISTENCY_LASTING,
								  .service = SERVICE_STREAMS,
								  .effort = EFFORT_BRIEF};
