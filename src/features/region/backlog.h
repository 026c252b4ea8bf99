/*
 * Bounds each table's part of the inbox, by slowing the API's writers to that
 * table in the regions that send its changes.  README.md explains how.
 */
#ifndef DYNAMO_REGION_BACKLOG_H
#define DYNAMO_REGION_BACKLOG_H

#include "core/table/table.h"
#include "core/task/task.h"

extern void region_backlog_init(void);

/*
 * Measures the inbox, and sends limits to the regions that are filling it.
 * The regions task calls this at each interval, outside a transaction.
 */
extern void region_backlog_send_limits(Work *work);

/* Obeys an arriving report and returns true, if the report is a limit. */
extern bool region_backlog_take_limit(const char *table_id, const char *sender,
									  const Jsonb *report);

/* Returns the key of the limit that a region may set on a global table. */
extern uint64 region_backlog_key(const char *table_id, const char *region);

/* Counts a write that is sent to that region, and waits for room for one. */
extern void region_backlog_charge(uint64 key, const Jsonb *body);
extern void region_backlog_await(const Table *table, uint64 key);

#endif
