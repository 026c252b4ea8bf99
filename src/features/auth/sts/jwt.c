/*
 * Signed JSON Web Tokens (RFC 7519), in their compact form.
 *
 * The keys come only from the registered issuer.  Those that a token's header
 * offers, in jwk, jku, x5c or x5u, are never read.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/item/json_text.h"
#include "core/util/exception.h"
#include "core/util/wall_clock.h"
#include "features/auth/sts/jwk.h"
#include "features/auth/sts/jwt.h"
#include "core/messages/sts.h"

#define JWT_MAX_BYTES 20000

/* A token is used as soon as it is made, by a clock that may be ahead. */
#define EARLY_LEEWAY_SECONDS 60

#define refuse(...) exception_raise(EXC_INVALID_IDENTITY_TOKEN, __VA_ARGS__)

static const Json *
decode_object(Str text)
{
	Str bytes = base64url_decode(text);
	const Json *json = bytes.data ? json_try_read(bytes) : NULL;

	if (json == NULL || json->kind != JSON_OBJECT)
		refuse(MSG_MALFORMED_JWT);
	return json;
}

/* A token that was read from a file may still have its line's end. */
static Str
without_line_end(Str text)
{
	while (text.len > 0 && (text.data[text.len - 1] == '\n' ||
							text.data[text.len - 1] == '\r'))
		text.len--;
	return str_trim(text);
}

Jwt
jwt_parse(Str text)
{
	Str rest = without_line_end(text);
	Str header_text = str_split(&rest, '.');
	Str claims_text = str_split(&rest, '.');
	const Json *header;
	const Json *algorithm;
	Jwt jwt;

	if (text.len > JWT_MAX_BYTES)
		refuse("The token is longer than %d bytes", JWT_MAX_BYTES);
	header = decode_object(header_text);
	algorithm = json_get(header, "alg");
	jwt.key_id = json_get(header, "kid");
	jwt.claims = decode_object(claims_text);
	jwt.signed_text = (Str){header_text.data,
							header_text.len + 1 + claims_text.len};
	jwt.signature = base64url_decode(rest);

	if (algorithm == NULL || algorithm->kind != JSON_STRING ||
		!jwk_algorithm_is_known(algorithm->text))
		refuse("The token must be signed with RS256 or ES256");
	if (json_get(header, "crit") != NULL)
		refuse("The token has critical extensions, which are not supported");
	if (jwt.signature.len == 0 ||
		(jwt.key_id != NULL && jwt.key_id->kind != JSON_STRING))
		refuse(MSG_MALFORMED_JWT);
	jwt.algorithm = algorithm->text;
	return jwt;
}

static double
seconds_in(const Jwt *jwt, const char *name)
{
	const Json *claim = json_get(jwt->claims, name);

	if (claim == NULL || claim->kind != JSON_NUMBER)
		refuse(MSG_MISSING_CLAIM, name);
	return strtod(str_to_cstring(claim->text), NULL);
}

static bool
is_signed_by_any(const Jwt *jwt, const List *keys)
{
	const ListCell *cell;

	foreach(cell, keys)
	{
		CHECK_FOR_INTERRUPTS();
		if (jwk_verifies(lfirst(cell), jwt->signed_text, jwt->signature))
			return true;
	}
	return false;
}

void
jwt_verify(const Jwt *jwt, const List *keys)
{
	double now = (double) wall_clock() / 1000;

	if (keys == NIL)
		refuse("The issuer has no key with the token's kid and algorithm");
	if (!is_signed_by_any(jwt, keys))
		refuse(MSG_JWT_SIGNATURE);
	if (seconds_in(jwt, "exp") <= now)
		exception_raise(EXC_EXPIRED_IDENTITY_TOKEN, MSG_JWT_EXPIRED);
	if (json_get(jwt->claims, "nbf") != NULL &&
		seconds_in(jwt, "nbf") > now + EARLY_LEEWAY_SECONDS)
		refuse("The token is not valid yet");
}

static char *
require_line(const Json *claim, const char *name, int max_bytes)
{
	if (claim == NULL || claim->kind != JSON_STRING || claim->text.len == 0)
		refuse(MSG_MISSING_CLAIM, name);
	if (claim->text.len > max_bytes)
		refuse("The claim %s is longer than %d bytes", name, max_bytes);
	for (int i = 0; i < claim->text.len; i++)
	{
		if ((unsigned char) claim->text.data[i] < ' ')
			refuse("The claim %s has a control character", name);
	}
	return str_to_cstring(claim->text);
}

char *
jwt_text_claim(const Jwt *jwt, const char *name, int max_bytes)
{
	return require_line(json_get(jwt->claims, name), name, max_bytes);
}

List *
jwt_audiences(const Jwt *jwt)
{
	const Json *claim = json_get(jwt->claims, "aud");
	List *audiences = NIL;

	if (claim == NULL || claim->kind != JSON_ARRAY || claim->count == 0)
		return list_make1(require_line(claim, "aud", JWT_MAX_BYTES));
	for (int i = 0; i < claim->count; i++)
		audiences = lappend(audiences, require_line(claim->elements[i], "aud",
													JWT_MAX_BYTES));
	return audiences;
}
