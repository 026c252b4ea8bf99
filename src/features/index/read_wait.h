/*
 * Lets a read of a global index see the writes that were committed before it.
 */
#ifndef DYNAMO_INDEX_READ_WAIT_H
#define DYNAMO_INDEX_READ_WAIT_H

#include "core/expr/expressions.h"
#include "core/table/index_definition.h"

/* Index keys that hash alike share a bucket, and so a mark. */
typedef uint16 KeyBucket;

extern void read_wait_init(void);

extern KeyBucket read_wait_bucket(int64 index_id, Str partition);
extern void read_wait_mark(KeyBucket bucket, int64 now);

/*
 * A distributed table's changes reach the queue only after their commit.  So
 * the API notes its own writes to one here.  Either item may be NULL.
 */
extern void read_wait_note_distributed(const Table *table, const Jsonb *old,
									   const Jsonb *new);

/* Waits for up to dynamo.index_read_wait: see index_await_writes(). */
extern void read_wait(const Table *table, const SecondaryIndex *index,
					  const List *ranges);

#endif
