/* Parts of shapes that several operations share. */
#ifndef DYNAMO_REQUEST_FIELDS_H
#define DYNAMO_REQUEST_FIELDS_H

#include "core/request/shape.h"

#define TABLE_NAME_FIELD \
	{ \
		"TableName", FIELD_TABLE, .required = true \
	}
#define KEY_FIELD \
	{ \
		"Key", FIELD_ITEM, .required = true \
	}
#define ITEM_FIELD \
	{ \
		"Item", FIELD_ITEM, .required = true \
	}
#define CONSISTENT_READ_FIELD \
	{ \
		"ConsistentRead", FIELD_BOOL \
	}
#define CONSUMED_CAPACITY_FIELD \
	{ \
		"ReturnConsumedCapacity", FIELD_ENUM, \
			.choices = CHOICES("INDEXES", "TOTAL", "NONE") \
	}
#define COLLECTION_METRICS_FIELD \
	{ \
		"ReturnItemCollectionMetrics", FIELD_ENUM, \
			.choices = CHOICES("SIZE", "NONE") \
	}
#define EXPRESSION_NAMES_FIELD \
	{ \
		"ExpressionAttributeNames", FIELD_MAP, \
			.element = ELEMENT(FIELD_STRING) \
	}
#define EXPRESSION_VALUES_FIELD \
	{ \
		"ExpressionAttributeValues", FIELD_ITEM \
	}
#define OLD_ON_FAILURE_FIELD \
	{ \
		"ReturnValuesOnConditionCheckFailure", FIELD_ENUM, \
			.choices = CHOICES("ALL_OLD", "NONE") \
	}
#define CONDITIONAL_OPERATOR_FIELD \
	{ \
		"ConditionalOperator", FIELD_ENUM, \
			.choices = CHOICES("AND", "OR"), \
			.older_choices = CHOICES("OR", "AND") \
	}

/* A request that has only a TableName. */
extern const Field table_name_shape[];

/* ConditionExpression, its placeholders, and what a failure returns. */
extern const Field condition_fields[];

/* Expected and its ConditionalOperator. */
extern const Field legacy_condition_fields[];

/* ProjectionExpression and its placeholders, and AttributesToGet. */
extern const Field projection_fields[];

/* An element of KeyConditions, QueryFilter or ScanFilter. */
extern const Field legacy_comparison;

#endif
