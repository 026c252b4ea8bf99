/* DynamoDB's texts for keys, writes of items, batches and transactions. */
#ifndef DYNAMO_MESSAGES_ITEMS_H
#define DYNAMO_MESSAGES_ITEMS_H

#include "core/messages/common.h"

/* A table's key.  An empty value is called "string" or "binary". */
#define MSG_KEY_MISMATCH "The provided key element does not match the schema"
#define MSG_KEY_MISSING BAD_PARAMETER "Missing the key %.*s in the item"
#define MSG_KEY_WRONG_TYPE \
	BAD_PARAMETER "Type mismatch for key %.*s expected: %s actual: %s"
#define EMPTY_KEY_VALUE \
	"The AttributeValue for a key attribute cannot contain an empty %s value."
#define MSG_KEY_EMPTY BAD_PARAMETER_VALUE EMPTY_KEY_VALUE " Key: %.*s"
#define MSG_PARTITION_KEY_TOO_LONG \
	BAD_PARAMETER \
	"Size of hashkey has exceeded the maximum size limit of%d bytes"
#define MSG_SORT_KEY_TOO_LONG \
	BAD_PARAMETER "Aggregated size of all range keys has exceeded the size " \
				  "limit of %d bytes"
#define MSG_KEY_UPDATED \
	BAD_PARAMETER \
	"Cannot update attribute %.*s. This attribute is part of the key"

/* An index's key. */
#define MSG_INDEX_KEY_WRONG_TYPE \
	BAD_PARAMETER \
	"Type mismatch for Index Key %.*s Expected: %s Actual: %s IndexName: %s"
#define MSG_INDEX_KEY_EMPTY \
	BAD_PARAMETER_VALUE "A value specified for a secondary index key is not " \
						"supported. " EMPTY_KEY_VALUE \
						" IndexName: %s, IndexKey: %.*s"
#define MSG_INDEX_KEY_SET_EMPTY \
	BAD_PARAMETER_VALUE \
	"The update expression attempted to update a secondary index key to a " \
	"value that is not supported. " EMPTY_KEY_VALUE
#define MSG_INDEX_KEY_TOO_LONG \
	BAD_PARAMETER "Size limit exceeded for Index Key %.*s Actual Size: %d " \
				  "Max Size: %d bytes IndexName: %s"

/* Single writes. */
#define MSG_BAD_RETURN_VALUES "ReturnValues can only be ALL_OLD or NONE"
#define MSG_CONDITION_FAILED "The conditional request failed"
#define MSG_ITEM_IN_USE "Transaction is ongoing for the item"
#define MSG_COLLECTION_FULL "Item collection size limit exceeded"

/* Batches.  The first two take the operation's name. */
#define MSG_BATCH_EMPTY "The requestItems parameter is required for %s"
#define MSG_BATCH_TOO_LONG "Too many items requested for the %s call"
#define MSG_BATCH_BAD_COUNT \
	ONE_ERROR \
	"Value '{%s=[%s]}' at 'requestItems' failed to satisfy constraint: Map " \
	"value must satisfy constraint: [Member must have length less than or " \
	"equal to %d, Member must have length greater than or equal to 1]"
#define MSG_BATCH_BAD_WRITE \
	"Supplied WriteRequest must contain exactly one of PutRequest and " \
	"DeleteRequest"
#define MSG_DUPLICATE_KEYS "Provided list of item keys contains duplicates"

/* Transactions. */
#define MSG_NO_ACTION \
	ONE_ERROR "Value '' at 'transactItems' failed to satisfy constraint: " \
			  "TransactWriteRequest should contain Delete or Put or Update " \
			  "or ConditionCheck"
#define MSG_SEVERAL_ACTIONS \
	"TransactItems can only contain one of Check, Put, Update or Delete"
#define MSG_TRANSACTION_TOO_LARGE \
	"Transaction request cannot be larger than 4 MB"
#define MSG_DUPLICATE_ITEMS \
	"Transaction request cannot include multiple operations on one item"
#define MSG_TOKEN_IN_USE \
	"The transaction with the given request token is already in progress."
#define MSG_TOKEN_MISMATCH \
	"The request uses the same client token as a previous, but " \
	"non-identical request."
#define MSG_CANCELED \
	"Transaction cancelled, please refer cancellation reasons for specific " \
	"reasons [%s]"
#define MSG_COLLECTION_REASON "Collection size exceeded"

#endif
