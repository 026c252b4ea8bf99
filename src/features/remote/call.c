/* DynamoDB's protocol, as a client. */
#include "postgres.h"

#include <zlib.h>

#include "core/item/json_text.h"
#include "core/util/exception.h"
#include "features/remote/call.h"
#include "features/remote/reply.h"
#include "features/remote/request.h"

/* A batch's 16 MB of items, or a page's 1 MB, take far more as JSON. */
#define MAX_REPLY_BYTES (64 * 1024 * 1024)

struct RemoteCall
{
	RemoteRequest request;
	Outbound *outbound;

	/* These describe the last attempt. */
	OutboundReply reply;
	Json *body;
	Str exception;
	Str message;
};

static const char *const streams_operations[] = {"DescribeStream",
												 "GetRecords",
												 "GetShardIterator",
												 "ListStreams", NULL};

static const char *const throttling_exceptions[] =
	{"LimitExceededException", "ProvisionedThroughputExceededException",
	 "RequestLimitExceeded", "ThrottlingException", NULL};

static const char *
endpoint_of(const Remote *remote, bool streams)
{
	const char *given = streams ? remote->streams_endpoint : remote->endpoint;

	return given ? given :
				   remote_aws_endpoint(remote, streams ? "streams.dynamodb" :
														 "dynamodb");
}

RemoteCall *
remote_call_start(const Remote *remote, const char *operation,
				  const Json *request)
{
	RemoteCall *call = palloc0(sizeof(RemoteCall));
	bool streams = remote_is_one_of(str_from_cstring(operation),
									streams_operations);
	char *target = psprintf("DynamoDB%s_20120810.%s", streams ? "Streams" : "",
							operation);
	StringInfoData body;

	initStringInfo(&body);
	json_write(&body, request);
	call->request = (RemoteRequest){
		.remote = remote,
		.service = "dynamodb",
		.endpoint = endpoint_of(remote, streams),
		.method = "POST",
		.path = "/",
		.headers = {{STR("content-type"), STR("application/x-amz-json-1.0")},
					{STR("x-amz-target"), str_from_cstring(target)}},
		.body = {body.data, body.len},
		.max_reply_bytes = MAX_REPLY_BYTES,
		.action = psprintf("call %s", operation),
	};
	call->outbound = remote_request_send(&call->request);
	return call;
}

static bool
is_damaged(const OutboundReply *reply)
{
	Str stated = outbound_header(reply, "x-amz-crc32");

	return stated.data != NULL &&
		   !str_is(stated,
				   psprintf("%lu", crc32(0, (const Bytef *) reply->body.data,
										 reply->body.len)));
}

static void
receive(RemoteCall *call)
{
	OutboundReply reply = outbound_finish(call->outbound);

	if (reply.status == 200 && is_damaged(&reply))
		reply = (OutboundReply){.failure = "the reply fails its checksum"};
	call->body = reply.status != 0 ? remote_read_object(reply.body) : NULL;
	if (reply.status == 200 && call->body == NULL)
		reply = (OutboundReply){.failure = "the reply is not a JSON object",
								.hopeless = true};
	call->reply = reply;
	call->exception = remote_refusal_code(call->body);
	call->message = remote_refusal_message(call->body);
}

static bool
should_retry(RemoteCall *call, bool is_throttled)
{
	if (is_throttled || remote_reply_is_transient(&call->reply))
		return remote_request_back_off(&call->request);
	return remote_code_rejects_token(call->exception) &&
		   remote_request_renew(&call->request);
}

static RemoteResult
finish(RemoteCall *call, bool retries_throttled)
{
	const Remote *remote = call->request.remote;
	RemoteResult result = {0};

	for (;;)
	{
		receive(call);
		result.is_throttled = remote_is_one_of(call->exception,
											   throttling_exceptions);
		if (result.is_throttled && !retries_throttled)
			return result;
		if (!should_retry(call, result.is_throttled))
			break;
		call->outbound = remote_request_send(&call->request);
	}

	if (result.is_throttled)
		exception_raise(EXC_THROTTLING, "could not %s on server \"%s\": %s",
						call->request.action, remote->server,
						remote_quote(&call->request, call->exception));
	if (call->reply.status == 200)
		result.reply = call->body;
	else if (call->exception.len == 0 ||
			 remote_reply_is_transient(&call->reply))
		remote_call_raise(call);
	else
		result.exception = remote_quote(&call->request, call->exception);
	result.bytes = call->reply.body.len;
	return result;
}

RemoteResult
remote_call_finish(RemoteCall *call)
{
	return finish(call, true);
}

RemoteResult
remote_call_finish_unless_throttled(RemoteCall *call)
{
	return finish(call, false);
}

void
remote_call_raise(const RemoteCall *call)
{
	remote_request_fail(&call->request, &call->reply, call->exception,
						call->message);
}

Json *
remote_call(const Remote *remote, const char *operation, const Json *request)
{
	RemoteCall *call = remote_call_start(remote, operation, request);
	RemoteResult result = remote_call_finish(call);

	if (result.reply == NULL)
		remote_call_raise(call);
	return result.reply;
}
