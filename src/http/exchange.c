/* One HTTP request and its reply: their buffers, and the bodies of errors. */
#include "postgres.h"

#include <libdeflate.h>

#include "common/pg_prng.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/item/json_text.h"
#include "core/util/catch.h"
#include "features/capacity/tally.h"
#include "http/exchange.h"
#include "http/feature.h"
#include "http/request_log.h"
#include "http/sts.h"
#include "http/tls.h"

/*
 * An exchange smaller than this is exempt from the buffer limit, so that large
 * transfers cannot shut out ordinary requests.
 */
#define ALWAYS_ADMITTED_BYTES (64 * 1024)

/* A longer body is digested as it arrives, so that no step takes long. */
#define DIGESTED_AT_ONCE_BYTES (64 * 1024)

static int64 all_buffered;
static int64 all_reserved;

/* Before 1.0, libmicrohttpd leaves white space at the end of a value. */
static enum MHD_Result
add_header(void *context, enum MHD_ValueKind kind, const char *name,
		   size_t name_length, const char *value, size_t value_length)
{
	SignedRequest *request = context;

	((Header *) request->headers)[request->header_count++] =
		(Header){{name, (int) name_length},
				 str_trim((Str){value ? value : "", (int) value_length})};
	return MHD_YES;
}

Exchange *
exchange_new(void)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo exchange",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	Exchange *exchange = palloc(sizeof(Exchange));

	*exchange = (Exchange){.memory = memory, .context = {.memory = memory}};
	initStringInfo(&exchange->body);
	initStringInfo(&exchange->reply);
	MemoryContextSwitchTo(outer);
	return exchange;
}

static void
make_request_id(char *id)
{
	uint64 bits = 0;

	for (int i = 0; i < REQUEST_ID_LENGTH; i++, bits >>= 5)
	{
		if (i % 12 == 0)
			bits = pg_prng_uint64(&pg_global_prng_state);
		id[i] = "0123456789ABCDEFGHIJKLMNOPQRSTUV"[bits & 31];
	}
}

static void
describe_transport(Transport *transport, struct MHD_Connection *connection)
{
	const struct sockaddr *peer =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;

	transport->address.salen = peer->sa_family == AF_INET6 ?
								   sizeof(struct sockaddr_in6) :
								   sizeof(struct sockaddr_in);
	memcpy(&transport->address.addr, peer, transport->address.salen);
	transport->is_secure = tls_is_on();
}

Exchange *
exchange_begin(struct MHD_Connection *connection, const char *method,
			   const char *path)
{
	Exchange *exchange = exchange_new();
	int headers = MHD_get_connection_values_n(connection, MHD_HEADER_KIND,
											  NULL, NULL);

	exchange->connection = connection;
	exchange->log.sender = audit_sender_unknown();
	make_request_id(exchange->request_id);
	describe_transport(&exchange->transport, connection);
	exchange->request = (SignedRequest){
		.method = str_from_cstring(method),
		.path = str_from_cstring(path),
		.headers = MemoryContextAlloc(exchange->memory,
									  headers * sizeof(Header)),
	};
	MHD_get_connection_values_n(connection, MHD_HEADER_KIND, add_header,
								&exchange->request);
	return exchange;
}

Str
exchange_header_text(const Exchange *exchange, const char *name)
{
	Str value = exchange_header(exchange, name);

	value.len = pg_encoding_verifymbstr(PG_UTF8, value.data, value.len);
	return value.len > 0 ? value : STR("");
}

bool
exchange_has_form(const Exchange *exchange)
{
	return str_starts_with(exchange_header_text(exchange, "Content-Type"),
						   STR("application/x-www-form-urlencoded"));
}

uint64
exchange_announced_length(const Exchange *exchange)
{
	Str length = exchange_header(exchange, "Content-Length");

	return length.len > 0 ? strtou64(length.data, NULL, 10) : 0;
}

void
exchange_count(Exchange *exchange)
{
	request_log_end(exchange);
	if (exchange->status != 0)
		usage_end(&exchange->usage, exchange->status == MHD_HTTP_OK ?
										NO_EXCEPTION :
										exchange->exception);
}

void
exchange_free(Exchange *exchange)
{
	/* The client may have left before its reply. */
	if (exchange->connection != NULL)
		exchange_count(exchange);
	all_buffered -= exchange->buffered;
	all_reserved -= exchange->reserved;
	MemoryContextDelete(exchange->memory);
}

bool
exchange_wants_metrics(const Exchange *exchange)
{
	return str_is(exchange->request.method, MHD_HTTP_METHOD_GET) &&
		   str_is(exchange->request.path, "/metrics") &&
		   *setting_http_metrics_role != '\0';
}

bool
exchange_account(Exchange *exchange)
{
	all_buffered -= exchange->buffered;
	exchange->buffered = exchange->body.len + exchange->reply.len;
	all_buffered += exchange->buffered;
	return exchange->buffered < ALWAYS_ADMITTED_BYTES ||
		   all_buffered <= (int64) setting_http_buffer_limit * 1024;
}

int64
exchange_buffered_by_others(const Exchange *exchange)
{
	return all_buffered - exchange->buffered;
}

void
exchange_assume_buffered_by_others(int64 bytes)
{
	all_buffered = bytes;
}

/*
 * Doubling the buffer would copy megabytes at once, while other clients
 * waited.  But a sender may never send what it has announced, so the room set
 * aside has a limit of its own, and keeps no other request out.
 */
static void
reserve_body(Exchange *exchange)
{
	int64 length = (int64) Min(exchange_announced_length(exchange),
							   (uint64) BODY_MAX_BYTES);

	if (length < exchange->body.maxlen ||
		all_reserved + length > (int64) setting_http_buffer_limit * 1024)
		return;
	exchange->body.data = repalloc(exchange->body.data, length + 1);
	exchange->body.maxlen = (int) length + 1;
	exchange->reserved = length;
	all_reserved += length;
}

static void
continue_long_body(Exchange *exchange, Str latest)
{
	if (exchange->digest == NULL)
	{
		MemoryContext outer = MemoryContextSwitchTo(exchange->memory);

		reserve_body(exchange);
		exchange->digest = digest_begin();
		MemoryContextSwitchTo(outer);
		latest = (Str){exchange->body.data, exchange->body.len};
	}
	digest_add(exchange->digest, latest);
}

void
exchange_receive(Exchange *exchange, Str bytes)
{
	if (exchange->status != 0)
		return;
	if (exchange->body.len + bytes.len > BODY_MAX_BYTES)
	{
		exchange_refuse(exchange, EXC_REQUEST_TOO_LARGE, TOO_LARGE_MESSAGE);
		return;
	}
	appendBinaryStringInfo(&exchange->body, bytes.data, bytes.len);
	if (!exchange_account(exchange))
		exchange_refuse(exchange, EXC_UNAVAILABLE, BUSY_MESSAGE);
	else if (exchange->body.len > DIGESTED_AT_ONCE_BYTES)
		continue_long_body(exchange, bytes);
}

void
exchange_end_body(Exchange *exchange)
{
	MemoryContext outer = MemoryContextSwitchTo(exchange->memory);

	exchange->request.body = (Str){exchange->body.data, exchange->body.len};
	if (exchange->digest != NULL)
		exchange->request.body_digest = digest_end(exchange->digest);
	MemoryContextSwitchTo(outer);
}

/* Only a buffer's contents are counted, so an empty one must be small. */
static void
clear(Exchange *exchange, StringInfo buffer)
{
	MemoryContext outer = MemoryContextSwitchTo(exchange->memory);

	pfree(buffer->data);
	initStringInfo(buffer);
	MemoryContextSwitchTo(outer);
}

void
exchange_clear_reply(Exchange *exchange)
{
	clear(exchange, &exchange->reply);
	exchange->compression = COMPRESSION_NONE;
	exchange->is_xml = false;
	exchange->has_checksum = false;
}

uint32
exchange_checksum(const Exchange *exchange)
{
	if (exchange->has_checksum)
		return exchange->checksum;

	/* zlib's crc32() would take a tenth of a Query's time. */
	return libdeflate_crc32(0, exchange->reply.data, exchange->reply.len);
}

static void
write_error(StringInfo reply, const ExceptionForm *form, const char *message,
			Json *body)
{
	json_put(body, "__type",
			 json_new_cstring(psprintf("%s#%s", form->package, form->name)));
	json_put(body, form->message_member, json_new_cstring(message));

	HOLD_INTERRUPTS();
	json_write(reply, body);
	RESUME_INTERRUPTS();
}

/* "body" is NULL, or holds further members for the error's JSON object. */
static void
write_refusal(Exchange *exchange, Exception exception, const char *message,
			  Json *body)
{
	MemoryContext outer = MemoryContextSwitchTo(exchange->memory);

	exchange_clear_reply(exchange);
	exchange->exception = exception;
	if (exchange->probe != PROBE_NONE)
		appendStringInfo(&exchange->reply, "%s\n", message);
	else if (exchange->is_sts)
		sts_write_error(exchange, message);
	else
		write_error(&exchange->reply, exception_form(exception), message,
					body ? body : json_new(JSON_OBJECT));
	MemoryContextSwitchTo(outer);
}

/* Makes the refusal that has been written the exchange's last word. */
static void
settle_on_refusal(Exchange *exchange)
{
	if (exchange->body.len > REREAD_BODY_MAX_BYTES)
		clear(exchange, &exchange->body);
	if (exchange->probe != PROBE_NONE)
		exchange->status = MHD_HTTP_SERVICE_UNAVAILABLE;
	else if (exchange->is_sts)
		exchange->status = sts_error_status(exchange->exception);
	else
		exchange->status = exception_form(exchange->exception)->status;
	(void) exchange_account(exchange);
}

void
exchange_refuse(Exchange *exchange, Exception exception, const char *message)
{
	exchange->needed = InvalidXLogRecPtr;
	write_refusal(exchange, exception, message, NULL);
	settle_on_refusal(exchange);
}

static void
write_failure(Exchange *exchange, const ErrorData *error)
{
	const char *message = error->message;
	const char *body = exception_body(error);
	Exception exception = exception_for_sqlstate(error->sqlerrcode);
	Json *members = NULL;

	HOLD_INTERRUPTS();
	if (!exception_from_error(error, &exception, &message) &&
		exception == EXC_INTERNAL)
		error_log(error);
	if (error->sqlerrcode == ERRCODE_READ_ONLY_SQL_TRANSACTION &&
		exception == EXC_UNAVAILABLE)
		exchange->misdirected = true;
	if (body != NULL)
		members = json_from_jsonb(DatumGetJsonbP(
			DirectFunctionCall1(jsonb_in, CStringGetDatum(body))));
	RESUME_INTERRUPTS();
	write_refusal(exchange, exception, message, members);
}

void
exchange_fail(Exchange *exchange, const ErrorData *error)
{
	write_failure(exchange, error);
	settle_on_refusal(exchange);
}

void
exchange_undo_attempt(Exchange *exchange)
{
	exchange->status = 0;
	exchange_clear_reply(exchange);
	usage_discard_charges(&exchange->usage);
}

void
exchange_note_contention(Exchange *exchange, const ErrorData *error)
{
	if (exchange->conflict_reply.len == 0 && exception_is_conflict(error))
	{
		MemoryContext outer;

		write_failure(exchange, error);
		outer = MemoryContextSwitchTo(exchange->memory);
		exchange->conflict = exchange->exception;
		exchange->conflict_reply = str_copy(
			(Str){exchange->reply.data, exchange->reply.len});
		MemoryContextSwitchTo(outer);
	}
	exchange_undo_attempt(exchange);
	exchange->met_lock = true;
}

void
exchange_give_up(Exchange *exchange)
{
	if (exchange->conflict_reply.len == 0)
	{
		exchange_refuse(exchange, EXC_THROTTLING,
						exchange->lockouts > 0 ?
							"The item or table is locked by another "
							"transaction" :
							"The server is too busy to run the request: no "
							"executor was free, or max_worker_processes "
							"leaves room for none");
		return;
	}
	exchange_clear_reply(exchange);
	appendBinaryStringInfo(&exchange->reply, exchange->conflict_reply.data,
						   exchange->conflict_reply.len);
	exchange->exception = exchange->conflict;
	exchange->needed = InvalidXLogRecPtr;
	settle_on_refusal(exchange);
}
