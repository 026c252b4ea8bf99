/* Decides whether a web identity token may assume a role. */
#include "postgres.h"

#include "core/util/exception.h"
#include "features/auth/lockout.h"
#include "features/auth/sts/discovery.h"
#include "features/auth/sts/issuers.h"
#include "features/auth/sts/jwk.h"
#include "features/auth/sts/jwt.h"
#include "features/auth/sts/session_tags.h"
#include "features/auth/sts/trusts.h"
#include "features/auth/sts/web_identity.h"
#include "core/messages/sts.h"

/* AWS's STS takes session tags from this claim, in either of two forms. */
#define TAGS_CLAIM "https://aws.amazon.com/tags"
#define FLAT_TAG_PREFIX TAGS_CLAIM "/principal_tags/"

#define refuse(...) exception_raise(EXC_INVALID_IDENTITY_TOKEN, __VA_ARGS__)

/* AWS has a tag's one value in an array. */
static void
add_tag(Json *tags, Str key, const Json *claim)
{
	const char *fault;

	if (claim != NULL && claim->kind == JSON_ARRAY && claim->count == 1)
		claim = claim->elements[0];
	if (claim == NULL ||
		(claim->kind != JSON_STRING && claim->kind != JSON_NUMBER))
		refuse("The token has no single value for the tag %s",
			   exception_excerpt(key));
	if ((fault = session_tag_add(tags, key, claim->text)) != NULL)
		refuse("The token has an invalid tag. %s", fault);
}

static const Json *
claim_at(const Json *claims, const Json *path)
{
	if (path->kind == JSON_STRING)
		return json_get(claims, str_to_cstring(path->text));
	for (int i = 0; i < path->count; i++)
		claims = claim_at(claims, path->elements[i]);
	return claims;
}

/* Adds the members whose names have the prefix, unless the trust maps them. */
static void
add_issuers_tags(Json *tags, const Trust *trust, const Json *object,
				 Str prefix)
{
	for (int i = 0; object && object->kind == JSON_OBJECT && i < object->count;
		 i++)
	{
		Str name = object->members[i].name;
		Str key;

		if (!str_starts_with(name, prefix))
			continue;
		key = (Str){name.data + prefix.len, name.len - prefix.len};
		if (session_tag_find(trust->tags, key) == NULL)
			add_tag(tags, key, object->members[i].value);
	}
}

Json *
web_identity_tags(const WebIdentity *identity, const Trust *trust)
{
	const Json *claims = identity->claims;
	Json *tags = json_new(JSON_OBJECT);

	for (int i = 0; i < trust->tags->count; i++)
		add_tag(tags, trust->tags->members[i].name,
				claim_at(claims, trust->tags->members[i].value));
	add_issuers_tags(tags, trust,
					 json_get(json_get(claims, TAGS_CLAIM), "principal_tags"),
					 STR(""));
	add_issuers_tags(tags, trust, claims, STR(FLAT_TAG_PREFIX));
	return tags;
}

WebIdentity
web_identity_verify(Str token)
{
	Jwt jwt = jwt_parse(token);
	const char *url = jwt_text_claim(&jwt, "iss", ISSUER_URL_MAX);
	const Issuer *issuer = issuer_find(url);

	if (issuer == NULL)
		refuse(MSG_UNKNOWN_ISSUER, url);
	jwt_verify(&jwt, issuer->keys ? jwk_candidates(issuer->keys, jwt.algorithm,
												   jwt.key_id) :
									discovery_keys(issuer, &jwt));
	return (WebIdentity){url, jwt_text_claim(&jwt, "sub", SUBJECT_MAX),
						 jwt_audiences(&jwt), jwt.claims};
}

const Trust *
web_identity_require_trust(const WebIdentity *identity, Oid role)
{
	const Trust *trust = trust_find(role, identity->issuer,
									identity->audiences, identity->subject);

	if (trust == NULL &&
		!trust_knows_audience(identity->issuer, identity->audiences))
		refuse(MSG_WRONG_AUDIENCE);
	if (trust == NULL ||
		lockout_reason(&(Principals){role, trust->had_login}) != NULL)
		exception_raise(EXC_ACCESS_DENIED, MSG_UNTRUSTED_IDENTITY);
	return trust;
}
