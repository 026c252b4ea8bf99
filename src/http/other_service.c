/*
 * Refuses a request that is meant for another of AWS's services.
 *
 * AWS_ENDPOINT_URL sends all of a program's calls here, those for S3 or SQS
 * too.  An error about the signature would send its user to look for a wrong
 * key, so the service is checked first.  The reply tells nothing that depends
 * on who asks.
 */
#include "postgres.h"

#include "http/other_service.h"

#define SERVICE_NAME_MAX 64

#define MESSAGE \
	"The request is signed for the AWS service '%.*s', but this endpoint " \
	"serves only DynamoDB, DynamoDB Streams and STS. To send only their calls here, set AWS_ENDPOINT_URL_DYNAMODB, AWS_ENDPOINT_URL_DYNAMODB_STREAMS and AWS_ENDPOINT_URL_STS in place of AWS_ENDPOINT_URL"

#define XML_DETAILS "<Code>%s</Code><Message>%s</Message>"

/* A presigned URL has its credential in the query string. */
static Str
find_credential(const Exchange *exchange)
{
	Str credential = signature_credential(&exchange->request);
	const char *escaped;
	char *text;

	if (credential.len > 0)
		return credential;
	escaped = MHD_lookup_connection_value(exchange->connection,
										  MHD_GET_ARGUMENT_KIND,
										  "X-Amz-Credential");
	if (escaped == NULL)
		return credential;
	text = MemoryContextStrdup(exchange->memory, escaped);
	return (Str){text, (int) MHD_http_unescape(text)};
}

/* Only such a name is safe to repeat in JSON and XML as it is. */
static bool
is_service_name(Str name)
{
	for (int i = 0; i < name.len; i++)
	{
		char c = name.data[i];

		if (!is_letter(c) && !is_digit(c) && c != '-' && c != '.')
			return false;
	}
	return name.len > 0 && name.len <= SERVICE_NAME_MAX;
}

/* A credential is key/date/region/service/aws4_request. */
Str
other_service_signed_for(const Exchange *exchange)
{
	Str credential = find_credential(exchange);
	Str service = STR("");

	for (int i = 0; i < 4; i++)
		service = str_split(&credential, '/');
	return str_is(credential, "aws4_request") ? service : STR("");
}

/*
 * SDKs show an error's message only if it comes in their service's protocol.
 * That is XML for S3, Route 53 and CloudFront, and for SNS and the others that
 * post forms.
 */
static void
match_protocol(Exchange *exchange, Str service, const char *message)
{
	const char *code = exception_form(exchange->exception)->name;
	bool is_s3 = str_is(service, "s3");

	if (exchange_header(exchange, "X-Amz-Target").len > 0 ||
		!(is_s3 || exchange_has_form(exchange) || str_is(service, "route53") ||
		  str_is(service, "cloudfront")))
		return;
	exchange_clear_reply(exchange);
	exchange->is_xml = true;
	if (is_s3)
		appendStringInfo(&exchange->reply, "<Error>" XML_DETAILS "</Error>",
						 code, message);
	else
		appendStringInfo(
			&exchange->reply,
			"<ErrorResponse><Error><Type>Sender</Type>" XML_DETAILS
			"</Error></ErrorResponse>",
			code, message);
}

bool
other_service_refuse(Exchange *exchange, Str service)
{
	char message[sizeof(MESSAGE) + SERVICE_NAME_MAX];

	/* The signature's own check refuses a malformed or miscapitalized name. */
	if (str_equal_folded(service, STR("dynamodb")) ||
		str_equal_folded(service, STR("sts")) || !is_service_name(service))
		return false;
	snprintf(message, sizeof(message), MESSAGE, STR_ARG(service));
	exchange_refuse(exchange, EXC_UNKNOWN_OPERATION, message);
	match_protocol(exchange, service, message);
	return true;
}
