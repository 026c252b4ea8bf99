/*
 * libmicrohttpd calls handle_request() once with a request's head, then with
 * each piece of the body, then with none, and again when a parked request
 * resumes.
 *
 * No error may be caught above these frames, as libmicrohttpd could not go on
 * after a longjmp().  An error that escapes session_run() ends the worker.
 */
#include "postgres.h"

#include "core/util/settings.h"
#include "http/clients.h"
#include "http/handler.h"
#include "http/health.h"
#include "http/other_service.h"
#include "http/parking.h"
#include "http/response.h"
#include "http/sts.h"

#define REPLY_HEAD_BYTES 1024

/*
 * libmicrohttpd needs at most this much to record one header, cookie or
 * argument.
 */
#define FIELD_BYTES 64

/* A chunked body can end with more fields. */
static bool
has_trailers(const Exchange *exchange)
{
	return MHD_get_connection_values_n(exchange->connection, MHD_FOOTER_KIND,
									   NULL, NULL) > 0;
}

static enum MHD_Result
add_trailer_size(void *total, enum MHD_ValueKind kind, const char *name,
				 size_t name_length, const char *value, size_t value_length)
{
	*(size_t *) total += name_length + value_length + strlen(": \r\n");
	return MHD_YES;
}

/*
 * Without room for the reply's head, libmicrohttpd drops the connection, and
 * an SDK sends again a write that has happened.  libmicrohttpd keeps cookies
 * twice.
 */
static bool
reply_will_fit(const Exchange *exchange)
{
	size_t head =
		MHD_get_connection_info(exchange->connection,
								MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
			->header_size;
	size_t fields = MHD_get_connection_values_n(exchange->connection,
												MHD_HEADER_KIND |
													MHD_COOKIE_KIND |
													MHD_GET_ARGUMENT_KIND,
												NULL, NULL);

	fields += MHD_get_connection_values_n(exchange->connection,
										  MHD_FOOTER_KIND, add_trailer_size,
										  &head);
	return head + exchange_header(exchange, "Cookie").len +
			   fields * FIELD_BYTES + REPLY_HEAD_BYTES <=
		   CONNECTION_MEMORY_BYTES;
}

/*
 * Is the Transfer-Encoding absent, or exactly "chunked"?  Before 1.0,
 * libmicrohttpd would read a body with any other encoding until the client
 * left, even "chunked" with a space after it.
 */
static bool
framing_is_known(const Exchange *exchange)
{
	const char *encoding = MHD_lookup_connection_value(exchange->connection,
													   MHD_HEADER_KIND,
													   "Transfer-Encoding");

	return encoding == NULL || pg_strcasecmp(encoding, "chunked") == 0;
}

static enum MHD_Result
handle_head(Exchange *exchange)
{
	client_start_clock(exchange->connection);
	if (!reply_will_fit(exchange))
		exchange->status = MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
	else if (!framing_is_known(exchange))
		exchange->status = MHD_HTTP_BAD_REQUEST;
	else if (exchange_announced_length(exchange) > (uint64) BODY_MAX_BYTES)
		exchange_refuse(exchange, EXC_REQUEST_TOO_LARGE, TOO_LARGE_MESSAGE);
	else
		return MHD_YES;

	exchange_count(exchange);
	client_linger(exchange->connection);
	return response_send(exchange);
}

/* Answers whatever needs no transaction. */
static void
route(Exchange *exchange)
{
	Str method = exchange->request.method;
	bool is_get_or_head = str_is(method, MHD_HTTP_METHOD_GET) ||
						  str_is(method, MHD_HTTP_METHOD_HEAD);
	Str service = other_service_signed_for(exchange);

	if (other_service_refuse(exchange, service))
		return;
	exchange->is_sts = sts_is_called(exchange, service);
	if (str_is(method, MHD_HTTP_METHOD_POST))
	{
		if (MHD_get_connection_values_n(exchange->connection,
										MHD_GET_ARGUMENT_KIND, NULL, NULL) > 0)
			exchange_refuse(exchange, EXC_VALIDATION,
							"A query string is not supported");
	}
	else if (exchange->is_sts)
		exchange_refuse(exchange, EXC_UNKNOWN_OPERATION,
						"STS is called with POST");
	else if (str_is(method, MHD_HTTP_METHOD_OPTIONS))
		exchange->status = response_origin_is_allowed(exchange) ?
							   MHD_HTTP_OK :
							   MHD_HTTP_FORBIDDEN;
	else if (is_get_or_head && health_probe_of(exchange) != PROBE_NONE)
		exchange->probe = health_probe_of(exchange);
	else if (is_get_or_head && str_is(exchange->request.path, "/"))
	{
		exchange->status = MHD_HTTP_OK;
		appendStringInfo(&exchange->reply, "healthy: dynamodb.%s\n",
						 setting_region);
	}
	else if (!exchange_wants_metrics(exchange))
	{
		exchange_refuse(exchange, EXC_UNKNOWN_OPERATION,
						"Operations are called with POST");
		exchange->status = MHD_HTTP_NOT_FOUND;
	}
}

enum MHD_Result
handle_request(void *unused, struct MHD_Connection *connection,
			   const char *path, const char *method, const char *version,
			   const char *bytes, size_t *length, void **state)
{
	Exchange *exchange = *state;

	if (exchange == NULL)
		return handle_head(*state = exchange_begin(connection, method, path));
	if (*length > 0)
	{
		exchange_receive(exchange, (Str){bytes, (int) *length});
		*length = 0;
		return MHD_YES;
	}

	if (parking_suspend(exchange))
		return MHD_YES;
	if (exchange->status == 0 && has_trailers(exchange) &&
		!reply_will_fit(exchange))
		exchange->status = MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
	if (exchange->status == 0)
		route(exchange);
	if (exchange->status == 0 && !parking_submit(exchange))
	{
		client_stop_clock(connection);
		return MHD_YES;
	}
	exchange_count(exchange);
	client_start_clock(connection);
	return response_send(exchange);
}

void
handle_completion(void *unused, struct MHD_Connection *connection,
				  void **state, enum MHD_RequestTerminationCode reason)
{
	if (*state != NULL)
		exchange_free(*state);
	*state = NULL;
	client_start_clock(connection);
}
