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

/* What a statement would need and take, if it named the parent. */
typedef struct PartitionAccess
{
	AclMode privileges;
	LOCKMODE lock; /* RowExclusiveLock for a write */
} PartitionAccess;

#define ACCESS_READ ((PartitionAccess){ACL_SELECT, AccessShareLock})

/* Locked until commit.  NULL if there is none, as during a restore. */
extern Relation partition_open(Oid parent, Oid type, Datum pk);

/*
 * The same, if the current user has the privileges on the parent, and no
 * policy, rule or trigger tells a statement on one from one on the other.
 */
extern Relation direct_partition_open(Oid parent, Oid type, Datum pk,
									  PartitionAccess access);

/* The same, if the user can also name the partition in SQL. */
extern Oid direct_partition_find(Oid parent, Oid type, Datum pk,
								 PartitionAccess access);

/* SQL for the partition, or for the parent if there is no shortcut. */
extern const char *direct_partition_sql(Oid partition, const char *parent);

#endif
