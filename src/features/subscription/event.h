/* A batch of records, and a subscriber's reply, as they are in Lambda. */
#ifndef DYNAMO_SUBSCRIPTION_EVENT_H
#define DYNAMO_SUBSCRIPTION_EVENT_H

#include "features/stream/reader.h"

/* Reads the next page.  NULL if none of its records is visible. */
extern Json *event_read(StreamReader *reader, int limit);

#define EVENT_FAILURE_MESSAGE "the subscriber reported batchItemFailures"

/* Raises an error if the reply reports any failed record. */
extern void event_check_reply(const char *reply);

/*
 * For the batch that has the ordinals past after, up to last: the ordinal
 * before the first record that failed, or last.  An error means that all did.
 */
extern int64 event_last_accepted(const char *reply, int64 stream_id,
								 int64 after, int64 last);

#endif
