/*
 * The error texts of Kinesis destinations.
 *
 * Where DynamoDB refuses a request in words that are not on record, the words
 * here are ours.
 */
#ifndef DYNAMO_MESSAGES_KINESIS_H
#define DYNAMO_MESSAGES_KINESIS_H

#include "core/messages/common.h"

/* DynamoDB says "enable" here whatever the operation is. */
#define BAD_KINESIS_STATE \
	"Table is not in a valid state to enable Kinesis Streaming Destination: "

#define MSG_KINESIS_NOT_DISABLED \
	BAD_KINESIS_STATE \
	"the table has a destination that is not DISABLED yet. If it cannot " \
	"finish, see dynamo_discard_kinesis_backlog()."

/* This takes DISABLE or UPDATE. */
#define MSG_KINESIS_NOT_ACTIVE \
	BAD_KINESIS_STATE \
	"KinesisStreamingDestination must be ACTIVE to perform %s operation."

#define MSG_INVALID_KINESIS_ARN \
	BAD_PARAMETER "%s is not the ARN of a Kinesis data stream"
#define MSG_KINESIS_UPDATE_IS_EMPTY \
	BAD_PARAMETER \
	"UpdateKinesisStreamingConfiguration must have an " \
	"ApproximateCreationDateTimePrecision"

#endif
