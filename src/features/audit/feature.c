/* The request log. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/audit/feature.h"
#include "features/audit/limit.h"
#include "features/audit/pending.h"
#include "features/audit/sender.h"

int setting_log_requests = AUDIT_DDL;
int setting_log_requests_limit;

static const struct config_enum_entry levels[] = {
	{"none", AUDIT_NONE},
	{"ddl", AUDIT_DDL},
	{"write", AUDIT_WRITE},
	{"all", AUDIT_ALL},
	{0},
};

AuditLevel
audit_level_parse(const char *value, AuditLevel absent)
{
	for (int i = 0; value != NULL && levels[i].name != NULL; i++)
	{
		if (pg_strcasecmp(value, levels[i].name) == 0)
			return levels[i].val;
	}
	return absent;
}

static void
init(void)
{
	DefineCustomEnumVariable("dynamo.log_requests",
							 "Sets the kinds of request that are logged.",
							 NULL, &setting_log_requests, AUDIT_DDL, levels,
							 PGC_SUSET, 0, NULL, NULL, NULL);
	setting_define_number(
		"dynamo.log_requests_limit",
		"Log space that each kind of refusal, and STS, may take in a minute.",
		&setting_log_requests_limit, 64, 1, 1024 * 1024, PGC_SIGHUP,
		GUC_UNIT_KB);

	audit_limit_init();
	audit_pending_init();
	audit_sender_init();
}

DEFINE_FEATURE(audit) = {
	.init = init,
};
