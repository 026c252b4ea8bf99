/*
 * A pause in the commits that write a distributed table, on one node.
 *
 * A gate goes by the id of the snapshot that it is for.  It opens by itself
 * after two seconds, so a coordinator that hangs cannot stop the writers.
 */
#ifndef DYNAMO_CITUS_COMMIT_GATE_H
#define DYNAMO_CITUS_COMMIT_GATE_H

#include "nodes/pg_list.h"

extern void commit_gates_init(void);

/* Unless it is closed already.  A rollback opens it. */
extern void commit_gate_close(uint64 id, Oid table);

/* Waits for the shard's writers that are past the gate, or are prepared. */
extern void commit_gate_drain(Oid shard);

/* Raises lock_not_available if it has opened by itself. */
extern void commit_gate_open(uint64 id);

/* Before a commit or a PREPARE, with the OIDs of the shards that it wrote. */
extern void commit_gate_pass(const List *shards);

#endif
