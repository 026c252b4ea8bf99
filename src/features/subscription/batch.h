/* A batch of records for one lane, in the form of Lambda's event. */
#ifndef DYNAMO_SUBSCRIPTION_BATCH_H
#define DYNAMO_SUBSCRIPTION_BATCH_H

#include "lib/stringinfo.h"

#include "features/subscription/lane.h"

#define BATCH_MAX_RECORDS 10000

typedef struct BatchEntry
{
	int64 position; /* not set for a dead letter */
	int bucket;
	TimestampTz committed_at;
	const char *sequence_number;

	/* Where the record's text lies in the event. */
	int start;
	int length;
} BatchEntry;

typedef struct Batch
{
	int limit;		  /* the most records that it may have */
	bool is_redrive;  /* its records are dead letters */
	bool only_counts; /* it keeps no record, and has no event */

	int count;
	int bytes;
	bool is_full;
	TimestampTz first_committed_at;
	BatchEntry *entries; /* in the order of their sequence numbers */
	StringInfoData event;

	/* The lane's position once the whole batch has been accepted. */
	int64 through;
} Batch;

/* Its records will be kept in the current memory context. */
extern Batch batch_new(int limit);

/* Returns false, and sets is_full, if the record does not fit. */
extern bool batch_add(Batch *batch, const Json *record, BatchEntry entry);

/* Returns {"Records": [...]}.  The batch must have a record. */
extern Str batch_event(const Batch *batch);
extern Json *batch_record(const Batch *batch, int index);

/* Returns the index of the record with that sequence number, or -1. */
extern int batch_find(const Batch *batch, Str sequence_number);

#endif
