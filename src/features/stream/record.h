/* One change to one item, as a stream holds it. */
#ifndef DYNAMO_STREAM_RECORD_H
#define DYNAMO_STREAM_RECORD_H

#include "core/item/compact.h"
#include "core/item/json.h"
#include "features/stream/stream.h"

/* The principal that records name as the deleter of an expired item. */
#define EXPIRY_PRINCIPAL "dynamodb.amazonaws.com"

typedef enum EventKind
{
	EVENT_INSERT = 'i',
	EVENT_MODIFY = 'm',
	EVENT_REMOVE = 'r'
} EventKind;

/* A record as it is read. */
typedef struct Record
{
	int64 stream_id;
	int64 ordinal;
	TransactionId xid;
	TimestampTz committed_at;
	EventKind event;
	bool expired; /* deleted by the TTL sweep */

	/*
	 * These are in the stored format.  An image is NULL unless both the event
	 * and the view type have it.
	 */
	const Jsonb *keys;
	const Jsonb *old_image;
	const Jsonb *new_image;
} Record;

/*
 * A record on its way to the log.  Its images stay compressed as their table
 * had them, and the old one may be a delta.  Those in the header are not used.
 */
typedef struct CompactRecord
{
	Record header;
	const CompactItem *old_image;
	const CompactItem *new_image;
} CompactRecord;

extern const char *event_name(EventKind event);

/* Returns an item's key attributes, or NULL if it lacks one. */
extern const Jsonb *record_keys_of(const Stream *stream, const Jsonb *item);

/* Makes an eventID from text that is unique to the record. */
extern Json *record_event_id(const char *identity);

/*
 * Returns an expired item's userIdentity as Lambda and Kinesis have it, which
 * capitalize its members differently from GetRecords.
 */
extern Json *record_expiry_identity(void);

/* Returns the size by DynamoDB's rule for items. */
extern int64 record_size(const Record *record);

/* Returns the record as GetRecords gives it.  number is its SequenceNumber. */
extern Json *record_to_json(const Record *record, ViewType view,
							const char *number);

#endif
