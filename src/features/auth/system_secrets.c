/*
 * Keeps pg_read_all_data from our secrets in PostgreSQL's own catalogs.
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
#include "catalog/pg_subscription.h"
#include "catalog/pg_user_mapping.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/util/compat.h"
#include "core/util/role.h"
#include "features/auth/system_secrets.h"
#include "features/region/link.h"

typedef struct SecretColumn
{
	Oid catalog;
	AttrNumber column;
	bool (*is_in_use)(void);
} SecretColumn;

static ExecutorCheckPerms_hook_type next_check_permissions;

/* All databases share this catalog, with or without the extension. */
static bool
server_has_regions(void)
{
	Relation catalog = table_open(SubscriptionRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0,
										  NULL);
	bool found = false;
	HeapTuple row;

	while (!found && (row = systable_getnext(scan)) != NULL)
		found = link_is_name(
			NameStr(((Form_pg_subscription) GETSTRUCT(row))->subname));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

static const SecretColumn secret_columns[] = {
	{UserMappingRelationId, Anum_pg_user_mapping_umoptions,
	 extension_is_installed},
	{SubscriptionRelationId, Anum_pg_subscription_subconninfo,
	 server_has_regions},
};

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
	for (int i = 0; i < (int) lengthof(secret_columns); i++)
	{
		if (reads(check, &secret_columns[i]) &&
			is_kept_from(&secret_columns[i], role))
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
	for (int i = 0; i < (int) lengthof(secret_columns); i++)
	{
		if (relid == secret_columns[i].catalog &&
			is_kept_from(&secret_columns[i], GetUserId()))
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
