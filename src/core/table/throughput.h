/*
 * The throughput of a table or of a global index, in its definition.
 *
 * It always has WarmThroughput, and as the billing mode allows, either
 * ProvisionedThroughput or perhaps OnDemandThroughput.
 */
#ifndef DYNAMO_TABLE_THROUGHPUT_H
#define DYNAMO_TABLE_THROUGHPUT_H

#include "core/item/json.h"

/* The most that one partition serves in a second. */
#define PARTITION_READ_UNITS 3000
#define PARTITION_WRITE_UNITS 1000

/* Does the request, or part of one, give any kind of throughput? */
extern bool throughput_is_given(const Json *request);

/* For a new table or index, whose members are still as the request's. */
extern void throughput_start(Json *table_or_index, bool on_demand);

/* Follows the billing mode, and then the request, which may be NULL. */
extern void throughput_change(Json *table_or_index, const Json *request,
							  bool on_demand);

/* The units a second that are provisioned, or the maximum.  0 is no limit. */
extern int64 throughput_limit(const Json *table_or_index, bool of_writes);

extern void throughput_describe(Json *description, const Json *table_or_index);

#endif
