/* IAM's condition operators, each of which compares one value with another. */
#ifndef DYNAMO_POLICY_OPERATORS_H
#define DYNAMO_POLICY_OPERATORS_H

#include "features/auth/policy/context.h"

typedef enum OperatorFamily
{
	FAMILY_STRING,
	FAMILY_ARN,
	FAMILY_BOOL,
	FAMILY_NULL,
	FAMILY_DATE,
	FAMILY_NUMERIC,
	FAMILY_ADDRESS
} OperatorFamily;

typedef struct ConditionOperator
{
	const char *name;
	OperatorFamily family;
	int options; /* of its patterns, or else the orders that it accepts */
	bool negated;
} ConditionOperator;

/* The array ends with a NULL name. */
extern const ConditionOperator condition_operators[];

/* Refuses a key that the operator cannot compare. */
extern void operator_check_key(const ConditionOperator *comparison,
							   KeyType type, Str name);

/* Are its operands Patterns, which may have variables? */
static inline bool
operator_takes_patterns(const ConditionOperator *comparison)
{
	return comparison->family == FAMILY_STRING ||
		   comparison->family == FAMILY_ARN;
}

/* Parses a value from a policy.  options is PATTERN_VARIABLES, or else 0. */
extern void *operand_parse(const ConditionOperator *comparison, KeyType type,
						   Str text, int options);

/* Compares a request's value with an operand, ignoring any negation. */
extern bool operand_matches(const ConditionOperator *comparison,
							const void *operand, Str value);

#endif
