/* Lets the pages of one SQL call share a snapshot. */
#ifndef DYNAMO_API_QUERY_PAGE_SERIES_H
#define DYNAMO_API_QUERY_PAGE_SERIES_H

#include "utils/snapshot.h"

#include "core/table/table.h"

/* Initialize a series to {0}. */
typedef struct PageSeries
{
	Snapshot snapshot;

	/* These are set only if the table's shards hold a snapshot too. */
	const Table *table;
	uint64 shard_snapshot;
	int64 placements;
} PageSeries;

/*
 * Takes the snapshot, unless an earlier page has.  The table must be locked,
 * or TRUNCATE could empty it behind the snapshot.
 */
extern void page_series_start(PageSeries *series, const Table *table,
							  bool scans_table);

/* Call these around each read, passing the first's result to the second. */
extern bool page_series_begin_reading(const PageSeries *series);
extern void page_series_end_reading(const PageSeries *series, bool began);

/* Releases the series' snapshots.  A rollback releases them too. */
extern void page_series_end(const PageSeries *series);

#endif
