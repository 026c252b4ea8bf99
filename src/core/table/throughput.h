/*
 * The throughput of a table or of a global index, in its definition.
 *
 * The definition always has WarmThroughput.  Depending on the billing mode, it
 * also has ProvisionedThroughput, or may have OnDemandThroughput.
 */
#ifndef DYNAMO_TABLE_THROUGHPUT_H
#define DYNAMO_TABLE_THROUGHPUT_H

#include "core/item/json.h"

/* The most that one partition serves in a second. */
#define PARTITION_READ_UNITS 3000
#define PARTITION_WRITE_UNITS 1000

/* Does the request, or part of one, give any kind of throughput? */
extern bool throughput_is_given(const Json *request);

/* Sets up a new table or index, whose members are still as in the request. */
extern void throughput_start(Json *table_or_index, bool on_demand);

/* Applies the billing mode, and then the request, which may be NULL. */
extern void throughput_change(Json *table_or_index, const Json *request,
							  bool on_demand);

/* Returns true if it is on demand, and no warmer than a new table. */
extern bool throughput_is_default(const Json *table_or_index);

/* Returns the provisioned or maximum units per second, or 0 for no limit. */
extern int64 throughput_limit(const Json *table_or_index, bool of_writes);

extern void throughput_describe(Json *description, const Json *table_or_index);

#endif
