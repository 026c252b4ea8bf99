/* The routes that tell a load balancer what this server can serve. */
#include "postgres.h"

#include "access/xact.h"

#include "core/durability/durability.h"
#include "core/durability/lag.h"
#include "core/util/format.h"
#include "core/util/role.h"
#include "http/health.h"

Probe
health_probe_of(const Exchange *exchange)
{
	if (str_is(exchange->request.path, "/primary"))
		return PROBE_PRIMARY;
	return str_is(exchange->request.path, "/standby") ? PROBE_STANDBY :
														PROBE_NONE;
}

void
health_check(Exchange *exchange)
{
	bool on_standby = TransactionStartedDuringRecovery();
	const char *role = on_standby ? "standby" : "primary";
	const char *excess = on_standby ? lag_excess() : NULL;

	Assert(IsTransactionState());

	if (on_standby != (exchange->probe == PROBE_STANDBY))
		exception_raise(EXC_UNAVAILABLE, "This server is a %s", role);
	if (excess != NULL)
		exception_raise(EXC_UNAVAILABLE, "%s", excess);
	if (!extension_is_installed())
		exception_raise(EXC_UNAVAILABLE,
						"The extension \"dynamo\" is not installed");
	format_require();

	/*
	 * A deposed leader is out of recovery too, so require proof of leadership.
	 */
	if (!on_standby)
		durability_note_need_of_leader();
	appendStringInfo(&exchange->reply, "healthy: %s\n", role);
}
