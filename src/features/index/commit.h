/*
 * Tells the index task and readers what a transaction changed, as it commits.
 */
#ifndef DYNAMO_INDEX_COMMIT_H
#define DYNAMO_INDEX_COMMIT_H

#include "core/table/index_entry.h"

extern void commit_init(void);

/* The transaction has queued a change in this lane of the queue. */
extern void commit_note_change(int64 index_id, int lane);

/* It has done this to an entry, so readers of the entry's keys should wait. */
extern void commit_note_entry(int64 index_id, EntryChange change);

#endif
