/* What Citus's catalogs say.  Without Citus, nothing is distributed. */
#ifndef DYNAMO_CITUS_METADATA_H
#define DYNAMO_CITUS_METADATA_H

/* In the server, and in this database. */
extern bool citus_is_loaded(void);
extern bool citus_is_installed(void);

/* False on the coordinator, and without Citus. */
extern bool citus_is_worker_node(void);

/* Is this the empty relation that stands for a set of shards? */
extern bool citus_distributes(Oid relid);

/* Of such a relation.  NULL if it has one shard for all rows. */
extern char *citus_distribution_column(Oid relid);

/* Did Citus raise this error to end a deadlock?  It tells only once. */
extern bool citus_ended_deadlock(const ErrorData *error);

typedef struct Shard
{
	int64 id;
	Oid logical; /* the relation that it is a shard of */
	char *least_hash;
} Shard;

/* By the number that ends the name.  NULL if no shard has it. */
extern Shard *citus_shard_numbered(const char *name);

/* The shard of another relation that holds the same keys, or NULL. */
extern Shard *citus_shard_beside(const Shard *shard, Oid logical);

/* InvalidOid unless it is on this node. */
extern Oid citus_shard_relid(const Shard *shard);

#endif
