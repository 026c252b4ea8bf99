/* Finds out what a request asks for, and whether its sender may ask. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "core/durability/lag.h"
#include "core/net/address.h"
#include "features/auth/access_keys.h"
#include "features/auth/authenticate.h"
#include "http/admission.h"
#include "http/feature.h"
#include "http/sts.h"

/* A web page can reach loopback under a name of its own: DNS rebinding. */
static void
require_loopback_host(const Exchange *exchange)
{
	if (!address_host_is_loopback(exchange_header_text(exchange, "Host")))
		exception_raise(EXC_ACCESS_DENIED,
						"The Host header must be a loopback name");
}

static void
take_identity(Exchange *exchange, Identity identity)
{
	exchange->principals = identity.principals;
	exchange->session = identity.session;
	exchange->has_session = identity.session != NULL;
}

static void
authenticate(Exchange *exchange)
{
	bool is_trusting = *setting_http_trust_role != '\0';
	Signature signature;

	if (is_trusting)
		require_loopback_host(exchange);
	signature = signature_parse(&exchange->request);
	exchange->key_id = signature.key_id;
	exchange->is_verified = !is_trusting;
	if (is_trusting)
		exchange->principals = (Principals){
			get_role_oid(setting_http_trust_role, false)};
	else
		take_identity(exchange,
					  authenticate_request(&exchange->request, &signature,
										   exchange->is_sts ? "sts" :
															  "dynamodb"));
	exchange->log.sender = audit_sender_at_login(exchange->principals.role);
	if (database_aclcheck(MyDatabaseId, exchange->principals.role,
						  ACL_CONNECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_DATABASE,
					   setting_http_database);
}

static const Operation *
find_target(const Exchange *exchange)
{
	Str target = exchange_header_text(exchange, "X-Amz-Target");
	Str name = target;
	Str prefix = str_split(&name, '.');
	Service service = str_is(prefix, "DynamoDBStreams_20120810") ?
						  SERVICE_STREAMS :
						  SERVICE_DYNAMODB;
	const Operation *operation = NULL;

	if (exchange->is_sts)
		return sts_operation(exchange);
	if (service == SERVICE_STREAMS || str_is(prefix, "DynamoDB_20120810"))
		operation = operation_find(name);
	if (operation == NULL || operation->service != service)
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
	else if (exchange->is_sts)
		exchange->operation = find_target(exchange);
	if (exchange->operation != &op_assume_role_with_web_identity)
		authenticate(exchange);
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
admission_recheck(Exchange *exchange)
{
	Identity identity;

	if (!exchange->is_verified)
		return;
	identity = authenticate_again(&exchange->request, exchange->key_id);

	/* The key's id may have gone to another role. */
	if (identity.principals.role != exchange->principals.role)
		access_key_refuse();
	take_identity(exchange, identity);
}
