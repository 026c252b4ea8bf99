/*
 * Lanes divide an index's queue, so that several workers can apply it at once.
 *
 * All of an item's changes are in one lane, and only one batch at a time holds
 * a lane: see README.md.  Lanes are stored in the queue, so their numbers and
 * lane_of_key() must never change.
 */
#ifndef DYNAMO_INDEX_LANE_H
#define DYNAMO_INDEX_LANE_H

#include "core/table/keys.h"

/* A lane below this has the items of one Scan segment of so many. */
#define KEY_LANES 8

/* This lane's changes may concern any item, so its batch holds all lanes. */
#define LANE_WHOLE KEY_LANES
#define CHANGE_LANES (LANE_WHOLE + 1)

/* The backfill of each lane's items is in a lane of its own. */
#define LANE_BACKFILL(lane) (CHANGE_LANES + (lane))

extern int lane_of_key(const Table *table, const Key *key);

/*
 * Call this before writing a lane's rows of the index, or removing its queued
 * changes.  Returns false if another batch has the lane.  Waits only for a
 * holder of queue_lock().
 */
extern bool lane_try_lock(const Table *table, int64 index_id, int lane);

/* Waits for the end of the batch that is writing a distributed index now. */
extern void lane_await_whole(int64 index_id);

#endif
