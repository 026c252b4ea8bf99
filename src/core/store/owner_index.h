/* Lets a table's owner index it, without CREATE on the partitions' schema. */
#ifndef DYNAMO_STORE_OWNER_INDEX_H
#define DYNAMO_STORE_OWNER_INDEX_H

#include "nodes/nodes.h"

/* Call this just before any utility statement runs.  It does not modify it. */
extern void owner_index_prepare(const Node *statement, const char *sql);

#endif
