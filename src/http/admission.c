/* Finds out what a request asks for, and whether its sender may ask. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "core/durability/lag.h"
#include "core/net/address.h"
#include "features/auth/access_keys.h"
#include "http/admission.h"
#include "http/feature.h"

/* A web page can reach loopback under a name of its own: DNS rebinding. */
static bool
host_is_loopback(Str host)
{
	char *name = str_to_cstring(host);
	char *end = name + host.len;
	char *colon = strrchr(name, ':');

	if (colon != NULL && colon[1 + strspn(colon + 1, "0123456789")] == '\0')
		end = colon;
	if (name[0] == '[' && end[-1] == ']')
	{
		name++;
		end--;
	}
	*end = '\0';
	return address_is_loopback(name);
}

static void
require_loopback_host(const Exchange *exchange)
{
	if (!host_is_loopback(exchange_header_text(exchange, "Host")))
		exception_raise(EXC_ACCESS_DENIED,
						"The Host header must be a loopback name");
}

static Principals
authenticate(const Exchange *exchange)
{
	if (*setting_http_trust_role == '\0')
		return access_key_authenticate(&exchange->request);

	require_loopback_host(exchange);
	(void) signature_parse(&exchange->request);
	return (Principals){get_role_oid(setting_http_trust_role, false)};
}

static const Operation *
find_target(const Exchange *exchange)
{
	Str target = exchange_header_text(exchange, "X-Amz-Target");
	Str name = target;
	Str service = str_split(&name, '.');
	bool of_streams = str_is(service, "DynamoDBStreams_20120810");
	const Operation *operation = NULL;

	if (of_streams || str_is(service, "DynamoDB_20120810"))
		operation = operation_find(name);
	if (operation == NULL || operation->of_streams != of_streams)
		exception_raise(EXC_UNKNOWN_OPERATION, "Unknown X-Amz-Target: %s",
						exception_excerpt(target));
	return operation;
}

/*
 * Refuses a request that this standby cannot serve.  This comes before
 * authentication, as a standby may not know a new key yet, and SDKs do not
 * retry the error for an unknown key.
 */
static const Operation *
admit_on_standby(Exchange *exchange)
{
	const Operation *operation = find_target(exchange);
	const char *excess = lag_excess();

	if (operation->consistency != CONSISTENCY_EVENTUAL)
		consistency_refuse(operation->name);
	if (excess != NULL)
	{
		exchange->misdirected = true;
		exception_raise(EXC_UNAVAILABLE, "%s", excess);
	}
	return operation;
}

static void
admit_operation(Exchange *exchange)
{
	if (TransactionStartedDuringRecovery())
		exchange->operation = admit_on_standby(exchange);
	exchange->principals = authenticate(exchange);
	if (database_aclcheck(MyDatabaseId, exchange->principals.role,
						  ACL_CONNECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_DATABASE,
					   setting_http_database);
	if (exchange->operation == NULL)
		exchange->operation = find_target(exchange);
}

/* This checks no signature, because Prometheus signs nothing. */
static void
admit_metrics(Exchange *exchange)
{
	if (address_is_loopback(setting_http_listen))
		require_loopback_host(exchange);
	exchange->principals = (Principals){
		get_role_oid(setting_http_metrics_role, false)};
}

void
admission_check(Exchange *exchange)
{
	if (str_is(exchange->request.method, MHD_HTTP_METHOD_POST))
		admit_operation(exchange);
	else
		admit_metrics(exchange);
	exchange->is_admitted = true;
}

void
admission_recheck(const Exchange *exchange)
{
	if (exchange->operation != NULL && *setting_http_trust_role == '\0')
		access_key_require_usable(&exchange->principals);
}
