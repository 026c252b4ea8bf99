/* Finds one segment's rows in the partitions' btrees, in key order. */
#ifndef DYNAMO_STORE_SEGMENT_SCAN_H
#define DYNAMO_STORE_SEGMENT_SCAN_H

#include "core/store/range.h"

typedef struct SegmentScan SegmentScan;

/*
 * Starts a scan of the range, which must have a snapshot.  This checks no
 * privilege or policy.  Returns NULL if the source's owner has altered its
 * relations, so that only SQL can read them.
 */
extern SegmentScan *segment_scan_begin(const Table *table,
									   const RowSource *source,
									   const RowRange *range);

/* Returns a copy of the next item that the snapshot sees, or NULL. */
extern Jsonb *segment_scan_next_item(SegmentScan *scan);

/*
 * Gives a copy of the next distinct partition key, or returns false.  The
 * snapshot may see no row with that key.
 */
extern bool segment_scan_next_key(SegmentScan *scan, Datum *pk);

extern void segment_scan_end(SegmentScan *scan);

#endif
