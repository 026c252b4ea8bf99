/* DynamoDB's texts for the parameters that came before expressions. */
#ifndef DYNAMO_MESSAGES_LEGACY_H
#define DYNAMO_MESSAGES_LEGACY_H

#include "core/messages/common.h"

/* These are for comparisons, in Expected, KeyConditions and the filters. */
#define MSG_LEGACY_ARGUMENT_COUNT \
	BAD_PARAMETER "Invalid number of argument(s) for the %s ComparisonOperator"
#define MSG_LEGACY_MIXED_TYPES \
	BAD_PARAMETER \
	"AttributeValues inside AttributeValueList must be of same type"
#define MSG_LEGACY_OPERAND_TYPE \
	BAD_PARAMETER \
	"ComparisonOperator %s is not valid for %s AttributeValue type"
#define MSG_LEGACY_BOUNDS_REVERSED \
	"The BETWEEN condition was provided a range where the lower bound is " \
	"greater than the upper bound"
#define MSG_LEGACY_NOT_INDEXABLE \
	"Attempted conditional constraint is not an indexable operation"
#define MSG_LEGACY_NOTHING_TO_JOIN \
	"ConditionalOperator can only be used when Filter or Expected has two " \
	"or more elements"

/* These are for an entry of Expected whose members do not go together. */
#define MSG_EXPECTED_VALUE_AND_LIST \
	BAD_PARAMETER \
	"Value and AttributeValueList cannot be used together for Attribute: %s"
#define MSG_EXPECTED_EXISTS_AND_OPERATOR \
	BAD_PARAMETER \
	"Exists and ComparisonOperator cannot be used together for Attribute: %s"
#define MSG_EXPECTED_OPERATOR_NEEDS_VALUE \
	BAD_PARAMETER \
	"Value or AttributeValueList must be used with ComparisonOperator: %.*s " \
	"for Attribute: %s"
#define MSG_EXPECTED_LIST_NEEDS_OPERATOR \
	BAD_PARAMETER \
	"AttributeValueList can only be used with a ComparisonOperator for " \
	"Attribute: %s"
#define MSG_EXPECTED_VALUE_OF_ABSENT \
	BAD_PARAMETER "Value cannot be used when Exists is false for Attribute: %s"
#define MSG_EXPECTED_VALUE_MISSING \
	BAD_PARAMETER "Value must be provided when Exists is %s for Attribute: %s"

/* These are for AttributeUpdates and AttributesToGet. */
#define MSG_LEGACY_ACTION_NEEDS_VALUE \
	BAD_PARAMETER \
	"Only DELETE action is allowed when no attribute value is specified"
#define MSG_LEGACY_DELETE_TYPE \
	BAD_PARAMETER "DELETE action with value is not supported for the type %s"
#define MSG_LEGACY_ADD_TYPE \
	BAD_PARAMETER "ADD action is not supported for the type %s"
#define MSG_LEGACY_DUPLICATE_NAME \
	BAD_PARAMETER "Duplicate value in attribute name: %s"

#endif
