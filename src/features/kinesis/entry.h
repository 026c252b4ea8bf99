/* A stream record in the form that DynamoDB gives it in Kinesis. */
#ifndef DYNAMO_KINESIS_ENTRY_H
#define DYNAMO_KINESIS_ENTRY_H

#include "features/kinesis/destination.h"
#include "features/stream/record.h"

/* Every Kinesis stream takes an entry of this size.  Some take larger ones. */
#define ENTRY_SAFE_BYTES (1024 * 1024)

typedef struct KinesisEntry
{
	int64 ordinal;
	Str partition_key; /* the same for all the records of one item */
	Str data;
} KinesisEntry;

static inline int
entry_size(const KinesisEntry *entry)
{
	return entry->partition_key.len + entry->data.len;
}

/*
 * With must_fit, images are left out until the entry has at most
 * ENTRY_SAFE_BYTES, and its data says which.
 */
extern KinesisEntry *entry_make(const Destination *destination,
								const Record *record, bool must_fit);

#endif
