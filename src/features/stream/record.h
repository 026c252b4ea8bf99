/* One change to one item, as a stream holds it. */
#ifndef DYNAMO_STREAM_RECORD_H
#define DYNAMO_STREAM_RECORD_H

#include "core/item/json.h"
#include "features/stream/stream.h"

/* Who deleted an item that expired. */
#define EXPIRY_PRINCIPAL "dynamodb.amazonaws.com"

typedef enum EventKind
{
	EVENT_INSERT = 'i',
	EVENT_MODIFY = 'm',
	EVENT_REMOVE = 'r'
} EventKind;

typedef struct Record
{
	int64 stream_id;
	int64 ordinal;
	TransactionId xid;
	TimestampTz committed_at;
	EventKind event;
	bool expired; /* deleted by the TTL sweep */

	/* Stored items.  An image is NULL unless the event and view have it. */
	const Jsonb *keys;
	const Jsonb *old_image;
	const Jsonb *new_image;
} Record;

extern const char *event_name(EventKind event);

/* By DynamoDB's rule for items. */
extern int64 record_size(const Record *record);

/* As GetRecords gives it.  number is the record's SequenceNumber. */
extern Json *record_to_json(const Record *record, ViewType view,
							const char *number);

#endif
