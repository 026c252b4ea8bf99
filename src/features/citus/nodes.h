/*
 * Writes to other nodes through Citus, so that the transaction is atomic.
 *
 * These functions identify a distributed table by the OID of its journal: see
 * journal.h.
 */
#ifndef DYNAMO_CITUS_NODES_H
#define DYNAMO_CITUS_NODES_H

#include "core/util/statement.h"

extern void nodes_init(void);

/* Says that this transaction may write the table's shards, or its indexes'. */
extern void nodes_expect_write(Oid journal);

/* Like nodes_expect_write(), for a write that adds nothing to the journal. */
extern void nodes_expect_quiet_write(Oid journal);

/*
 * Says that this transaction may reach the nodes as a role other than the
 * session's.
 */
extern void nodes_expect_other_roles(void);

/*
 * Returns a counter that changes at each commit that may add to the journal,
 * and perhaps at other commits.
 */
extern uint32 nodes_commit_count(Oid journal);

/* Makes the journal task poll the journal soon, as a commit would. */
extern void nodes_hurry(Oid journal);

/*
 * Put these around statements that lock or write rows on other nodes.  Pass
 * the first's result to the second.  An error needs no second call.
 */
extern bool nodes_begin_writing(void);
extern void nodes_end_writing(bool began);

/*
 * Runs SET LOCAL here and on every node that the transaction reaches.  Call it
 * between nodes_begin_writing() and nodes_end_writing().
 */
extern void nodes_set(const char *name, const char *value);

/*
 * Keeps to one connection to each node, until role_leave() or the like.  After
 * a statement that used more, Citus refuses to distribute a table.
 */
extern void nodes_use_one_connection(void);

/* Like statement_run_internal(), with one connection to each node. */
extern void nodes_run_internal(const char *sql, const Arguments *arguments,
							   RowVisitor visit, void *context);

#endif
