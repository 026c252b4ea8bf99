/* STS's protocol: a form in, and XML out. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "features/auth/sts/operations.h"
#include "http/feature.h"
#include "http/form.h"
#include "http/sts.h"

#define API_VERSION "2011-06-15"
#define NAMESPACE "https://sts.amazonaws.com/doc/" API_VERSION "/"

/* STS's names and statuses, where they are not DynamoDB's. */
static const struct
{
	const char *code;
	int status;
} errors[EXCEPTION_COUNT] = {
	[EXC_VALIDATION] = {"ValidationError"},
	[EXC_SERIALIZATION] = {"MalformedInput"},
	[EXC_UNKNOWN_OPERATION] = {"InvalidAction"},
	[EXC_ACCESS_DENIED] = {"AccessDenied", MHD_HTTP_FORBIDDEN},
	[EXC_MISSING_TOKEN] = {"MissingAuthenticationToken", MHD_HTTP_FORBIDDEN},
	[EXC_INCOMPLETE_SIGNATURE] = {"IncompleteSignature"},
	[EXC_UNRECOGNIZED_CLIENT] = {"InvalidClientTokenId", MHD_HTTP_FORBIDDEN},
	[EXC_INVALID_SIGNATURE] = {"SignatureDoesNotMatch", MHD_HTTP_FORBIDDEN},
	[EXC_EXPIRED_TOKEN] = {"ExpiredToken", MHD_HTTP_FORBIDDEN},
	[EXC_EXPIRED_IDENTITY_TOKEN] = {"ExpiredTokenException"},
	[EXC_THROTTLING] = {"Throttling"},
	[EXC_INTERNAL] = {"InternalFailure"},
};

/* A form that is signed for no service is AssumeRoleWithWebIdentity. */
bool
sts_is_called(const Exchange *exchange, Str signed_service)
{
	bool may_be = signed_service.len > 0 ?
					  str_is(signed_service, "sts") :
					  str_is(exchange->request.method, MHD_HTTP_METHOD_POST) &&
						  exchange_has_form(exchange);

	return may_be && exchange_header(exchange, "X-Amz-Target").len == 0;
}

static Json *
read_form(const Exchange *exchange)
{
	if (exchange_header(exchange, "Content-Encoding").len > 0)
		validation_error("A request to STS cannot be compressed");
	return form_read((Str){exchange->body.data, exchange->body.len});
}

static Str
text_of(const Json *object, const char *name)
{
	const Json *value = json_get(object, name);

	return value && value->kind == JSON_STRING ? value->text : STR("");
}

const Operation *
sts_operation(const Exchange *exchange)
{
	const Json *form = read_form(exchange);
	const Operation *operation = sts_find_operation(text_of(form, "Action"));

	if (!str_is(text_of(form, "Version"), API_VERSION))
		exception_raise(EXC_UNKNOWN_OPERATION, "Version must be " API_VERSION);
	return operation;
}

Json *
sts_parse(const Exchange *exchange)
{
	static const char *const lists[] = {"PolicyArns", "ProvidedContexts",
										"Tags", "TransitiveTagKeys"};
	Json *form = read_form(exchange);

	json_set(form, "Action", NULL);
	json_set(form, "Version", NULL);

	/* This is how SDKs send an empty list. */
	for (int i = 0; i < (int) lengthof(lists); i++)
	{
		const Json *list = json_get(form, lists[i]);

		if (list != NULL && list->kind == JSON_STRING && list->text.len == 0)
			json_set(form, lists[i], NULL);
	}
	return form;
}

/* XML cannot hold most control characters, nor U+FFFE and U+FFFF. */
static void
write_text(StringInfo out, Str text)
{
	for (int i = 0, length; i < text.len; i += length)
	{
		const unsigned char *at = (const unsigned char *) text.data + i;
		pg_wchar c = utf8_to_unicode(at);

		length = pg_utf_mblen(at);
		if (c == '<' || c == '>' || c == '&' || c == '\t' || c == '\n' ||
			c == '\r')
			appendStringInfo(out, "&#%u;", c);
		else if (c < ' ' || c == 0xFFFE || c == 0xFFFF)
			appendStringInfoChar(out, '?');
		else
			appendBinaryStringInfo(out, text.data + i, length);
	}
}

static void
write_element(StringInfo out, Str name, const Json *value)
{
	appendStringInfo(out, "<%.*s>", STR_ARG(name));
	if (value->kind == JSON_STRING)
		write_text(out, value->text);
	for (int i = 0; value->kind == JSON_OBJECT && i < value->count; i++)
		write_element(out, value->members[i].name, value->members[i].value);
	appendStringInfo(out, "</%.*s>", STR_ARG(name));
}

void
sts_execute(Exchange *exchange, const Json *request)
{
	const Operation *operation = exchange->operation;
	const Json *reply;

	/* A session's tags and policies would be ignored. */
	if (*setting_http_trust_role != '\0' &&
		operation != &op_get_caller_identity)
		exception_raise(EXC_ACCESS_DENIED,
						"No credentials are issued while "
						"dynamo.http_trust_role runs every request as one "
						"role");
	exchange->issuance = MemoryContextAllocZero(exchange->memory,
												sizeof(Issuance));
	reply = sts_run(operation, request, exchange->issuance);

	appendStringInfo(&exchange->reply, "<%sResponse xmlns=\"" NAMESPACE "\">",
					 operation->name);
	write_element(&exchange->reply,
				  str_from_cstring(psprintf("%sResult", operation->name)),
				  reply);
	appendStringInfo(&exchange->reply,
					 "<ResponseMetadata><RequestId>%s</RequestId>"
					 "</ResponseMetadata></%sResponse>",
					 exchange->request_id, operation->name);
}

int
sts_error_status(Exception exception)
{
	return errors[exception].status != 0 ? errors[exception].status :
										   exception_form(exception)->status;
}

void
sts_write_error(Exchange *exchange, const char *message)
{
	Exception exception = exchange->exception;

	appendStringInfo(&exchange->reply,
					 "<ErrorResponse xmlns=\"" NAMESPACE "\"><Error>"
					 "<Type>%s</Type><Code>%s</Code><Message>",
					 sts_error_status(exception) < 500 ? "Sender" : "Receiver",
					 errors[exception].code ? errors[exception].code :
											  exception_form(exception)->name);
	write_text(&exchange->reply, str_from_cstring(message));
	appendStringInfo(&exchange->reply,
					 "</Message></Error><RequestId>%s</RequestId>"
					 "</ErrorResponse>",
					 exchange->request_id);
}
