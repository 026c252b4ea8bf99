/*
 * The error texts of StreamSpecification and of the Streams API.
 *
 * Where DynamoDB refuses a request in words that are not on record, the words
 * here are ours.
 */
#ifndef DYNAMO_MESSAGES_STREAMS_H
#define DYNAMO_MESSAGES_STREAMS_H

#include "core/messages/common.h"

/* StreamSpecification */
#define MSG_VIEW_TYPE_REQUIRED \
	BAD_PARAMETER \
	"If stream is being enabled, then stream view type is required"
#define MSG_VIEW_TYPE_WHEN_DISABLING \
	BAD_PARAMETER \
	"If stream is being disabled, then no stream view type may be " \
	"specified"
#define MSG_STREAM_ALREADY_ENABLED \
	"Table already has an enabled stream: TableName: %s"
#define MSG_NO_STREAM_TO_DISABLE \
	"Table has no stream to disable: TableName: %s"
#define MSG_VIEW_TYPE_WITHOUT_STREAM \
	BAD_PARAMETER \
	"Table is being created with a stream disabled, UpdateViewType " \
	"should not be specified"

/* Streams and shards */
#define MSG_INVALID_STREAM_ARN "Invalid StreamArn: %s"
#define MSG_NO_SUCH_STREAM "Requested resource not found: Stream: %s not found"
#define MSG_NO_SUCH_SHARD "Requested resource not found: Shard does not exist"

/* GetShardIterator */
#define MSG_INVALID_SEQUENCE_NUMBER \
	"Invalid SequenceNumber for this stream: %s"
#define MSG_SEQUENCE_NUMBER_PAST_END \
	"Invalid SequenceNumber for this stream: it is past the last record"
#define MSG_FUTURE_TIMESTAMP "Timestamp must not be in the future"
#define MSG_POSITION_REQUIRED "%s must be specified for ShardIteratorType %.*s"
#define MSG_POSITION_UNWANTED \
	"%s must not be specified for ShardIteratorType %.*s"

/* GetRecords */
#define MSG_INVALID_ITERATOR "Invalid ShardIterator"
#define MSG_ITERATOR_EXPIRED \
	"Iterator expired. A shard iterator lasts 15 minutes"
#define MSG_RECORDS_TRIMMED \
	"The operation attempted to read past the oldest stream record in a shard"
#define MSG_TOO_MANY_RECORDS \
	"GetRecords was called with a value of more than %d for the limit " \
	"request parameter"

#endif
