/* Opens a table for an operation on the whole of it. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"

#include "core/messages/tables.h"
#include "core/request/context.h"
#include "core/request/table_name.h"
#include "core/store/snapshot_guard.h"
#include "core/store/table_open.h"
#include "core/util/compat.h"
#include "core/util/config.h"
#include "core/util/exception.h"

#define DISTRIBUTED_LOCK_TIMEOUT "500ms"

bool
table_exists(Str name)
{
	const Table *table = catalog_find(name, AccessShareLock);

	if (table != NULL)
		UnlockRelationOid(table->relid, AccessShareLock);
	return table != NULL;
}

static Table *
find_table(Str parameter, LOCKMODE lock)
{
	Str name = table_name_from_parameter(parameter);
	Table *table = catalog_find(name, lock);

	if (table == NULL)
		exception_raise(EXC_RESOURCE_NOT_FOUND, MSG_NO_SUCH_TABLE,
						STR_ARG(name));
	return table;
}

Table *
table_open_to_describe(Str parameter)
{
	Table *table = find_table(parameter, AccessShareLock);

	if (pg_class_aclmask(table->relid, GetUserId(), ACL_ALL_RIGHTS_RELATION,
						 ACLMASK_ANY) == 0)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, table->name);
	return table;
}

static void
require_owner(const Table *table)
{
	if (!relation_ownercheck(table->relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, table->name);
}

Table *
table_open_to_change(Str parameter, LOCKMODE lock)
{
	Table *table = find_table(parameter, AccessShareLock);

	/* Drop the weaker lock: two owners who each kept it would deadlock. */
	require_owner(table);
	UnlockRelationOid(table->relid, AccessShareLock);

	/*
	 * An HTTP worker's lock_timeout is too short for work on other nodes.
	 */
	if (table->distributed && request_current()->must_not_wait)
		config_set_local("lock_timeout", DISTRIBUTED_LOCK_TIMEOUT);

	if (lock == AccessExclusiveLock)
		snapshot_guard_await_exports(table->relid);
	table = find_table(parameter, lock);
	require_owner(table);
	return table;
}

Table *
table_open_to_edit(Str parameter)
{
	(void) table_open_to_change(parameter, ShareUpdateExclusiveLock);
	return catalog_open(parameter, ShareUpdateExclusiveLock);
}
