/*
 * Frees the statistics of whatever is dropped.
 *
 * This file misses some drops, as on a standby.  No view shows the slots that
 * they leave, and a full pool reuses them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "core/util/role.h"
#include "features/capacity/forget.h"
#include "features/capacity/pool.h"
#include "features/capacity/usage.h"

static object_access_hook_type next_object_access;

/*
 * The relations and roles that this transaction has dropped, including any
 * whose subtransaction was rolled back.
 */
static List *dropped_relations;
static List *dropped_roles;

static bool
may_have_statistics(Oid relid)
{
	char kind = get_rel_relkind(relid);
	Oid schema = get_rel_namespace(relid);

	return (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
		   (schema == get_namespace_oid(TABLE_SCHEMA, true) ||
			schema == get_namespace_oid(INTERNAL_SCHEMA, true));
}

static void
note_drop(List **dropped, Oid object)
{
	MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);

	*dropped = lappend_oid(*dropped, object);
	MemoryContextSwitchTo(outer);
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int column,
				 void *argument)
{
	if (next_object_access != NULL)
		next_object_access(access, catalog, object, column, argument);
	if (access != OAT_DROP || column != 0)
		return;
	if (catalog == DatabaseRelationId)
		pools_forget(object, InvalidOid);
	else if (catalog == AuthIdRelationId)
		note_drop(&dropped_roles, object);
	else if (catalog == RelationRelationId && may_have_statistics(object))
	{
		note_drop(&dropped_relations, object);
		usage_leave_table(object);
	}
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	List *relids = dropped_relations;
	List *roles = dropped_roles;
	ListCell *cell;

	dropped_relations = NIL;
	dropped_roles = NIL;
	if (event != XACT_EVENT_PRE_COMMIT)
		return;
	foreach(cell, relids)
	{
		if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(lfirst_oid(cell))))
			pools_forget(MyDatabaseId, lfirst_oid(cell));
	}
	foreach(cell, roles)
	{
		if (!SearchSysCacheExists1(AUTHOID,
								   ObjectIdGetDatum(lfirst_oid(cell))))
			pools_forget_role(lfirst_oid(cell));
	}
}

void
forget_init(void)
{
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
	RegisterXactCallback(on_transaction_event, NULL);
}
