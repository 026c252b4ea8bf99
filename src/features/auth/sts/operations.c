/* STS's operations, which only the HTTP front end serves. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/timestamp.h"

#include "core/request/table_name.h"
#include "core/util/catch.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "features/auth/access_keys.h"
#include "features/auth/feature.h"
#include "features/auth/policy/arn.h"
#include "features/auth/policy/assume.h"
#include "features/auth/policy/session_policy.h"
#include "features/auth/sts/operations.h"
#include "features/auth/sts/session_tags.h"
#include "features/auth/sts/sessions.h"
#include "features/auth/sts/web_identity.h"
#include "core/messages/sts.h"

#define MIN_SECONDS 900
#define ROLE_MAX_SECONDS (12 * SECS_PER_HOUR)
#define POLICY_MAX_CHARACTERS 2048
#define NAME_PUNCTUATION "_+=,.@-"

/* AssumeRoleWithWebIdentity need not name its session. */
#define UNNAMED_SESSION "web-identity"

static const Field role_fields[] = {
	{"RoleArn", FIELD_STRING, true, 20, 2048},
	{"Policy", FIELD_STRING, false, 1, POLICY_MAX_CHARACTERS},
	{"DurationSeconds", FIELD_INTEGER, false, MIN_SECONDS, ROLE_MAX_SECONDS,
	 .may_be_quoted = true},
	{0},
};

static const Field assume_role_shape[] = {
	INCLUDE(role_fields),
	{"RoleSessionName", FIELD_STRING, true, 2, SESSION_NAME_MAX},
	{"Tags", FIELD_LIST, .max = SESSION_TAGS_MAX,
	 .element = ELEMENT(FIELD_STRUCT,
						.members = MEMBERS({"Key", FIELD_STRING, true},
										   {"Value", FIELD_STRING, true}))},

	/* Every tag is transitive, so this asks for nothing more. */
	{"TransitiveTagKeys", FIELD_LIST, .max = SESSION_TAGS_MAX,
	 .element = ELEMENT(FIELD_STRING, .min = 1, .max = SESSION_TAG_KEY_MAX)},
	{"ExternalId", FIELD_STRING, false, 2, 1224},
	{0},
};

/* A broken bound would quote the token, so its own parser checks its size. */
static const Field web_identity_shape[] = {
	INCLUDE(role_fields),
	{"RoleSessionName", FIELD_STRING, false, 2, SESSION_NAME_MAX},
	{"WebIdentityToken", FIELD_STRING, true},
	{0},
};

static const Field session_token_shape[] = {
	{"DurationSeconds", FIELD_INTEGER, false, MIN_SECONDS, SESSION_MAX_SECONDS,
	 .may_be_quoted = true},
	{0},
};

static const Field no_fields[] = {{0}};

/* This is the running call's. */
static Issuance *noted;

#define NOTE(member, text) strlcpy(noted->member, text, sizeof(noted->member))

/* Returns InvalidOid if the role does not exist. */
static Oid
requested_role(const Json *request)
{
	Str text = json_get(request, "RoleArn")->text;
	Str name = STR("");
	bool by_path;
	Arn arn;

	if (arn_parse(text, &arn) && str_is(arn.service, "iam"))
		name = arn_without_path(arn.resource, &by_path);
	if (!str_is(str_split(&name, '/'), "role") || name.len == 0 ||
		text.data[text.len - 1] == '/')
		validation_error(MSG_BAD_ROLE_ARN, exception_excerpt(text));
	NOTE(role, str_to_cstring(name));
	return name.len < NAMEDATALEN ? get_role_oid(noted->role, true) :
									InvalidOid;
}

static const char *
requested_name(const Json *request)
{
	const char *name = json_get_cstring(request, "RoleSessionName");

	name = name ? name : UNNAMED_SESSION;
	for (const char *c = name; *c != '\0'; c++)
	{
		if (!is_letter(*c) && !is_digit(*c) &&
			strchr(NAME_PUNCTUATION, *c) == NULL)
			validation_error(MSG_BAD_SESSION_NAME, name);
	}
	NOTE(session_name, name);
	return name;
}

static void
parse_policy(void *text)
{
	(void) session_policy_parse(str_from_cstring(text));
}

static void
add_policy(SessionClaims *claims, const Json *request)
{
	char *text = json_get_cstring(request, "Policy");
	ErrorData *error = text ? catch_error(parse_policy, text) : NULL;

	if (error != NULL && error->sqlerrcode == ERRCODE_INVALID_PARAMETER_VALUE)
		exception_raise(EXC_MALFORMED_POLICY, "%s", error->message);
	if (error != NULL)
		ReThrowError(error);
	if (text != NULL)
		claims->policy_texts = lappend(claims->policy_texts, text);
}

/* Returns claims for a new session, with all that the caller passes on. */
static SessionClaims
inherit_claims(void)
{
	const AccessKey *key;
	SessionClaims claims;

	if (caller_session() != NULL)
	{
		claims = *session_claims(caller_session());
		claims.session.tags = json_copy(claims.session.tags);
		claims.policy_texts = list_copy(claims.policy_texts);
		return claims;
	}
	key = access_key_require(caller_key_id());
	return (SessionClaims){
		.session = {.expires_at = key->expires_at,
					.tags = json_new(JSON_OBJECT)},
		.link_count = 1,
		.links = {{key->principals.role, key->principals.had_login,
				   pstrdup(key->id), .issued_at = key->created_at}},
	};
}

/* Adds the new session to the claims, and returns the reply's start. */
static Json *
issue(SessionClaims *claims, Oid role, const char *name, int64 seconds)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz asked = now + Min(seconds, setting_max_session_duration) *
								  USECS_PER_SEC;
	Json *credentials;

	if (claims->link_count - (claims->trust_id == NULL) == CHAIN_MAX_SESSIONS)
		validation_error("A chain of assumed roles has at most %d sessions",
						 CHAIN_MAX_SESSIONS);
	claims->links[claims->link_count++] =
		(ChainLink){role, lockout_role_has_login(role),
					access_key_generate_id(SESSION_ID_PREFIX), name, now};
	claims->session.expires_at = Min(claims->session.expires_at, asked);
	credentials = session_issue(claims);
	NOTE(tags, session_tags_text(claims->session.tags));
	NOTE(key_id, claims_last_link(claims)->key_id);
	return json_object_with("Credentials", credentials);
}

static void
describe_identity(Json *out, const char *id_member, Oid role,
				  const char *session_name)
{
	const char *role_name = GetUserNameFromId(role, false);

	json_put(out, id_member,
			 json_new_cstring(session_name ?
								  psprintf("%s:%s", role_name, session_name) :
								  role_name));
	json_put(out, "Arn",
			 json_new_cstring(arn_of_identity(role_name, session_name)));
}

static Json *
issue_for_role(SessionClaims *claims, Oid role, const char *name,
			   const Json *request)
{
	/* A session that assumes a role keeps its expiry, however far off. */
	int usual_seconds = caller_session() ? SESSION_MAX_SECONDS : SECS_PER_HOUR;
	Json *reply;

	add_policy(claims, request);
	reply = issue(claims, role, name,
				  json_get_integer(request, "DurationSeconds", usual_seconds));
	describe_identity(json_ensure(reply, "AssumedRoleUser", JSON_OBJECT),
					  "AssumedRoleId", role, name);
	return reply;
}

static void
add_tags(Json *tags, const Json *list)
{
	for (int i = 0; list != NULL && i < list->count; i++)
	{
		const char *fault =
			session_tag_add(tags, json_get(list->elements[i], "Key")->text,
							json_get(list->elements[i], "Value")->text);

		if (fault != NULL)
			validation_error("%s", fault);
	}
}

static List *
earlier_roles(void)
{
	const SessionClaims *claims = caller_session() ?
									  session_claims(caller_session()) :
									  NULL;
	List *roles = NIL;

	for (int i = 0; claims != NULL && i < claims->link_count - 1; i++)
		roles = list_append_unique_oid(roles, claims->links[i].role);
	return roles;
}

/* A role that does not exist gets the same answer as one that is forbidden. */
static void
authorize_assuming(Oid role, const char *name, const Json *request)
{
	Json *tags = json_new(JSON_OBJECT);
	const char *refused = "sts:AssumeRole";

	add_tags(tags, json_get(request, "Tags"));
	if (OidIsValid(role) && lockout_allows_assuming(GetUserId(), role, false))
		refused = policy_assume_refusal(
			&(AssumeRequest){GetUserNameFromId(role, false), name,
							 json_get_cstring(request, "ExternalId"), tags,
							 earlier_roles()});
	if (refused != NULL)
		exception_raise(EXC_ACCESS_DENIED, MSG_MAY_NOT_ASSUME, arn_of_caller(),
						refused, json_get_cstring(request, "RoleArn"));
}

static Json *
assume_role(const Json *request)
{
	const char *name = requested_name(request);
	Oid role = requested_role(request);
	SessionClaims claims;

	authorize_assuming(role, name, request);
	claims = inherit_claims();
	add_tags((Json *) claims.session.tags, json_get(request, "Tags"));
	return issue_for_role(&claims, role, name, request);
}

static Json *
assume_role_with_web_identity(const Json *request)
{
	const char *name = requested_name(request);
	Oid role = requested_role(request);
	WebIdentity identity = web_identity_verify(
		json_get(request, "WebIdentityToken")->text);
	SessionClaims claims = {.session = {.expires_at = DT_NOEND,
										.issuer = identity.issuer,
										.subject = identity.subject}};
	const Trust *trust;
	Json *reply;

	NOTE(issuer, identity.issuer);
	NOTE(subject, identity.subject);
	trust = web_identity_require_trust(&identity, role);
	claims.trust_id = trust->id;
	claims.session.tags = web_identity_tags(&identity, trust);
	reply = issue_for_role(&claims, role, name, request);
	json_put(reply, "SubjectFromWebIdentityToken",
			 json_new_cstring(identity.subject));
	json_put(reply, "Provider", json_new_cstring(identity.issuer));
	json_put(reply, "Audience", json_new_cstring(trust->audience));
	return reply;
}

static Json *
get_session_token(const Json *request)
{
	SessionClaims claims;

	if (caller_session() != NULL)
		exception_raise(EXC_ACCESS_DENIED, MSG_SESSION_FROM_SESSION);
	claims = inherit_claims();
	return issue(&claims, GetUserId(), NULL,
				 json_get_integer(request, "DurationSeconds",
								  12 * SECS_PER_HOUR));
}

static Json *
get_caller_identity(const Json *request)
{
	Json *reply = json_object_with("Account", json_new_cstring(ACCOUNT_ID));

	describe_identity(reply, "UserId", GetUserId(),
					  caller_session() ? caller_session()->name : NULL);
	return reply;
}

/* None of them writes, so a standby serves them all. */
#define STS_OPERATION(name, shape, run) \
	{ \
		name, shape, run, CONSISTENCY_EVENTUAL, EFFORT_KEYED, SERVICE_STS \
	}

static const Operation op_assume_role =
	STS_OPERATION("AssumeRole", assume_role_shape, assume_role);
static const Operation op_get_session_token =
	STS_OPERATION("GetSessionToken", session_token_shape, get_session_token);
const Operation op_assume_role_with_web_identity =
	STS_OPERATION("AssumeRoleWithWebIdentity", web_identity_shape,
				  assume_role_with_web_identity);
const Operation op_get_caller_identity =
	STS_OPERATION("GetCallerIdentity", no_fields, get_caller_identity);

const Operation *
sts_find_operation(Str name)
{
	static const Operation *const operations[] =
		{&op_assume_role, &op_assume_role_with_web_identity,
		 &op_get_session_token, &op_get_caller_identity};

	for (int i = 0; i < (int) lengthof(operations); i++)
	{
		if (str_is(name, operations[i]->name))
			return operations[i];
	}
	exception_raise(EXC_UNKNOWN_OPERATION,
					"Unknown or unsupported action: %s. Of STS, this endpoint "
					"serves AssumeRole, AssumeRoleWithWebIdentity, "
					"GetSessionToken and GetCallerIdentity",
					exception_excerpt(name));
}

Json *
sts_run(const Operation *operation, const Json *request, Issuance *issuance)
{
	noted = issuance;
	operation_validate(operation, request);
	format_require();
	return operation->run(request);
}
