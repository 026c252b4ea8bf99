/*
 * Lets Citus move the shards of a table that an ordinary role owns.
 *
 * Citus makes a moved shard as the table's owner, who needs CREATE on its
 * schema.  Citus passes no grants on an extension's schema to a new node, so a
 * worker node grants the privilege itself.  That is safe because a worker node
 * runs nothing by names in those schemas.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "core/util/compat.h"
#include "core/util/config.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "core/util/utility.h"
#include "features/citus/grants.h"
#include "features/citus/metadata.h"

#define GRANT_LOCK ((LockId){LOCK_SHARD_GRANT, 0})

static bool
may_create_in(Oid schema)
{
	return schema_aclcheck(schema, GetUserId(), ACL_CREATE) == ACLCHECK_OK;
}

/*
 * The test is by owner and not by shard, because a shard that is being split
 * off has a number that no catalog has yet.
 */
static bool
owns_a_distributed_table(Oid schema)
{
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(schema));
	argument_add(&arguments, OIDOID, ObjectIdGetDatum(GetUserId()));
	return statement_run_internal("SELECT FROM pg_dist_partition "
								  "JOIN pg_class c ON c.oid = logicalrelid "
								  "WHERE relnamespace = $1 AND relowner = $2 "
								  "LIMIT 1",
								  &arguments, NULL, NULL) > 0;
}

static void
grant_if_needed(const char *name, bool may_wait)
{
	const char *role;
	RoleSwitch outer;
	Oid schema;

	if (name == NULL ||
		(strcmp(name, TABLE_SCHEMA) != 0 &&
		 strcmp(name, INTERNAL_SCHEMA) != 0) ||
		!citus_is_worker_node() || !extension_is_installed())
		return;
	schema = get_namespace_oid(name, false);
	if (may_create_in(schema) || !owns_a_distributed_table(schema))
		return;

	/*
	 * Two grants at once would fail.  Never wait for the other grant in the
	 * middle of a user's DDL: it may come from another connection of the same
	 * transaction.
	 */
	if (may_wait)
		lock_acquire(GRANT_LOCK, ExclusiveLock);
	else if (!lock_try(GRANT_LOCK, ExclusiveLock))
		return;
	AcceptInvalidationMessages();
	role = quote_identifier(GetUserNameFromId(GetUserId(), false));
	outer = role_enter(extension_owner());
	config_set_nested("citus.enable_ddl_propagation", "off");
	statement_format("GRANT CREATE ON SCHEMA %s TO %s", name, role);
	role_leave(outer);
	CommandCounterIncrement();
}

/*
 * An index on a table is also built on its partitions, which are in the
 * internal schema.
 */
static void
grant_for_indexes(const RangeVar *relation)
{
	const char *schema = relation ? relation->schemaname : NULL;

	grant_if_needed(schema, false);
	if (schema != NULL && strcmp(schema, TABLE_SCHEMA) == 0)
		grant_if_needed(INTERNAL_SCHEMA, false);
}

static void
around_utility(const Utility *utility)
{
	const Node *node = utility->node;

	if (IsA(node, CreateStmt))
		grant_if_needed(((const CreateStmt *) node)->relation->schemaname,
						true);
	else if (IsA(node, AlterTableStmt)) /* a split adds keys as the owner */
		grant_for_indexes(((const AlterTableStmt *) node)->relation);
	else if (IsA(node, IndexStmt))
		grant_for_indexes(((const IndexStmt *) node)->relation);
	utility_run(utility);
}

void
shard_grants_init(void)
{
	utility_wrap(around_utility);
}
