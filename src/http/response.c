/* Sends an exchange's reply, with its headers. */
#include "postgres.h"

#include "utils/builtins.h"

#include "http/compression.h"
#include "http/feature.h"
#include "http/response.h"

bool
response_origin_is_allowed(const Exchange *exchange)
{
	Str origins = str_from_cstring(setting_http_cors_origins);
	Str origin = origins.len > 0 ? exchange_header(exchange, "Origin") :
								   STR("");

	while (origin.len > 0 && origins.len > 0)
	{
		if (str_equal_folded(str_trim(str_split(&origins, ',')), origin))
			return true;
	}
	return false;
}

/* libmicrohttpd terminates each value, and refuses one with a line break. */
static void
add_cors_headers(struct MHD_Response *response, const Exchange *exchange)
{
	Str wanted = exchange_header(exchange, "Access-Control-Request-Headers");

	MHD_add_response_header(response, "Access-Control-Allow-Origin",
							exchange_header(exchange, "Origin").data);
	MHD_add_response_header(response, "Vary", "Origin");
	if (!str_is(exchange->request.method, MHD_HTTP_METHOD_OPTIONS))
	{
		MHD_add_response_header(response, "Access-Control-Expose-Headers",
								"x-amzn-RequestId, x-amz-crc32, Date");
		return;
	}
	MHD_add_response_header(response, "Access-Control-Allow-Methods",
							"GET, POST");
	MHD_add_response_header(response, "Access-Control-Max-Age", "3600");
	if (wanted.len > 0)
		MHD_add_response_header(response, "Access-Control-Allow-Headers",
								wanted.data);
}

static const char *
content_type(const Exchange *exchange)
{
	bool is_json = exchange->status != MHD_HTTP_OK ?
					   exchange->reply.len > 0 &&
						   exchange->probe == PROBE_NONE :
					   str_is(exchange->request.method, MHD_HTTP_METHOD_POST);

	if (exchange->is_xml || exchange->is_sts)
		return "text/xml";
	return is_json ? "application/x-amz-json-1.0" : "text/plain";
}

enum MHD_Result
response_send(Exchange *exchange)
{
	const StringInfoData *reply = &exchange->reply;
	struct MHD_Response *response =
		MHD_create_response_from_buffer(reply->len, reply->data,
										MHD_RESPMEM_PERSISTENT);
	char crc[MAXINT8LEN + 1];
	enum MHD_Result result;

	Assert(exchange->status != 0);

	if (response == NULL)
		return MHD_NO;
	pg_lltoa(exchange_checksum(exchange), crc);
	MHD_add_response_header(response, "Content-Type", content_type(exchange));
	MHD_add_response_header(response, "x-amz-crc32", crc);
	MHD_add_response_header(response, "x-amzn-RequestId",
							exchange->request_id);
	if (exchange->compression != COMPRESSION_NONE)
		MHD_add_response_header(response, "Content-Encoding",
								compression_name(exchange->compression));

	/* A load balancer may choose a server only once for each connection. */
	if (exchange->misdirected)
		MHD_add_response_header(response, "Connection", "close");
	if (response_origin_is_allowed(exchange))
		add_cors_headers(response, exchange);

	result = MHD_queue_response(exchange->connection, exchange->status,
								response);
	MHD_destroy_response(response);
	return result;
}
