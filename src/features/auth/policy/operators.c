/* IAM's condition operators, each of which compares one value with another. */
#include "postgres.h"

#include <math.h>
#include <netinet/in.h>

#include "utils/builtins.h"
#include "utils/inet.h"

#include "core/item/moment.h"
#include "core/util/exception.h"
#include "core/util/wall_clock.h"
#include "features/auth/policy/arn.h"
#include "features/auth/policy/operators.h"
#include "features/auth/policy/pattern.h"

#define V4_MAPPED_PREFIX_BITS 96

enum
{
	LESS = 1 << 0,
	EQUAL = 1 << 1,
	GREATER = 1 << 2
};

const ConditionOperator condition_operators[] = {
	{"StringEquals", FAMILY_STRING},
	{"StringNotEquals", FAMILY_STRING, .negated = true},
	{"StringEqualsIgnoreCase", FAMILY_STRING, PATTERN_FOLDED},
	{"StringNotEqualsIgnoreCase", FAMILY_STRING, PATTERN_FOLDED, true},
	{"StringLike", FAMILY_STRING, PATTERN_WILDCARDS},
	{"StringNotLike", FAMILY_STRING, PATTERN_WILDCARDS, true},

	/* In IAM, ArnEquals takes wildcards too. */
	{"ArnEquals", FAMILY_ARN, PATTERN_WILDCARDS},
	{"ArnNotEquals", FAMILY_ARN, PATTERN_WILDCARDS, true},
	{"ArnLike", FAMILY_ARN, PATTERN_WILDCARDS},
	{"ArnNotLike", FAMILY_ARN, PATTERN_WILDCARDS, true},

	{"DateEquals", FAMILY_DATE, EQUAL},
	{"DateNotEquals", FAMILY_DATE, EQUAL, true},
	{"DateLessThan", FAMILY_DATE, LESS},
	{"DateLessThanEquals", FAMILY_DATE, LESS | EQUAL},
	{"DateGreaterThan", FAMILY_DATE, GREATER},
	{"DateGreaterThanEquals", FAMILY_DATE, GREATER | EQUAL},

	{"NumericEquals", FAMILY_NUMERIC, EQUAL},
	{"NumericNotEquals", FAMILY_NUMERIC, EQUAL, true},
	{"NumericLessThan", FAMILY_NUMERIC, LESS},
	{"NumericLessThanEquals", FAMILY_NUMERIC, LESS | EQUAL},
	{"NumericGreaterThan", FAMILY_NUMERIC, GREATER},
	{"NumericGreaterThanEquals", FAMILY_NUMERIC, GREATER | EQUAL},

	{"IpAddress", FAMILY_ADDRESS},
	{"NotIpAddress", FAMILY_ADDRESS, .negated = true},
	{"Bool", FAMILY_BOOL},
	{"Null", FAMILY_NULL},
	{0},
};

void
operator_check_key(const ConditionOperator *comparison, KeyType type, Str name)
{
	OperatorFamily family = comparison->family;
	const char *wanted = NULL;

	if (family == FAMILY_BOOL && type != KEY_BOOLEAN)
		wanted = "a Boolean";
	if (family == FAMILY_ARN && type != KEY_ARN)
		wanted = "an ARN";
	if (family == FAMILY_DATE && type != KEY_DATE && type != KEY_SECONDS)
		wanted = "a date";
	if (family == FAMILY_NUMERIC && type != KEY_SECONDS)
		wanted = "a number";
	if (family == FAMILY_ADDRESS && type != KEY_ADDRESS)
		wanted = "an IP address";
	if (wanted != NULL)
		policy_refuse("%s is not %s", exception_excerpt(name), wanted);
}

/* Parses a number, or for a date also ISO 8601, as seconds since 1970. */
static double
parse_seconds(const ConditionOperator *comparison, Str text)
{
	const char *digits = str_to_cstring(text);
	TimestampTz moment;
	char *end;
	double seconds = strtod(digits, &end);

	if (comparison->family == FAMILY_DATE && moment_from_iso(text, &moment))
		return (double) (moment + UNIX_EPOCH_OFFSET) / USECS_PER_SEC;
	if (text.len == 0 || *end != '\0' || !isfinite(seconds) ||
		strspn(digits, "0123456789.-") != (size_t) text.len)
		policy_refuse("%s cannot take \"%s\"", comparison->name,
					  exception_excerpt(text));
	return seconds;
}

/* An IPv4-mapped address is taken for the IPv4 address that it stands for. */
static inet_struct
parse_network(Str text)
{
	const char *address = str_to_cstring(text);
	inet_struct network = {strchr(address, ':') ? PGSQL_AF_INET6 :
												  PGSQL_AF_INET};
	int bits = pg_inet_net_pton(network.family, address, network.ipaddr, -1);
	struct in6_addr v6;

	if (bits < 0 || bits > (network.family == PGSQL_AF_INET ? 32 : 128))
		policy_refuse("\"%s\" is not an IP address or a CIDR block",
					  exception_excerpt(text));
	memcpy(&v6, network.ipaddr, sizeof(v6));
	if (bits >= V4_MAPPED_PREFIX_BITS && IN6_IS_ADDR_V4MAPPED(&v6))
	{
		network.family = PGSQL_AF_INET;
		memcpy(network.ipaddr, &v6.s6_addr[V4_MAPPED_PREFIX_BITS / 8], 4);
		bits -= V4_MAPPED_PREFIX_BITS;
	}
	network.bits = (unsigned char) bits;
	return network;
}

/*
 * Rewrites the ARN of a role or user into the form that aws:PrincipalArn has.
 * Otherwise a Deny would miss over an account or a path, and a role could shed
 * it by switching between its key and its sessions.
 */
static Str
principal_pattern(Str text)
{
	Arn arn;
	Str name;
	bool by_path;

	if (!arn_parse(text, &arn) || arn.resource.len == 0 ||
		!(str_is(arn.service, "iam") || str_is(arn.service, "*")))
		return text;
	arn.resource = arn_without_path(arn.resource, &by_path);
	if (by_path)
		policy_refuse("\"%s\" picks roles by their path, and roles have none",
					  exception_excerpt(text));
	name = arn.resource;
	if (str_is(str_split(&name, '/'), "user"))
		return str_from_cstring(
			psprintf(IAM_ARN_PREFIX "role/%.*s", STR_ARG(name)));
	return str_from_cstring(
		psprintf(IAM_ARN_PREFIX "%.*s", STR_ARG(arn.resource)));
}

static void *
copy_of(const void *value, Size size)
{
	return memcpy(palloc(size), value, size);
}

void *
operand_parse(const ConditionOperator *comparison, KeyType type, Str text,
			  int options)
{
	double seconds;
	inet_struct network;

	switch (comparison->family)
	{
		case FAMILY_DATE:
		case FAMILY_NUMERIC:
			seconds = parse_seconds(comparison, text);
			return copy_of(&seconds, sizeof(seconds));
		case FAMILY_ADDRESS:
			network = parse_network(text);
			return copy_of(&network, sizeof(network));
		case FAMILY_BOOL:
		case FAMILY_NULL:
			if (!str_is(text, "true") && !str_is(text, "false"))
				policy_refuse("%s takes true or false", comparison->name);
			return pattern_compile(text, 0);
		default:
			return pattern_compile(type == KEY_ARN ? principal_pattern(text) :
													 text,
								   comparison->options | options);
	}
}

static bool
network_contains(const inet_struct *network, inet_struct address)
{
	return address.family == network->family &&
		   bitncmp(address.ipaddr, network->ipaddr, network->bits) == 0;
}

static int
order_of(double value, double operand)
{
	if (value == operand)
		return EQUAL;
	return value < operand ? LESS : GREATER;
}

bool
operand_matches(const ConditionOperator *comparison, const void *operand,
				Str value)
{
	switch (comparison->family)
	{
		case FAMILY_DATE:
		case FAMILY_NUMERIC:
			return (comparison->options &
					order_of(parse_seconds(comparison, value),
							 *(const double *) operand)) != 0;
		case FAMILY_ADDRESS:
			return network_contains(operand, parse_network(value));
		default:
			return pattern_matches(operand, value);
	}
}
