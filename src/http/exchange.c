/* One HTTP request and its reply: their buffers, and the bodies of errors. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/item/json_text.h"
#include "core/util/catch.h"
#include "features/capacity/tally.h"
#include "http/exchange.h"
#include "http/feature.h"

/*
 * An exchange smaller than this is exempt from the buffer limit, so that large
 * transfers cannot shut out ordinary requests.
 */
#define ALWAYS_ADMITTED_BYTES (64 * 1024)

static int64 all_buffered;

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
exchange_new(struct MHD_Connection *connection, const char *method,
			 const char *path)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo exchange",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	Exchange *exchange = palloc(sizeof(Exchange));
	int headers = MHD_get_connection_values_n(connection, MHD_HEADER_KIND,
											  NULL, NULL);

	*exchange = (Exchange){connection, memory};
	exchange->request = (SignedRequest){
		.method = str_from_cstring(method),
		.path = str_from_cstring(path),
		.headers = palloc(headers * sizeof(Header)),
	};
	MHD_get_connection_values_n(connection, MHD_HEADER_KIND, add_header,
								&exchange->request);
	initStringInfo(&exchange->body);
	initStringInfo(&exchange->reply);
	MemoryContextSwitchTo(outer);
	return exchange;
}

void
exchange_count(Exchange *exchange)
{
	if (exchange->status != 0)
		usage_end(&exchange->usage, exchange->status == MHD_HTTP_OK ?
										NO_EXCEPTION :
										exchange->exception);
}

void
exchange_free(Exchange *exchange)
{
	exchange_count(exchange); /* if the client left before its reply */
	all_buffered -= exchange->buffered;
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
	exchange->compressed = false;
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
reply_with_error(Exchange *exchange, Exception exception, const char *message,
				 Json *body)
{
	MemoryContext outer = MemoryContextSwitchTo(exchange->memory);
	const ExceptionForm *form = exception_form(exception);

	clear(exchange, &exchange->body);
	exchange_clear_reply(exchange);
	if (exchange->probe != PROBE_NONE)
		appendStringInfo(&exchange->reply, "%s\n", message);
	else
		write_error(&exchange->reply, form, message,
					body ? body : json_new(JSON_OBJECT));
	MemoryContextSwitchTo(outer);

	exchange->status = exchange->probe != PROBE_NONE ?
						   MHD_HTTP_SERVICE_UNAVAILABLE :
						   form->status;
	exchange->exception = exception;
	(void) exchange_account(exchange);
}

void
exchange_refuse(Exchange *exchange, Exception exception, const char *message)
{
	exchange->needed = InvalidXLogRecPtr;
	reply_with_error(exchange, exception, message, NULL);
}

void
exchange_fail(Exchange *exchange, const ErrorData *error)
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
	reply_with_error(exchange, exception, message, members);
}

void
exchange_note_contention(Exchange *exchange, const ErrorData *error)
{
	MemoryContext outer = MemoryContextSwitchTo(exchange->memory);

	exchange_clear_reply(exchange);
	usage_discard_charges(&exchange->usage);
	if (exchange->conflict == NULL && exception_is_conflict(error))
	{
		exchange->conflict = palloc(sizeof(ErrorData));
		*exchange->conflict = (ErrorData){
			.sqlerrcode = error->sqlerrcode,
			.message = pstrdup(error->message),
			.detail = error->detail ? pstrdup(error->detail) : NULL,
			.detail_log = pstrdup(error->detail_log),
		};
	}
	MemoryContextSwitchTo(outer);
}

void
exchange_give_up(Exchange *exchange)
{
	MemoryContext outer = MemoryContextSwitchTo(exchange->memory);

	if (exchange->conflict != NULL)
		exchange_fail(exchange, exchange->conflict);
	else
		exchange_refuse(exchange, EXC_THROTTLING,
						"The item or table is locked by another transaction, "
						"or the table's indexes are behind");
	MemoryContextSwitchTo(outer);
}
