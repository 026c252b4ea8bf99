/* AWS Signature Version 4. */
#include "postgres.h"

#include <openssl/crypto.h>
#include <time.h>

#include "datatype/timestamp.h"

#include "core/net/signature.h"
#include "core/util/digest.h"
#include "core/util/exception.h"
#include "core/messages/access.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define MAX_SKEW_MINUTES 15
#define MAX_SIGNED_HEADERS 100
#define DATE_LENGTH 8
#define BASIC_TIME_LENGTH 16

#define incomplete(...) exception_raise(EXC_INCOMPLETE_SIGNATURE, __VA_ARGS__)
#define invalid(...) exception_raise(EXC_INVALID_SIGNATURE, __VA_ARGS__)

Str
header_find(const SignedRequest *request, Str name)
{
	for (int i = 0; i < request->header_count; i++)
	{
		if (str_equal_folded(request->headers[i].name, name))
			return request->headers[i].value;
	}
	return (Str){0};
}

/* Returns an empty string if the parameter is missing. */
static Str
find_parameter(Str parameters, const char *name)
{
	while (parameters.len > 0)
	{
		Str value = str_trim(str_split(&parameters, ','));

		if (str_is(str_split(&value, '='), name) && value.len > 0)
			return value;
	}
	return STR("");
}

static Str
require_parameter(Str parameters, const char *name)
{
	Str value = find_parameter(parameters, name);

	if (value.len == 0)
		incomplete(MSG_SIGNATURE_PART_MISSING, name);
	return value;
}

Str
signature_credential(const SignedRequest *request)
{
	Str header = header_find(request, STR("Authorization"));

	if (header.len == 0)
		return STR("");
	(void) str_split(&header, ' ');
	return find_parameter(header, "Credential");
}

Signature
signature_parse(const SignedRequest *request)
{
	Str header = header_find(request, STR("Authorization"));
	Signature signature;

	if (header.len == 0)
		exception_raise(EXC_MISSING_TOKEN, MSG_NO_SIGNATURE);
	if (!str_is(str_split(&header, ' '), ALGORITHM))
		incomplete("Unsupported AWS 'algorithm'. Only " ALGORITHM
				   " is supported.");

	signature.scope = require_parameter(header, "Credential");
	signature.key_id = str_split(&signature.scope, '/');
	signature.digest = require_parameter(header, "Signature");
	signature.signed_headers = require_parameter(header, "SignedHeaders");
	return signature;
}

/* Formats a time like 20260101T000000Z. */
static Str
format_time(time_t time)
{
	const int size = 32;
	char *text = palloc(size);
	struct tm parts;

	gmtime_r(&time, &parts);
	return (Str){text, (int) strftime(text, size, "%Y%m%dT%H%M%SZ", &parts)};
}

static bool
parse_time(Str text, const char *format, time_t *time)
{
	struct tm parts = {0};
	const char *end = strptime(str_to_cstring(text), format, &parts);
	long offset = parts.tm_gmtoff;

	*time = timegm(&parts) - offset;
	return end != NULL && *end == '\0';
}

/* The requests of one second bear the same text, so the last is remembered. */
static bool
parse_basic_time(Str text, time_t *time)
{
	static char last_text[BASIC_TIME_LENGTH];
	static time_t last_time; /* 0 until there is one */

	if (text.len != BASIC_TIME_LENGTH)
		return false;
	if (last_time == 0 || memcmp(text.data, last_text, text.len) != 0)
	{
		if (!parse_time(text, "%Y%m%dT%H%M%SZ", time))
			return false;
		memcpy(last_text, text.data, text.len);
		last_time = *time;
	}
	*time = last_time;
	return true;
}

/* Checks the request's time, and returns it in the form that is signed. */
static Str
check_time(const SignedRequest *request)
{
	const int skew = MAX_SKEW_MINUTES * SECS_PER_MINUTE;
	Str text = header_find(request, STR("X-Amz-Date"));
	time_t now = time(NULL);
	time_t then;

	if (text.data == NULL)
		text = header_find(request, STR("Date"));
	if (text.data == NULL)
		incomplete(MSG_DATE_MISSING);
	if (!parse_basic_time(text, &then))
	{
		if (!parse_time(text, "%a, %d %b %Y %H:%M:%S GMT", &then) &&
			!parse_time(text, "%a, %d %b %Y %H:%M:%S %z", &then))
			incomplete(MSG_BAD_DATE);
		text = format_time(then);
	}

	if (then < now - skew)
		invalid(MSG_SIGNATURE_EXPIRED, format_time(then).data,
				format_time(now - skew).data, format_time(now).data,
				MAX_SKEW_MINUTES);
	if (then > now + skew)
		invalid(MSG_SIGNATURE_EARLY, format_time(then).data,
				format_time(now + skew).data, format_time(now).data,
				MAX_SKEW_MINUTES);
	return text;
}

static void
check_scope(Str scope, Str time, const char *expected_service)
{
	bool too_long = scope.len > SIGNATURE_SCOPE_MAX;
	Str date = str_split(&scope, '/');
	Str region = str_split(&scope, '/');
	Str service = str_split(&scope, '/');

	if (scope.len == 0 || memchr(scope.data, '/', scope.len) != NULL)
		incomplete(MSG_BAD_CREDENTIAL);
	if (!str_equal(date, (Str){time.data, DATE_LENGTH}))
		invalid(MSG_SCOPE_DATE);
	if (!str_is(service, expected_service))
		invalid(MSG_SCOPE_SERVICE, expected_service);
	if (!str_is(scope, "aws4_request"))
		invalid(MSG_SCOPE_TERMINATOR);
	if (region.len == 0 || too_long)
		invalid(MSG_SCOPE_REGION);
}

static void
append(StringInfo text, Str part, char terminator)
{
	appendBinaryStringInfo(text, part.data, part.len);
	appendStringInfoCharMacro(text, terminator);
}

void
signature_encode(StringInfo out, Str text, bool keep_slashes)
{
	for (int i = 0; i < text.len; i++)
	{
		unsigned char c = text.data[i];

		if ((!IS_HIGHBIT_SET(c) && isalnum(c)) || strchr("-_.~", c) != NULL ||
			(c == '/' && keep_slashes))
			appendStringInfoChar(out, (char) c);
		else
			appendStringInfo(out, "%%%02X", c);
	}
}

/* Each run of spaces and tabs becomes one space. */
static void
append_value(StringInfo text, Str value)
{
	value = str_trim(value);

	/* Most values have neither, and a session token is long. */
	if (value.len > 0 && memchr(value.data, ' ', value.len) == NULL &&
		memchr(value.data, '\t', value.len) == NULL)
	{
		appendBinaryStringInfo(text, value.data, value.len);
		return;
	}
	for (int i = 0; i < value.len; i++)
	{
		if (value.data[i] != ' ' && value.data[i] != '\t')
			appendStringInfoCharMacro(text, value.data[i]);
		else if (text->data[text->len - 1] != ' ')
			appendStringInfoChar(text, ' ');
	}
}

/* A repeated header counts as one, with a list of values. */
static void
append_header(StringInfo text, const SignedRequest *request, Str name)
{
	int count = 0;

	append(text, name, ':');
	for (int i = 0; i < request->header_count; i++)
	{
		if (!str_equal_folded(request->headers[i].name, name))
			continue;
		if (count++ > 0)
			appendStringInfoChar(text, ',');
		append_value(text, request->headers[i].value);
	}
	appendStringInfoChar(text, '\n');
}

static void
check_signed_headers(Str names, const SignedRequest *request)
{
	bool has_host = false;

	/* STS has its action in the body, which is always signed. */
	bool has_target = header_find(request, STR("X-Amz-Target")).len == 0;

	for (int count = 0; names.len > 0; count++)
	{
		Str name = str_split(&names, ';');

		if (count == MAX_SIGNED_HEADERS)
			incomplete("Too many SignedHeaders.");
		has_host |= str_is(name, "host");
		has_target |= str_is(name, "x-amz-target");
	}

	/* Otherwise a signed GetItem could be replayed as a DeleteItem. */
	if (!has_host || !has_target)
		incomplete("'%s' must be a 'SignedHeader' in the AWS Authorization.",
				   has_host ? "X-Amz-Target" : "Host");
}

static Str
canonical_request(const Signature *signature, const SignedRequest *request)
{
	StringInfoData text;

	initStringInfo(&text);
	append(&text, request->method, '\n');
	signature_encode(&text, request->path, true);
	appendStringInfoChar(&text, '\n');
	append(&text, request->query.len > 0 ? request->query : STR(""), '\n');
	for (Str names = signature->signed_headers; names.len > 0;)
		append_header(&text, request, str_split(&names, ';'));
	appendStringInfoChar(&text, '\n');
	append(&text, signature->signed_headers, '\n');
	append(&text,
		   request->body_digest.len > 0 ? digest_to_hex(request->body_digest) :
										  digest_hex(request->body),
		   '\n');
	return (Str){text.data, text.len - 1};
}

static Str
signing_key(Signer *signer, Str scope)
{
	if (!str_is(scope, signer->scope))
	{
		Str key = str_from_cstring(
			psprintf("AWS4%.*s", STR_ARG(signer->secret)));

		for (Str rest = scope; rest.len > 0;)
			key = digest_keyed(key, str_split(&rest, '/'));
		memcpy(signer->key, key.data, sizeof(signer->key));
		memcpy(signer->scope, scope.data, scope.len);
		signer->scope[scope.len] = '\0';
	}
	return (Str){(char *) signer->key, sizeof(signer->key)};
}

static Str
compute_digest(const Signature *signature, const SignedRequest *request,
			   Signer *signer, Str time)
{
	StringInfoData text;

	initStringInfo(&text);
	append(&text, STR(ALGORITHM), '\n');
	append(&text, time, '\n');
	append(&text, signature->scope, '\n');
	append(&text, digest_hex(canonical_request(signature, request)), '\n');
	return digest_to_hex(digest_keyed(signing_key(signer, signature->scope),
									  (Str){text.data, text.len - 1}));
}

/* Removes "//", "." and "..", as every service but S3 does before signing. */
static Str
normal_path(Str path)
{
	char *normal;

	if (path.len <= 1)
		return STR("/");
	normal = str_to_cstring(path);
	canonicalize_path(normal);
	if (path.data[path.len - 1] == '/' && strcmp(normal, "/") != 0)
		normal = psprintf("%s/", normal);
	return str_from_cstring(normal);
}

void
signature_verify(const Signature *signature, const SignedRequest *request,
				 Signer *signer, const char *service)
{
	Str time = check_time(request);
	SignedRequest normal = *request;
	Str expected;

	check_scope(signature->scope, time, service);
	check_signed_headers(signature->signed_headers, request);
	normal.path = normal_path(request->path);
	expected = compute_digest(signature, &normal, signer, time);

	if (signature->digest.len != expected.len ||
		CRYPTO_memcmp(signature->digest.data, expected.data, expected.len) !=
			0)
		invalid(MSG_WRONG_SIGNATURE);
}

Str
signature_time_now(void)
{
	return format_time(time(NULL));
}

char *
signature_sign(const SignedRequest *request, const char *key_id,
			   Signer *signer, const char *region, const char *service)
{
	Str time = header_find(request, STR("x-amz-date"));
	char *scope = psprintf("%.*s/%s/%s/aws4_request", DATE_LENGTH, time.data,
						   region, service);
	Signature signature = {.scope = str_from_cstring(scope)};
	StringInfoData names;

	Assert(time.len >= DATE_LENGTH);
	if (signature.scope.len > SIGNATURE_SCOPE_MAX)
		elog(ERROR, "the scope of a signature is too long");
	initStringInfo(&names);
	for (int i = 0; i < request->header_count; i++)
		append(&names, request->headers[i].name, ';');
	signature.signed_headers = (Str){names.data, names.len - 1};
	signature.digest = compute_digest(&signature, request, signer, time);

	return psprintf(ALGORITHM " Credential=%s/%s, SignedHeaders=%.*s, "
							  "Signature=%.*s",
					key_id, scope, STR_ARG(signature.signed_headers),
					STR_ARG(signature.digest));
}
