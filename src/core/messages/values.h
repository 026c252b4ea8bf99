/*
 * DynamoDB's texts for bad attribute values.  Those that end in _OLDER belong
 * to its older validation layer: see core/request/validation.h.
 */
#ifndef DYNAMO_MESSAGES_VALUES_H
#define DYNAMO_MESSAGES_VALUES_H

#include "core/messages/common.h"

/* Types. */
#define MSG_NO_TYPE \
	"Supplied AttributeValue is empty, must contain exactly one of the " \
	"supported datatypes"
#define MSG_SEVERAL_TYPES \
	"Supplied AttributeValue has more than one datatypes set, must contain " \
	"exactly one of the supported datatypes"
#define MSG_FALSE_NULL \
	BAD_PARAMETER "Null attribute value types must have the value of true"

/* Numbers. */
#define MSG_NOT_A_NUMBER \
	"The parameter cannot be converted to a numeric value: %s"
#define MSG_EMPTY_NUMBER_OLDER \
	"The parameter cannot be converted to a numeric value"
#define MSG_NUMBER_OVERFLOW \
	"Number overflow. Attempting to store a number with magnitude larger " \
	"than supported range"
#define MSG_NUMBER_UNDERFLOW \
	"Number underflow. Attempting to store a number with magnitude smaller " \
	"than supported range"
#define MSG_TOO_MANY_DIGITS \
	"Attempting to store more than 38 significant digits in a Number"

/* Binaries. */
#define MSG_BASE64_LENGTH \
	"Base64 encoded length is expected a multiple of 4 bytes but found: %d"
#define MSG_BASE64_CHARACTER "Invalid Base64 character"

/* Sets. */
#define MSG_EMPTY_SET BAD_PARAMETER "An %s set  may not be empty"
#define MSG_EMPTY_BINARY_SET BAD_PARAMETER "Binary sets should not be empty"
#define MSG_REPEATED_STRING \
	BAD_PARAMETER "Input collection [%s] contains duplicates."
#define MSG_REPEATED_BINARY \
	BAD_PARAMETER "Input collection [%s]of type BS contains duplicates."
#define MSG_REPEATED_NUMBER \
	BAD_PARAMETER "Input collection contains duplicates."
#define MSG_REPEATED_NUMBER_OLDER "Input collection contains duplicates"

/* Names, depth and size. */
#define MSG_EMPTY_NAME_OLDER "Empty attribute name"
#define MSG_EMPTY_NAME BAD_PARAMETER MSG_EMPTY_NAME_OLDER
#define MSG_NAME_TOO_LONG \
	BAD_PARAMETER "Attribute name is too large, must be less than 65536 bytes"
#define MSG_TOO_DEEP "Nesting Levels have exceeded supported limits"
#define MSG_VALUE_TOO_DEEP \
	MSG_TOO_DEEP \
	": Attributes in the item have nested levels beyond supported limit"
#define MSG_ITEM_TOO_LARGE "Item size has exceeded the maximum allowed size"

#endif
