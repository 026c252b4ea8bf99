/* TRUNCATE of a distributed table. */
#ifndef DYNAMO_CITUS_TRUNCATE_H
#define DYNAMO_CITUS_TRUNCATE_H

extern void distributed_truncate_init(void);

/*
 * Returns true if only this node's local copy is truncated, and the shards
 * keep their rows.
 */
extern bool distributed_truncate_keeps_items(Relation partition);

#endif
