/*
 * What a request has for each of IAM's condition keys.
 *
 * Values that come from the caller or the clock are worked out only when a
 * policy asks for them.
 */
#include "postgres.h"

#include <netinet/in.h>

#include "miscadmin.h"
#include "utils/inet.h"
#include "utils/timestamp.h"

#include "core/util/wall_clock.h"
#include "features/auth/policy/arn.h"
#include "features/auth/policy/context.h"

typedef struct KeyDefinition
{
	/* A name that ends in "/" is followed by a tag's key. */
	const char *name;
	KeyType type;

	/* If this is NULL, the values are in the context's slot. */
	List *(*read)(const ConditionContext *context, Str qualifier);
	ContextKey slot;
} KeyDefinition;

List *
append_str(List *list, Str value)
{
	Str *element = palloc(sizeof(Str));

	*element = value;
	return lappend(list, element);
}

void
context_add(ConditionContext *context, ContextKey key, Str value)
{
	context->named[key] = append_str(context->named[key], value);
}

void
context_add_cstring(ConditionContext *context, ContextKey key,
					const char *value)
{
	context_add(context, key, str_from_cstring(value));
}

void
context_set_request_tags(ConditionContext *context, const Json *tags)
{
	context->request_tags = tags;
	for (int i = 0; tags != NULL && i < tags->count; i++)
		context_add(context, CONTEXT_TAG_KEYS, tags->members[i].name);
}

void
context_reach_all(ConditionContext *context)
{
	context->unbounded[CONTEXT_LEADING_KEYS] = true;
	context->unbounded[CONTEXT_ATTRIBUTES] = true;
}

const RoleSession *
context_session(void)
{
	const RoleSession *session = caller_session();

	return session != NULL && session->role == GetUserId() ? session : NULL;
}

static List *
one_value(const char *value)
{
	return append_str(NIL, str_from_cstring(value));
}

/*
 * A condition ignores the case of a tag's key, but a table may have keys that
 * differ only in case.  So there can be several values.
 */
static List *
tag_values(const Json *tags, Str key)
{
	List *values = NIL;

	for (int i = 0; tags != NULL && i < tags->count; i++)
	{
		if (str_equal_folded(tags->members[i].name, key))
			values = append_str(values, tags->members[i].value->text);
	}
	return values;
}

static List *
request_tag(const ConditionContext *context, Str key)
{
	return tag_values(context->request_tags, key);
}

static List *
resource_tag(const ConditionContext *context, Str key)
{
	return tag_values(context->resource_tags, key);
}

static List *
principal_tag(const ConditionContext *context, Str key)
{
	Str value = context_session() ? caller_tag(key) : (Str){0};

	return value.data ? append_str(NIL, value) : NIL;
}

static List *
user_name(const ConditionContext *context, Str unused)
{
	return one_value(GetUserNameFromId(GetUserId(), false));
}

static List *
user_id(const ConditionContext *context, Str unused)
{
	const RoleSession *session = context_session();

	if (session == NULL || session->name == NULL)
		return user_name(context, unused);
	return one_value(psprintf("%s:%s", GetUserNameFromId(session->role, false),
							  session->name));
}

static List *
principal_arn(const ConditionContext *context, Str unused)
{
	return one_value(psprintf(IAM_ARN_PREFIX "role/%s",
							  GetUserNameFromId(GetUserId(), false)));
}

/* IAM names an issuer without its scheme. */
static Str
issuer_name(Str issuer)
{
	if (str_starts_with(issuer, STR("https://")) ||
		str_starts_with(issuer, STR("http://")))
	{
		(void) str_split(&issuer, '/');
		(void) str_split(&issuer, '/');
	}
	if (issuer.len > 0 && issuer.data[issuer.len - 1] == '/')
		issuer.len--;
	return issuer;
}

static List *
token_subject(const ConditionContext *context, Str issuer)
{
	const RoleSession *session = context_session();

	if (session == NULL || session->issuer == NULL ||
		!str_equal_folded(issuer_name(str_from_cstring(session->issuer)),
						  issuer_name(issuer)))
		return NIL;
	return one_value(session->subject);
}

/*
 * AWS's examples name the user by one of four providers.  A caller that has no
 * token is its role's only user, so the role's name stands in.
 */
static List *
subject_or_name(const ConditionContext *context, Str issuer)
{
	const RoleSession *session = context_session();

	if (session != NULL && session->issuer != NULL)
		return token_subject(context, issuer);
	return user_name(context, issuer);
}

static List *
secure_transport(const ConditionContext *context, Str unused)
{
	return one_value(caller_transport().is_secure ? "true" : "false");
}

/* No caller here is one of AWS's services, or comes through one. */
static List *
is_aws_service(const ConditionContext *context, Str unused)
{
	return one_value("false");
}

static List *
address_value(int family, const void *bytes, int bits)
{
	char text[INET6_ADDRSTRLEN + sizeof("/128")];

	if (pg_inet_net_ntop(family, bytes, bits, text, sizeof(text)) == NULL)
		elog(ERROR, "could not format the client's address: %m");
	return one_value(pstrdup(text));
}

static List *
source_ip(const ConditionContext *context, Str unused)
{
	SockAddr address = caller_transport().address;
	const struct sockaddr_in *v4 = (struct sockaddr_in *) &address.addr;
	const struct sockaddr_in6 *v6 = (struct sockaddr_in6 *) &address.addr;

	if (address.salen == 0)
		return NIL;
	if (address.addr.ss_family == AF_INET)
		return address_value(PGSQL_AF_INET, &v4->sin_addr, 32);
	if (IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr))
		return address_value(PGSQL_AF_INET, &v6->sin6_addr.s6_addr[12], 32);
	return address_value(PGSQL_AF_INET6, &v6->sin6_addr, 128);
}

/* This reads the clock, so that an open transaction cannot stop the time. */
static List *
current_time(const ConditionContext *context, Str unused)
{
	return one_value(wall_clock_in_iso(GetCurrentTimestamp()));
}

static List *
epoch_time(const ConditionContext *context, Str unused)
{
	return one_value(psprintf(INT64_FORMAT, (int64) timestamptz_to_time_t(
												GetCurrentTimestamp())));
}

static List *
token_issue_time(const ConditionContext *context, Str unused)
{
	const RoleSession *session = context_session();

	return session ? one_value(wall_clock_in_iso(session->issued_at)) : NIL;
}

static const KeyDefinition definitions[] = {
	{"dynamodb:LeadingKeys", KEY_STRINGS, .slot = CONTEXT_LEADING_KEYS},
	{"dynamodb:Attributes", KEY_STRINGS, .slot = CONTEXT_ATTRIBUTES},
	{"dynamodb:Select", KEY_STRINGS, .slot = CONTEXT_SELECT},
	{"dynamodb:ReturnValues", KEY_STRINGS, .slot = CONTEXT_RETURN_VALUES},
	{"dynamodb:EnclosingOperation", .slot = CONTEXT_ENCLOSING_OPERATION},
	{"dynamodb:FullTableScan", KEY_BOOLEAN, .slot = CONTEXT_FULL_TABLE_SCAN},
	{"sts:RoleSessionName", .slot = CONTEXT_ROLE_SESSION_NAME},
	{"sts:ExternalId", .slot = CONTEXT_EXTERNAL_ID},
	{"aws:TagKeys", KEY_STRINGS, .slot = CONTEXT_TAG_KEYS},
	{"aws:RequestTag/", KEY_STRING, request_tag},
	{"aws:ResourceTag/", KEY_STRING, resource_tag},
	{"aws:PrincipalTag/", KEY_STRING, principal_tag},
	{"aws:PrincipalArn", KEY_ARN, principal_arn},
	{"aws:username", KEY_STRING, user_name},
	{"aws:userid", KEY_STRING, user_id},
	{"aws:SecureTransport", KEY_BOOLEAN, secure_transport},
	{"aws:PrincipalIsAWSService", KEY_BOOLEAN, is_aws_service},
	{"aws:ViaAWSService", KEY_BOOLEAN, is_aws_service},
	{"aws:SourceIp", KEY_ADDRESS, source_ip},
	{"aws:CurrentTime", KEY_DATE, current_time},
	{"aws:EpochTime", KEY_SECONDS, epoch_time},
	{"aws:TokenIssueTime", KEY_DATE, token_issue_time},
	{"cognito-identity.amazonaws.com:sub", KEY_STRING, subject_or_name},
	{"www.amazon.com:user_id", KEY_STRING, subject_or_name},
	{"accounts.google.com:sub", KEY_STRING, subject_or_name},
	{"graph.facebook.com:id", KEY_STRING, subject_or_name},
};

static const KeyDefinition any_subject = {":sub", KEY_STRING, token_subject};

static bool
parse_subject(Str name, ConditionKey *key)
{
	Str issuer = {name.data, name.len - (int) strlen(any_subject.name)};

	if (issuer.len <= 0 ||
		!str_equal_folded((Str){name.data + issuer.len, name.len - issuer.len},
						  str_from_cstring(any_subject.name)))
		return false;
	*key = (ConditionKey){&any_subject, any_subject.type, issuer};

	/* It must look like a host, and not like a service or a whole URL. */
	return strstr(str_to_cstring(issuer), "://") == NULL &&
		   (memchr(issuer.data, '.', issuer.len) != NULL ||
			str_starts_with(issuer, STR("localhost")));
}

bool
condition_key_parse(Str name, ConditionKey *key)
{
	for (int i = 0; i < (int) lengthof(definitions); i++)
	{
		Str known = str_from_cstring(definitions[i].name);
		bool is_tag = known.data[known.len - 1] == '/';
		Str rest = name;

		if ((is_tag ? name.len <= known.len : name.len != known.len) ||
			!str_equal_folded((Str){name.data, known.len}, known))
			continue;
		*key = (ConditionKey){&definitions[i], definitions[i].type};
		key->qualifier = is_tag ? (Str){name.data + known.len,
										name.len - known.len} :
								  str_split(&rest, ':');

		/* IAM takes no variable in a key's name. */
		return memchr(name.data, '{', name.len) == NULL;
	}
	return parse_subject(name, key);
}

const List *
context_values(const ConditionContext *context, const ConditionKey *key)
{
	const KeyDefinition *definition = key->definition;

	return definition->read ? definition->read(context, key->qualifier) :
							  context->named[definition->slot];
}

bool
context_is_unbounded(const ConditionContext *context, const ConditionKey *key)
{
	return key->definition->read == NULL &&
		   context->unbounded[key->definition->slot];
}

bool
context_is_unknown(const ConditionContext *context, const ConditionKey *key)
{
	return key->definition->read == resource_tag &&
		   context->resource_tags_unknown;
}
