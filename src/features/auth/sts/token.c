/*
 * Session tokens, which hold all that there is to know about a session.
 *
 * A token is its claims in base64, a dot, and an HMAC of that text.  The HMAC
 * is checked first, so the reader below sees only what the writer wrote.  The
 * claims are binary because every request carries and signs them.
 */
#include "postgres.h"

#include <openssl/crypto.h>

#include "libpq/pqformat.h"

#include "core/item/binary.h"
#include "core/util/digest.h"
#include "features/auth/sts/token.h"

/* Change this with the layout, so that older tokens are refused. */
#define SEAL_PURPOSE "session token 1"
#define SECRET_PURPOSE "secret access key"

/* In base64 this makes 40 characters, as AWS's secrets have. */
#define SECRET_BYTES 30

static Str
derive(Str signing_key, Str purpose, Str text)
{
	return digest_keyed(digest_keyed(signing_key, purpose), text);
}

static Str
seal_of(Str payload, Str signing_key)
{
	return binary_to_base64(derive(signing_key, STR(SEAL_PURPOSE), payload));
}

Str
token_secret(Str token, Str signing_key)
{
	Str digest = derive(signing_key, STR(SECRET_PURPOSE), token);

	return binary_to_base64((Str){digest.data, SECRET_BYTES});
}

static void
put_str(StringInfo out, Str text)
{
	appendBinaryStringInfo(out, text.data, text.len);
	appendStringInfoChar(out, '\0');
}

/* NULL is written as an empty string. */
static void
put_optional(StringInfo out, const char *text)
{
	put_str(out, str_from_cstring(text ? text : ""));
}

static const char *
get_optional(StringInfo in)
{
	const char *text = pq_getmsgrawstring(in);

	return *text != '\0' ? text : NULL;
}

static void
put_link(StringInfo out, const ChainLink *link)
{
	pq_sendint32(out, link->role);
	pq_sendbyte(out, link->had_login);
	put_optional(out, link->key_id);
	put_optional(out, link->name);
	pq_sendint64(out, link->issued_at);
}

static void
get_link(StringInfo in, ChainLink *link)
{
	link->role = pq_getmsgint(in, sizeof(Oid));
	link->had_login = pq_getmsgbyte(in);
	link->key_id = get_optional(in);
	link->name = get_optional(in);
	link->issued_at = pq_getmsgint64(in);
}

static void
put_tags(StringInfo out, const Json *tags)
{
	pq_sendbyte(out, tags->count);
	for (int i = 0; i < tags->count; i++)
	{
		put_str(out, tags->members[i].name);
		put_str(out, tags->members[i].value->text);
	}
}

static Json *
get_tags(StringInfo in)
{
	Json *tags = json_new(JSON_OBJECT);

	for (int left = pq_getmsgbyte(in); left > 0; left--)
	{
		const char *key = pq_getmsgrawstring(in);

		json_put(tags, key, json_new_cstring(pq_getmsgrawstring(in)));
	}
	return tags;
}

static Str
pack(const SessionClaims *claims)
{
	StringInfoData out;
	const ListCell *cell;

	initStringInfo(&out);
	pq_sendint64(&out, claims->session.expires_at);
	put_optional(&out, claims->trust_id);
	put_optional(&out, claims->session.issuer);
	put_optional(&out, claims->session.subject);
	put_tags(&out, claims->session.tags);
	pq_sendbyte(&out, claims->link_count);
	for (int i = 0; i < claims->link_count; i++)
		put_link(&out, &claims->links[i]);
	foreach(cell, claims->policy_texts)
		put_optional(&out, lfirst(cell));
	return (Str){out.data, out.len};
}

static SessionClaims *
unpack(Str bytes)
{
	StringInfoData in = {(char *) bytes.data, bytes.len};
	SessionClaims *claims = palloc0(sizeof(SessionClaims));
	RoleSession *session = &claims->session;

	session->expires_at = pq_getmsgint64(&in);
	claims->trust_id = get_optional(&in);
	session->issuer = get_optional(&in);
	session->subject = get_optional(&in);
	session->tags = get_tags(&in);
	claims->link_count = pq_getmsgbyte(&in);
	if (claims->link_count < 1 ||
		claims->link_count > (int) lengthof(claims->links))
		elog(ERROR, "a session token has %d links", claims->link_count);
	for (int i = 0; i < claims->link_count; i++)
		get_link(&in, &claims->links[i]);
	while (in.cursor < in.len)
		claims->policy_texts = lappend(claims->policy_texts,
									   (char *) pq_getmsgrawstring(&in));

	session->role = claims_last_link(claims)->role;
	session->name = claims_last_link(claims)->name;
	session->issued_at = claims_first_session(claims)->issued_at;
	return claims;
}

Str
token_seal(const SessionClaims *claims, Str signing_key)
{
	Str payload = binary_to_base64(pack(claims));
	Str seal = seal_of(payload, signing_key);

	return str_from_cstring(
		psprintf("%.*s.%.*s", STR_ARG(payload), STR_ARG(seal)));
}

SessionClaims *
token_open(Str token, Str signing_key)
{
	Str seal = token;
	Str payload = str_split(&seal, '.');
	Str expected = seal_of(payload, signing_key);

	if (seal.len != expected.len ||
		CRYPTO_memcmp(seal.data, expected.data, expected.len) != 0)
		return NULL;
	return token_reopen(token);
}

SessionClaims *
token_reopen(Str token)
{
	return unpack(binary_from_base64(str_split(&token, '.')));
}
