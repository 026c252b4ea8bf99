/*
 * A session's custom settings and search_path, kept for work in a worker.
 *
 * Row policies and triggers read settings such as app.tenant, and without them
 * would quietly decide otherwise.  The worker sets them with the role's own
 * rights each time, so whatever is stored gains the role nothing.
 *
 * The stored format is the literal of a text array, of name=value.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/guc_tables.h"
#include "utils/rls.h"

#include "core/task/kept_settings.h"
#include "core/util/compat.h"
#include "core/util/role_settings.h"

/* A secret must fit in its row, since others can read a TOAST table. */
#define MAX_BYTES 6000

/*
 * After SET ROLE, the worker would not find the login role's settings.  A
 * superuser's are never passed on.
 */
static bool
is_from_another_login(GucSource source)
{
	return (source == PGC_S_USER || source == PGC_S_DATABASE_USER) &&
		   GetAuthenticatedUserId() != GetUserId() &&
		   !superuser_arg(GetAuthenticatedUserId());
}

static bool
was_set_by_session(const struct config_generic *variable)
{
	return (variable->source == PGC_S_SESSION ||
			variable->source == PGC_S_CLIENT ||
			is_from_another_login(variable->source)) &&
		   role_settings_may_name_tenant(variable->name) &&
		   !role_settings_is_applied(variable->name);
}

static bool
may_set(const struct config_generic *variable)
{
	return variable->context == PGC_USERSET ||
		   (variable->context == PGC_SUSET &&
			pg_parameter_aclcheck(variable->name, GetUserId(), ACL_SET) ==
				ACLCHECK_OK);
}

/* Without row policies, it is likely to be an administrator's logging. */
static void
report_left_out(const char *name, Oid table)
{
	bool has_policies = check_enable_rls(table, InvalidOid, true) ==
						RLS_ENABLED;

	ereport(has_policies ? ERROR : WARNING,
			errcode(has_policies ? ERRCODE_INSUFFICIENT_PRIVILEGE :
								   ERRCODE_WARNING),
			errmsg("background work cannot keep parameter \"%s\", which the "
				   "current role may not set",
				   name),
			errhint("Reset it, grant SET on it, or use ALTER ROLE to set it."),
			errhidestmt(true));
}

char *
kept_settings_capture(Oid table)
{
	int count;
	struct config_generic **variables = guc_variables(&count);
	ArrayBuildState *pairs = NULL;
	char *kept;

	for (int i = 0; i < count; i++)
	{
		const char *name = variables[i]->name;
		const char *value;

		if (!was_set_by_session(variables[i]))
			continue;
		value = GetConfigOption(name, false, false);
		if (!may_set(variables[i]))
			report_left_out(name, table);
		else if (value != NULL)
			pairs = accumArrayResult(pairs,
									 CStringGetTextDatum(
										 psprintf("%s=%s", name, value)),
									 false, TEXTOID, CurrentMemoryContext);
	}
	if (pairs == NULL)
		return NULL;

	kept = OidOutputFunctionCall(F_ARRAY_OUT,
								 makeArrayResult(pairs, CurrentMemoryContext));
	if (strlen(kept) > MAX_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("background work can keep at most %d bytes of the "
					   "session's custom settings",
					   MAX_BYTES),
				errhint("Reset those that it does not need."),
				errhidestmt(true));
	return kept;
}

void
kept_settings_apply(const char *kept)
{
	Datum array;

	if (kept == NULL)
		return;
	if (*kept == '\0')
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("its session's settings were lost, since only a "
					   "superuser's dump has them: make it again"));

	array = OidInputFunctionCall(F_ARRAY_IN, pstrdup(kept), TEXTOID, -1);
	ProcessGUCArray(DatumGetArrayTypeP(array),
					superuser() ? PGC_SUSET : PGC_USERSET, PGC_S_SESSION,
					GUC_ACTION_SAVE);
}
