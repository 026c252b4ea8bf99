/* Runs a request: one transaction, as the role that signed it. */
#include "postgres.h"

#include <malloc.h>

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/proc.h"
#include "utils/acl.h"
#include "utils/memutils.h"
#include "utils/timeout.h"

#include "api/run.h"
#include "core/durability/durability.h"
#include "core/durability/lag.h"
#include "core/item/json_text.h"
#include "core/net/address.h"
#include "core/request/operation.h"
#include "core/task/session.h"
#include "core/util/background.h"
#include "core/util/catch.h"
#include "core/util/settings.h"
#include "core/util/statement.h"
#include "features/auth/access_keys.h"
#include "http/execute.h"
#include "http/feature.h"
#include "http/gzip.h"
#include "http/health.h"

/* This is enough for most requests, so that they need no malloc(). */
#define KEPT_MEMORY_BYTES (256 * 1024)

/*
 * malloc() keeps this much freed memory.  That is enough for the largest
 * items, whose time would otherwise go on page faults.
 */
#define UNTRIMMED_BYTES (24 * 1024 * 1024)

static MemoryContext attempt_memory;

static void
keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD
	mallopt(M_TRIM_THRESHOLD, UNTRIMMED_BYTES);
	mallopt(M_MMAP_THRESHOLD, UNTRIMMED_BYTES / 2);
#endif
}

void
execute_connect(void)
{
	session_connect(setting_http_database, InvalidOid);

	/*
	 * Other connections are waiting, so the worker hardly waits for a lock.
	 * The deadlock check comes first because it is what interrupts autovacuum.
	 */
	background_set("deadlock_timeout", "1");
	background_set("lock_timeout", "2");

	background_set("log_lock_waits", "off");

	keep_freed_memory();
	attempt_memory = AllocSetContextCreate(TopMemoryContext, "dynamo request",
										   KEPT_MEMORY_BYTES,
										   KEPT_MEMORY_BYTES,
										   ALLOCSET_DEFAULT_MAXSIZE);
}

/* A header's bytes need not be text. */
static Str
header_text(const Exchange *exchange, const char *name)
{
	Str value = exchange_header(exchange, name);

	value.len = pg_encoding_verifymbstr(PG_UTF8, value.data, value.len);
	return value.len > 0 ? value : STR("");
}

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
	if (!host_is_loopback(header_text(exchange, "Host")))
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
	Str target = header_text(exchange, "X-Amz-Target");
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
log_in(const Principals *principals)
{
	session_log_in(principals->role);
	session_attribute_to(principals->creator);
	if (StatementTimeout > 0 &&
		StatementTimeout < setting_http_request_timeout)
		enable_timeout_after(STATEMENT_TIMEOUT, StatementTimeout);
}

static void
run_operation(Exchange *exchange)
{
	const Operation *operation = NULL;
	Principals principals;

	if (TransactionStartedDuringRecovery())
		operation = admit_on_standby(exchange);
	principals = authenticate(exchange);
	if (database_aclcheck(MyDatabaseId, principals.role, ACL_CONNECT) !=
		ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_DATABASE,
					   setting_http_database);
	log_in(&principals);

	if (operation == NULL)
		operation = find_target(exchange);
	pgstat_report_activity(STATE_RUNNING, operation->name);
	exchange->context.endpoint = header_text(exchange, "Host");
	usage_begin(&exchange->usage, &exchange->context, operation->name);
	json_write(&exchange->reply,
			   operation_attempt(operation,
								 json_read(gzip_decode_body(exchange))));
}

/* This checks no signature, because Prometheus signs nothing. */
static void
write_metrics(Exchange *exchange)
{
	List *texts = NIL;

	if (address_is_loopback(setting_http_listen))
		require_loopback_host(exchange);
	pgstat_report_activity(STATE_RUNNING, "metrics");
	log_in(&(Principals){get_role_oid(setting_http_metrics_role, false)});
	statement_run("SELECT dynamo_internal.metrics()", NULL, collect_texts,
				  &texts);
	appendStringInfoString(&exchange->reply, linitial(texts));
}

static void
run_request(void *context)
{
	Exchange *exchange = context;

	enable_timeout_after(STATEMENT_TIMEOUT, setting_http_request_timeout);
	if (exchange->probe != PROBE_NONE)
		health_check(exchange);
	else if (exchange_wants_metrics(exchange))
		write_metrics(exchange);
	else
		run_operation(exchange);
	gzip_encode_reply(exchange);
	if (!exchange_account(exchange))
		exception_raise(EXC_UNAVAILABLE, BUSY_MESSAGE);
}

static void
follow_flush_setting(void)
{
	if (setting_http_shared_flush !=
		(synchronous_commit == SYNCHRONOUS_COMMIT_OFF))
		background_set("synchronous_commit",
					   setting_http_shared_flush ? "off" : "on");
}

void
execute_request(Exchange *exchange)
{
	MemoryContext outer = MemoryContextSwitchTo(attempt_memory);
	RequestContext *idle = request_switch_to(&exchange->context);
	ErrorData *error;

	exchange->context.is_retried = true;
	exchange->context.memory = exchange->memory;
	follow_flush_setting();
	exchange->request.body = (Str){exchange->body.data, exchange->body.len};

	durability_begin();
	error = session_run(run_request, exchange);
	(void) request_switch_to(idle);
	pgstat_report_activity(STATE_IDLE, NULL);
	exchange->needed = durability_needed();

	if (error == NULL)
		exchange->status = MHD_HTTP_OK;
	else if (error_is_contention(error))
		exchange_note_contention(exchange, error);
	else
		exchange_fail(exchange, error);

	/*
	 * Requests that arrive while this one waits for a flush must see the
	 * capacity that it used.
	 */
	usage_record_charges(&exchange->usage);

	MemoryContextSwitchTo(outer);
	MemoryContextReset(attempt_memory);
}
