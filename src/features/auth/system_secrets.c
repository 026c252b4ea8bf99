/*
 * Keeps pg_read_all_data from reading the extension's secrets in PostgreSQL's
 * own catalogs.
 *
 * A remote server's secret key is in a user mapping, and a region's connection
 * string is in a subscription.  PostgreSQL grants those columns to nobody, but
 * pg_read_all_data needs no grant.  The view pg_user_mappings, which pg_dump
 * uses, reads as its owner and is not affected.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/util/compat.h"
#include "features/auth/system_secrets.h"

static List *secret_columns;

static ExecutorCheckPerms_hook_type next_check_permissions;

void
system_secrets_add(const SecretColumn *column)
{
	Assert(process_shared_preload_libraries_in_progress);

	secret_columns = lappend(secret_columns, (SecretColumn *) column);
}

static Oid
toast_table_of(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid toast;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	toast = ((Form_pg_class) GETSTRUCT(tuple))->reltoastrelid;
	ReleaseSysCache(tuple);
	return toast;
}

static bool
selects(const PermissionCheck *check, AttrNumber column)
{
	return bms_is_member(column - FirstLowInvalidHeapAttributeNumber,
						 check->selectedCols);
}

static bool
reads(const PermissionCheck *check, const SecretColumn *secret)
{
	if (check->relid != secret->catalog)
		return check->relid == toast_table_of(secret->catalog);
	return selects(check, secret->column) ||
		   selects(check, InvalidAttrNumber); /* the whole row */
}

static bool
is_kept_from(const SecretColumn *secret, Oid role)
{
	return !superuser_arg(role) &&
		   has_privs_of_role(role, ROLE_PG_READ_ALL_DATA) &&
		   secret->is_in_use();
}

static bool
is_refused(const PermissionCheck *check)
{
	Oid role = OidIsValid(check->checkAsUser) ? check->checkAsUser :
												GetUserId();

	if (check->requiredPerms == 0 || check->relid >= FirstNormalObjectId)
		return false;
	for (int i = 0; i < list_length(secret_columns); i++)
	{
		const SecretColumn *secret = list_nth(secret_columns, i);

		if (reads(check, secret) && is_kept_from(secret, role))
			return true;
	}
	return false;
}

static bool
check_permissions(PERMISSION_HOOK_PARAMETERS)
{
	ListCell *cell;

	foreach(cell, checks)
	{
		const PermissionCheck *check = lfirst(cell);

		if (!is_refused(check))
			continue;
		if (report)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("permission denied for table %s",
						   get_rel_name(check->relid)),
					errdetail("It can hold dynamo's credentials for other "
							  "servers."));
		return false;
	}
	return next_check_permissions == NULL ||
		   next_check_permissions(PERMISSION_HOOK_ARGUMENTS);
}

bool
system_secrets_hide_samples(Oid relid)
{
	for (int i = 0; i < list_length(secret_columns); i++)
	{
		const SecretColumn *secret = list_nth(secret_columns, i);

		if (relid == secret->catalog && is_kept_from(secret, GetUserId()))
			return true;
	}
	return false;
}

void
system_secrets_init(void)
{
	next_check_permissions = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = check_permissions;
}
