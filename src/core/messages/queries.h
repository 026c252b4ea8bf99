/* DynamoDB's error texts for Query and Scan. */
#ifndef DYNAMO_MESSAGES_QUERIES_H
#define DYNAMO_MESSAGES_QUERIES_H

#include "core/messages/common.h"

/* A key condition that no key could satisfy. */
#define BAD_KEY_CONDITION "Invalid KeyConditionExpression: "
#define BAD_KEY_TEST "Invalid condition in KeyConditionExpression: "

#define MSG_KEY_CONDITION_MISSING \
	"Either the KeyConditions or KeyConditionExpression parameter must be " \
	"specified in the request."
#define MSG_KEY_CONDITION_OPERATOR \
	"Invalid operator used in KeyConditionExpression: %s"
#define MSG_KEY_CONDITION_REPEATS \
	BAD_KEY_CONDITION \
	"KeyConditionExpressions must only contain one condition per key"
#define MSG_KEY_CONDITION_NESTED_PATH \
	BAD_KEY_CONDITION \
	"KeyConditionExpressions cannot have conditions on nested attributes"
#define MSG_KEY_CONDITION_NESTED_CALL \
	BAD_KEY_CONDITION \
	"KeyConditionExpressions cannot contain nested operations"
#define MSG_KEY_TEST_NO_ATTRIBUTE BAD_KEY_TEST "No key attribute specified"
#define MSG_KEY_TEST_TWO_ATTRIBUTES \
	BAD_KEY_TEST "Multiple attribute names used in one condition"
#define MSG_KEY_TEST_ATTRIBUTE_NOT_FIRST \
	BAD_KEY_TEST "%s operator must have the key attribute as its first operand"

/* A key condition that does not fit the key of its table or index. */
#define MSG_KEY_CONDITION_TOO_MANY \
	"The number of query conditions (%d) exceeds the number of key " \
	"attributes defined in the schema (%d)"
#define MSG_KEY_CONDITION_MISSES \
	"Query condition missed key schema element: %.*s"
#define MSG_KEY_CONDITION_GAP \
	"RANGE key attributes %s must have equality conditions specified in the " \
	"query because a condition is present on key attribute %.*s"
#define MSG_KEY_CONDITION_UNSUPPORTED "Query key condition not supported"
#define MSG_KEY_CONDITION_TYPE \
	BAD_PARAMETER "Condition parameter type does not match schema type"

/* A Query's filter. */
#define FILTER_ON_KEY \
	" can only contain non-primary key attributes: Primary key attribute: %.*s"

#define MSG_FILTER_EXPRESSION_ON_KEY "Filter Expression" FILTER_ON_KEY
#define MSG_QUERY_FILTER_ON_KEY "QueryFilter" FILTER_ON_KEY

/* Select. */
#define MSG_SELECT_NEEDS_PROJECTION \
	ONE_ERROR \
	"Must specify the AttributesToGet or ProjectionExpression when choosing " \
	"to get SPECIFIC_ATTRIBUTES"
#define MSG_SELECT_WITH_PROJECTION \
	ONE_ERROR "Cannot specify the %s when choosing to get %.*s"
#define MSG_SELECT_COUNT_WITH_PROJECTION \
	ONE_ERROR "Cannot specify the %s when choosing to get only the Count"
#define MSG_SELECT_NEEDS_INDEX \
	ONE_ERROR \
	"ALL_PROJECTED_ATTRIBUTES can be used only when Querying using an " \
	"IndexName"

/* Reads of an index. */
#define MSG_READ_INDEX_UNKNOWN \
	"The table does not have the specified index: %.*s"
#define MSG_READ_INDEX_CONSISTENT \
	"Consistent reads are not supported on global secondary indexes"
#define MSG_READ_INDEX_BACKFILLING \
	"Cannot read from backfilling global secondary index: %s"
#define MSG_READ_INDEX_NOT_ALL \
	BAD_PARAMETER \
	"Select type ALL_ATTRIBUTES is not supported for global secondary index " \
	"%s because its projection type is not ALL"
#define MSG_READ_INDEX_LACKS_PROJECTED \
	BAD_PARAMETER "Global secondary index %s does not project [%s]"
#define MSG_READ_INDEX_LACKS_FILTERED \
	BAD_PARAMETER \
	"Secondary index %s does not project one or more filter attributes: [%s]"

/* ExclusiveStartKey. */
#define MSG_START_KEY_INVALID "The provided starting key is invalid"
#define MSG_START_KEY_OUTSIDE_PARTITION \
	"The provided starting key is outside query boundaries based on " \
	"provided conditions"
#define MSG_START_KEY_OUTSIDE_RANGE \
	"The provided starting key does not match the range key predicate"
#define MSG_START_KEY_OUTSIDE_SEGMENT \
	MSG_START_KEY_INVALID \
	": Invalid ExclusiveStartKey. Please use ExclusiveStartKey with correct " \
	"Segment. TotalSegments: %d Segment: %d"

/* The segments of a Scan. */
#define MSG_SEGMENT_WITHOUT_TOTAL \
	"The TotalSegments parameter is required but was not present in the " \
	"request when Segment parameter is present"
#define MSG_TOTAL_WITHOUT_SEGMENT \
	"The Segment parameter is required but was not present in the request " \
	"when parameter TotalSegments is present"
#define MSG_SEGMENT_PAST_TOTAL \
	"The Segment parameter is zero-based and must be less than parameter " \
	"TotalSegments"

#endif
