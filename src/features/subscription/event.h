/* A batch of records, and a subscriber's reply, in AWS Lambda's formats. */
#ifndef DYNAMO_SUBSCRIPTION_EVENT_H
#define DYNAMO_SUBSCRIPTION_EVENT_H

#include "features/stream/reader.h"

/* Returns the next page as an event, or NULL if it has no visible record. */
extern Json *event_read(StreamReader *reader, int limit);

#define EVENT_FAILURE_MESSAGE "the subscriber reported batchItemFailures"

/* Raises an error if the reply reports any failed record. */
extern void event_check_reply(const char *reply);

/*
 * The batch holds the ordinals from after + 1 to last.  Returns the ordinal
 * before the first record that failed, or last if none did.  An error means
 * that the whole batch failed.
 */
extern int64 event_last_accepted(const char *reply, int64 stream_id,
								 int64 after, int64 last);

#endif
