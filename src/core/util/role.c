/* Running our own SQL as another role. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/util/config.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "core/util/role.h"

RoleSwitch
role_enter(Oid role)
{
	RoleSwitch outer;

	GetUserIdAndSecContext(&outer.user, &outer.security_context);
	SetUserIdAndSecContext(role, outer.security_context |
									 SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION |
									 SECURITY_NOFORCE_RLS);
	outer.guc_level = NewGUCNestLevel();
	config_set_nested("search_path", "pg_catalog, pg_temp");
	return outer;
}

void
role_leave(RoleSwitch outer)
{
	AtEOXact_GUC(false, outer.guc_level);
	SetUserIdAndSecContext(outer.user, outer.security_context);
}

/* Where the extension is not installed, anyone could own its names. */
bool
extension_is_installed(void)
{
	return OidIsValid(get_extension_oid("dynamo", true));
}

static Oid
internal_schema(void)
{
	if (!extension_is_installed())
		exception_raise(
			EXC_UNAVAILABLE,
			"The extension \"dynamo\" is not installed in this "
			"database: run CREATE EXTENSION dynamo there, or check dynamo.http_database");
	format_require();
	return get_namespace_oid(INTERNAL_SCHEMA, false);
}

Oid
internal_relid(const char *name)
{
	return get_relname_relid(name, internal_schema());
}

bool
relation_is_internal(Oid relid)
{
	return get_rel_namespace(relid) ==
		   get_namespace_oid(INTERNAL_SCHEMA, true);
}

Oid
extension_owner(void)
{
	HeapTuple tuple = SearchSysCache1(NAMESPACEOID,
									  ObjectIdGetDatum(internal_schema()));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for schema " INTERNAL_SCHEMA);
	owner = ((Form_pg_namespace) GETSTRUCT(tuple))->nspowner;
	ReleaseSysCache(tuple);
	return owner;
}
