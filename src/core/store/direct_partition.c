/* Goes straight to the partition that holds a key. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "core/store/direct_partition.h"
#include "core/store/pgaudit.h"
#include "core/util/compat.h"

PartitionAccess
partition_access_for(PlanKind kind)
{
	switch (kind)
	{
		case PLAN_FETCH:
			return ACCESS_READ;
		case PLAN_LOCK:
			return (PartitionAccess){ACL_SELECT | ACL_UPDATE, RowShareLock};
		case PLAN_INSERT:
		case PLAN_UPSERT:
			return (PartitionAccess){ACL_SELECT | ACL_INSERT | ACL_UPDATE,
									 RowExclusiveLock};
		case PLAN_UPDATE:
			return (PartitionAccess){ACL_SELECT | ACL_UPDATE,
									 RowExclusiveLock};
		case PLAN_DELETE:
		case PLAN_DELETE_RETURNING:
			return (PartitionAccess){ACL_SELECT | ACL_DELETE,
									 RowExclusiveLock};
		default:
			elog(ERROR, "unexpected plan kind: %d", kind);
	}
}

bool
relation_is_hashed_by(Relation parent, Oid type)
{
	PartitionKey rule = RelationGetPartitionKey(parent);

	return rule != NULL && rule->strategy == PARTITION_STRATEGY_HASH &&
		   rule->partnatts == 1 && rule->parttypid[0] == type;
}

static Relation
open_partition(Relation parent, Oid type, Datum pk, LOCKMODE lock)
{
	PartitionKey rule;
	PartitionDesc parts;
	bool is_null = false;
	uint64 hash;
	int index;

	if (!relation_is_hashed_by(parent, type))
		return NULL;
	rule = RelationGetPartitionKey(parent);
	parts = RelationGetPartitionDesc(parent, true);
	if (parts->nparts == 0)
		return NULL;
	hash = compute_partition_hash_value(1, rule->partsupfunc,
										rule->partcollation, &pk, &is_null);
	index = parts->boundinfo->indexes[hash % parts->boundinfo->nindexes];
	return index < 0 ? NULL : table_open(parts->oids[index], lock);
}

Relation
partition_open(Oid parent, Oid type, Datum pk, LOCKMODE lock)
{
	Relation relation = table_open(parent, AccessShareLock);

	while (relation != NULL &&
		   relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
	{
		Relation partition = open_partition(relation, type, pk, lock);

		table_close(relation, NoLock);
		relation = partition;
	}
	return relation;
}

static bool
has_policy_rule_or_trigger(Relation relation, LOCKMODE lock)
{
	return relation->rd_rel->relrowsecurity || relation->rd_rules != NULL ||
		   (lock == RowExclusiveLock && relation->trigdesc != NULL);
}

static bool
user_can_name(Relation relation)
{
	return schema_aclcheck(RelationGetNamespace(relation), GetUserId(),
						   ACL_USAGE) == ACLCHECK_OK;
}

static bool
user_has_all(Relation parent, AclMode privileges)
{
	return pg_class_aclmask(RelationGetRelid(parent), GetUserId(), privileges,
							ACLMASK_ALL) == privileges &&
		   user_can_name(parent);
}

/*
 * pgaudit and sepgsql watch the executor, and must see the table that a
 * request names.  Both can only be preloaded, so the answer never changes.
 */
static bool
executor_is_watched(void)
{
	static bool is_known;
	static bool is_watched;

	if (!is_known)
		is_watched = pgaudit_is_loaded() ||
					 GetConfigOption("sepgsql.permissive", true, false) !=
						 NULL;
	is_known = true;
	return is_watched;
}

static bool
is_allowed(Relation parent, PartitionAccess access)
{
	return !executor_is_watched() &&
		   !has_policy_rule_or_trigger(parent, access.lock) &&
		   user_has_all(parent, access.privileges);
}

bool
direct_partition_is_allowed(Oid parent, PartitionAccess access)
{
	Relation relation = table_open(parent, access.lock);
	bool allowed = is_allowed(relation, access);

	table_close(relation, NoLock);
	return allowed;
}

Relation
direct_partition_open(Oid parent, Oid type, Datum pk, PartitionAccess access)
{
	Relation relation = table_open(parent, access.lock);
	Relation partition = NULL;

	if (is_allowed(relation, access))
		partition = open_partition(relation, type, pk, access.lock);
	table_close(relation, NoLock);

	if (partition == NULL ||
		(partition->rd_rel->relkind == RELKIND_RELATION &&
		 !has_policy_rule_or_trigger(partition, access.lock)))
		return partition;
	table_close(partition, NoLock);
	return NULL;
}

Oid
direct_partition_find(Oid parent, Oid type, Datum pk, PartitionAccess access)
{
	Relation partition = direct_partition_open(parent, type, pk, access);
	Oid relid;

	if (partition == NULL)
		return InvalidOid;
	relid = user_can_name(partition) ? RelationGetRelid(partition) :
									   InvalidOid;
	table_close(partition, NoLock);
	return relid;
}

const char *
direct_partition_sql(Oid partition, const char *parent)
{
	if (!OidIsValid(partition))
		return parent;
	return quote_qualified_identifier(get_namespace_name(
										  get_rel_namespace(partition)),
									  get_rel_name(partition));
}
