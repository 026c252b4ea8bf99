/*
 * Scans a remote table in parallel segments, with consistent reads, under a
 * limit on read capacity.
 */
#ifndef DYNAMO_TRANSFER_REMOTE_SCAN_H
#define DYNAMO_TRANSFER_REMOTE_SCAN_H

#include "core/item/json.h"
#include "features/remote/remote.h"

typedef struct RemoteScan
{
	const Remote *remote;
	const Json *options; /* source_table, segments and max_read_units */
	Json *state;		 /* starts as an empty object, and may be saved */

	/*
	 * This is called for each item, in memory that lasts for the item's page.
	 */
	void (*visit)(const Json *typed, void *context);
	void *context;
} RemoteScan;

/*
 * Checks the scan's options, and requires table_name and server.  source_table
 * defaults to table_name.
 */
extern void remote_scan_check_options(Json *options);

extern bool remote_scan_is_done(const RemoteScan *scan);

/* Returns the milliseconds until the capacity limit allows the next round. */
extern long remote_scan_pause(const RemoteScan *scan);

/*
 * Reads a page of each segment that is not throttled.  No request outlasts the
 * call.
 */
extern void remote_scan_round(const RemoteScan *scan);

/* Have even the smallest pages been throttled max_attempts times in a row? */
extern bool remote_scan_is_starved(const RemoteScan *scan);

/* These return the totals so far. */
extern int64 remote_scan_items(const RemoteScan *scan);
extern int64 remote_scan_throttles(const RemoteScan *scan);

#endif
