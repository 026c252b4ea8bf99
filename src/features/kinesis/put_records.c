/* Kinesis's PutRecords, as a client. */
#include "postgres.h"

#include "core/item/binary.h"
#include "core/item/json_text.h"
#include "features/kinesis/access.h"
#include "features/kinesis/entry.h"
#include "features/kinesis/put_records.h"
#include "features/remote/reply.h"

/* This is room for 500 results, each with a long message. */
#define MAX_REPLY_BYTES (1024 * 1024)

#define HTTP_CONTENT_TOO_LARGE 413

static const char *const invalid_request_codes[] = {"InvalidArgumentException",
													"ValidationException",
													NULL};

/* Some local servers know a stream only by its name. */
static Str
body_of(const char *stream_arn, const List *entries)
{
	Json *request = json_object_with("StreamARN",
									 json_new_cstring(stream_arn));
	Json *records = json_put(request, "Records", json_new(JSON_ARRAY));
	StringInfoData body;
	const ListCell *cell;

	json_put(request, "StreamName",
			 json_new_string(kinesis_arn_parse(stream_arn).name));
	foreach(cell, entries)
	{
		const KinesisEntry *entry = lfirst(cell);
		Json *record = json_append(records, json_new(JSON_OBJECT));

		json_put(record, "PartitionKey",
				 json_new_string(entry->partition_key));
		json_put(record, "Data",
				 json_new_string(binary_to_base64(entry->data)));
	}
	initStringInfo(&body);
	json_write(&body, request);
	return (Str){body.data, body.len};
}

PutRecords *
put_records_start(const Remote *remote, const char *stream_arn,
				  const List *entries)
{
	PutRecords *call = palloc(sizeof(PutRecords));

	call->count = list_length(entries);
	call->request = (RemoteRequest){
		.remote = remote,
		.service = "kinesis",
		.endpoint = remote->endpoint ? remote->endpoint :
									   remote_aws_endpoint(remote, "kinesis"),
		.method = "POST",
		.path = "/",
		.headers = {{STR("content-type"), STR("application/x-amz-json-1.1")},
					{STR("x-amz-target"), STR("Kinesis_20131202.PutRecords")}},
		.body = body_of(stream_arn, entries),
		.max_reply_bytes = MAX_REPLY_BYTES,
	};
	call->outbound = remote_request_send(&call->request);
	return call;
}

static void
read_refusal(PutRecords *call, const OutboundReply *reply, const Json *body,
			 PutResult *result)
{
	Str code = remote_refusal_code(body);

	result->error = remote_request_cause(&call->request, reply, code,
										 remote_refusal_message(body));
	result->is_invalid = reply->status == HTTP_CONTENT_TOO_LARGE ||
						 remote_is_one_of(code, invalid_request_codes);
	if (remote_code_rejects_token(code))
		(void) remote_request_renew(&call->request);
}

/* Only a sequence number proves that Kinesis has an entry. */
static void
read_results(const PutRecords *call, const OutboundReply *reply,
			 const Json *results, PutResult *result)
{
	const Json *first_failure = NULL;
	int failed = 0;

	for (int i = 0; i < call->count; i++)
	{
		const Json *one = results->elements[i];

		result->accepted[i] = remote_text(one, "SequenceNumber").len > 0 &&
							  remote_text(one, "ErrorCode").len == 0;
		if (!result->accepted[i] && failed++ == 0)
			first_failure = one;
	}
	if (failed > 0)
		result->error = psprintf(
			"%d of %d records failed: %s", failed, call->count,
			remote_request_cause(&call->request, reply,
								 remote_text(first_failure, "ErrorCode"),
								 remote_text(first_failure, "ErrorMessage")));
}

PutResult
put_records_finish(PutRecords *call)
{
	OutboundReply reply = outbound_finish(call->outbound);
	const Json *body = reply.status != 0 ? remote_read_object(reply.body) :
										   NULL;
	const Json *results = json_get(body, "Records");
	PutResult result = {palloc0(call->count * sizeof(bool))};

	if (reply.status != 200)
		read_refusal(call, &reply, body, &result);
	else if (results == NULL || results->kind != JSON_ARRAY ||
			 results->count != call->count)
		result.error = "the reply does not have a result for each record";
	else
		read_results(call, &reply, results, &result);
	return result;
}
