/* Refuses what would leave a distributed table broken. */
#ifndef DYNAMO_CITUS_GUARD_H
#define DYNAMO_CITUS_GUARD_H

extern void distribution_guard_init(void);

#endif
