/* Parts of shapes that several operations share. */
#include "postgres.h"

#include "core/request/fields.h"

static const char *const comparison_operators[] = {
	"IN", "NULL", "BETWEEN",	 "LT", "NOT_CONTAINS", "EQ", "GT", "NOT_NULL",
	"NE", "LE",	  "BEGINS_WITH", "GE", "CONTAINS",	   NULL,
};

const Field table_name_shape[] = {TABLE_NAME_FIELD, {0}};

const Field condition_fields[] = {
	{"ConditionExpression", FIELD_STRING},
	EXPRESSION_NAMES_FIELD,
	EXPRESSION_VALUES_FIELD,
	OLD_ON_FAILURE_FIELD,
	{0},
};

static const Field expectation[] = {
	{"Value", FIELD_VALUE},
	{"Exists", FIELD_BOOL},
	{"ComparisonOperator", FIELD_ENUM, .choices = comparison_operators},
	{"AttributeValueList", FIELD_LIST, .element = ELEMENT(FIELD_VALUE)},
	{0},
};

const Field legacy_condition_fields[] = {
	{"Expected", FIELD_MAP,
	 .element = ELEMENT(FIELD_STRUCT, .members = expectation)},
	CONDITIONAL_OPERATOR_FIELD,
	{0},
};

const Field projection_fields[] = {
	{"ProjectionExpression", FIELD_STRING},
	EXPRESSION_NAMES_FIELD,
	{"AttributesToGet", FIELD_LIST, .min = 1,
	 .element = ELEMENT(FIELD_STRING)},
	{0},
};

static const Field comparison[] = {
	{"ComparisonOperator", FIELD_ENUM, .required = true,
	 .choices = comparison_operators},
	{"AttributeValueList", FIELD_LIST, .element = ELEMENT(FIELD_VALUE)},
	{0},
};

const Field legacy_comparison = {NULL, FIELD_STRUCT, .members = comparison};
