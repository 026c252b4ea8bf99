/* The hooks that keep regions and this cluster from harming each other. */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "libpq/auth.h"
#include "miscadmin.h"
#include "replication/slot.h"
#include "replication/walsender.h"
#include "replication/worker_internal.h"
#include "storage/ipc.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "core/task/hold.h"
#include "core/task/round.h"
#include "core/util/background.h"
#include "core/util/exception.h"
#include "core/util/role.h"
#include "core/util/utility.h"
#include "features/region/departure.h"
#include "features/region/feature.h"
#include "features/region/guard.h"
#include "features/region/link.h"
#include "features/region/link_setup.h"

PGDLLEXPORT void dynamo_standby_slots_main(Datum unused);

static ClientAuthentication_hook_type next_authentication;
static object_access_hook_type next_object_access;

/*
 * Under synchronous_standby_names = '*', another region would pass for a
 * synchronous standby, and acknowledge commits that it never gets.
 */
static void
on_authentication(Port *port, int status)
{
	if (next_authentication != NULL)
		next_authentication(port, status);
	if (am_db_walsender && port->application_name != NULL &&
		link_is_name(port->application_name))
		SetConfigOption("synchronous_standby_names", "", PGC_SIGHUP,
						PGC_S_OVERRIDE);
}

/*
 * Stops our apply workers while a restored server is on hold.  An apply worker
 * reads its subscription in a transaction, and then connects, so that commit
 * is the only hook in between.  PostgreSQL restarts the worker after
 * wal_retrieve_retry_interval, so it needs no waking when the hold is
 * released.
 */
static void
on_transaction_event(XactEvent event, void *unused)
{
	static bool checked;

	if (MySubscription == NULL || event != XACT_EVENT_PRE_COMMIT || checked)
		return;
	if (link_is_name(MySubscription->name) && extension_is_installed())
		hold_check();
	checked = true;
}

/*
 * Refuses to drop a replica whose writes have not reached the other regions.
 * The regions task is exempt, since it waits before it deletes a replica.
 */
static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int column,
				 void *argument)
{
	const char *obstacle;
	Table *table;

	if (next_object_access != NULL)
		next_object_access(access, class, object, column, argument);
	if (access != OAT_DROP || class != RelationRelationId || column != 0 ||
		task_is_running(&region_task) ||
		get_rel_relkind(object) != RELKIND_PARTITIONED_TABLE)
		return;
	table = catalog_find_relation(object);
	if (table == NULL || !table->replicated ||
		group_others(group_of(table)) == NIL)
		return;
	obstacle = departure_await(replica_of(table));
	if (obstacle != NULL)
		exception_raise(EXC_RESOURCE_IN_USE, "Table %s %s", table->name,
						obstacle);
}

static bool
drops_extension(const Node *node)
{
	const DropStmt *statement = (const DropStmt *) node;

	return IsA(node, DropStmt) && statement->removeType == OBJECT_EXTENSION &&
		   list_member(statement->objects, makeString("dynamo")) &&
		   extension_is_installed() &&
		   has_privs_of_role(GetUserId(), extension_owner());
}

/* Slots and subscriptions would outlive the extension, and keep WAL. */
static void
around_utility(const Utility *utility)
{
	if (!RecoveryInProgress() && drops_extension(utility->node))
	{
		links_remove_copied();
		links_drop_unused_slots();
		if (links_list() != NIL)
			ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot drop extension \"dynamo\" while it has "
						   "other regions"),
					errhint("Call dynamo_remove_region() for each."));
	}
	utility_run(utility);
}

/*
 * Drops the links' slots on a standby.  A former primary's slots would
 * otherwise keep all WAL from then on.
 */
void
dynamo_standby_slots_main(Datum unused)
{
	background_start();
	for (int i = 0; i < max_replication_slots && RecoveryInProgress(); i++)
	{
		const ReplicationSlot *slot =
			&ReplicationSlotCtl->replication_slots[i];
		NameData name;
		bool is_ours;

		LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
		name = slot->data.name;
		is_ours = slot->in_use && SlotIsLogical(slot) &&
				  link_is_name(NameStr(name));
		LWLockRelease(ReplicationSlotControlLock);
		if (is_ours)
			ReplicationSlotDrop(NameStr(name), false);
	}
	proc_exit(0);
}

static void
register_standby_worker(void)
{
	BackgroundWorker worker = background_describe("dynamo standby slots",
												  "dynamo_standby_slots_main",
												  0);

	worker.bgw_flags = BGWORKER_SHMEM_ACCESS;
	worker.bgw_start_time = BgWorkerStart_ConsistentState;
	worker.bgw_restart_time = BGW_NEVER_RESTART;
	RegisterBackgroundWorker(&worker);
}

void
region_guard_init(void)
{
	next_authentication = ClientAuthentication_hook;
	ClientAuthentication_hook = on_authentication;
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
	utility_wrap(around_utility);
	RegisterXactCallback(on_transaction_event, NULL);
	if (access(STANDBY_SIGNAL_FILE, F_OK) == 0)
		register_standby_worker();
}
