/* DynamoDB's texts for a request's members that break their constraints. */
#ifndef DYNAMO_MESSAGES_REQUESTS_H
#define DYNAMO_MESSAGES_REQUESTS_H

#include "core/messages/common.h"

#define MSG_VIOLATIONS "%d validation error%s detected: %s"
#define MSG_VIOLATION "Value %sat '%s' failed to satisfy constraint: %s"
#define MSG_UNNAMED_VIOLATION "Failed to satisfy constraint: %s"

/* The constraints.  The first argument of a bound is "length" or "value". */
#define MSG_MUST_BE_PRESENT "Member must not be null"
#define MSG_MUST_BE_AT_LEAST \
	"Member must have %s greater than or equal to " INT64_FORMAT
#define MSG_MUST_BE_AT_MOST \
	"Member must have %s less than or equal to " INT64_FORMAT
#define MSG_MUST_BE_AMONG "Member must satisfy enum value set: [%s]"
#define MSG_MUST_BE_NAME \
	"Member must satisfy regular expression pattern: [a-zA-Z0-9_.-]+"
#define MSG_KEYS_MUST_BE_NAMES \
	"Map keys must satisfy constraint: [Member must have length less than " \
	"or equal to 255, Member must have length greater than or equal to " \
	"3, " MSG_MUST_BE_NAME "]"

#define MSG_QUOTED_INTEGER "STRING_VALUE cannot be converted to Integer"
#define MSG_BAD_TABLE_ARN BAD_PARAMETER "Invalid table ARN: %s"

#endif
