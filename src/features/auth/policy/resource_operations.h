/* What the operations on resource policies need from the streams. */
#ifndef DYNAMO_POLICY_RESOURCE_OPERATIONS_H
#define DYNAMO_POLICY_RESOURCE_OPERATIONS_H

#include "core/table/table.h"

/*
 * Does the table have a stream of that label, enabled or not?  The streams set
 * this, since they are a layer above.
 */
extern bool (*resource_stream_exists)(const Table *table, const char *label);

#endif
