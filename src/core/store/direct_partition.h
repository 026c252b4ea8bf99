/*
 * Going straight to the partition that holds a key.
 *
 * A generic plan on the parent locks every partition, and one that writes
 * opens them all too.
 */
#ifndef DYNAMO_STORE_DIRECT_PARTITION_H
#define DYNAMO_STORE_DIRECT_PARTITION_H

#include "nodes/parsenodes.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

#include "core/store/plan.h"

/* The privileges and lock that a statement on the parent would need. */
typedef struct PartitionAccess
{
	AclMode privileges;
	LOCKMODE lock; /* RowExclusiveLock for a write */
} PartitionAccess;

#define ACCESS_READ ((PartitionAccess){ACL_SELECT, AccessShareLock})

/* Returns what a keyed statement of this kind needs. */
extern PartitionAccess partition_access_for(PlanKind kind);

/* Checks the partitioning, which the owner of a global index could change. */
extern bool relation_is_hashed_by(Relation parent, Oid type);

/*
 * Returns true if the current user has the privileges on the parent, and the
 * parent has no policy, rule or trigger that would apply, and no auditor must
 * see the statement.
 */
extern bool direct_partition_is_allowed(Oid parent, PartitionAccess access);

/*
 * Opens the partition for pk, and locks it until commit.  Returns NULL if
 * there is none, as during a restore.
 */
extern Relation partition_open(Oid parent, Oid type, Datum pk, LOCKMODE lock);

/*
 * Like partition_open(), but also returns NULL if the current user lacks the
 * privileges on the parent, or if a policy, rule or trigger would make a
 * statement on the partition differ from one on the parent.
 */
extern Relation direct_partition_open(Oid parent, Oid type, Datum pk,
									  PartitionAccess access);

/*
 * Like direct_partition_open(), but returns an OID, and only if the user can
 * name the partition in SQL.  Otherwise returns InvalidOid.
 */
extern Oid direct_partition_find(Oid parent, Oid type, Datum pk,
								 PartitionAccess access);

/*
 * Returns the partition's name for SQL, or parent if partition is InvalidOid.
 */
extern const char *direct_partition_sql(Oid partition, const char *parent);

#endif
