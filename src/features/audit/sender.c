/* The role behind a request, and each process's cache of roles' names. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "core/util/invalidation.h"
#include "core/util/role_settings.h"
#include "features/audit/sender.h"

#define CACHED_NAMES 128

static Oid cached_roles[CACHED_NAMES];
static NameData cached_names[CACHED_NAMES];

static void
forget_names(Datum unused, int cache, uint32 hash)
{
	memset(cached_roles, 0, sizeof(cached_roles));
}

void
audit_sender_init(void)
{
	invalidation_watch_roles(forget_names);
}

AuditSender
audit_sender_unknown(void)
{
	return (AuditSender){.level = setting_log_requests,
						 .min_duration = log_min_duration_statement};
}

AuditSender
audit_sender_of(Oid role)
{
	AuditSender sender = audit_sender_unknown();
	Oid slot = role % CACHED_NAMES;

	if (cached_roles[slot] != role)
	{
		const char *name = GetUserNameFromId(role, true);

		/* A session can outlive its role. */
		namestrcpy(&cached_names[slot], name ? name : psprintf("%u", role));
		cached_roles[slot] = role;
	}
	sender.role = cached_names[slot];
	return sender;
}

AuditSender
audit_sender_at_login(Oid role)
{
	AuditSender sender = audit_sender_of(role);
	const char *level = role_settings_value(role, "dynamo.log_requests");
	const char *duration = role_settings_value(role,
											   "log_min_duration_statement");
	int milliseconds;

	sender.level = audit_level_parse(level, sender.level);
	if (duration != NULL &&
		parse_int(duration, &milliseconds, GUC_UNIT_MS, NULL))
		sender.min_duration = milliseconds;
	return sender;
}
