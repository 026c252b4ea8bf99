/* The parameters that came before expressions, compiled to the same tree. */
#ifndef DYNAMO_EXPR_LEGACY_H
#define DYNAMO_EXPR_LEGACY_H

#include "core/expr/tree.h"

/*
 * Each takes the parameter, which may be NULL, and gives NULL if it is absent
 * or empty.  joiner is the ConditionalOperator, if there is one.
 */
extern const Condition *legacy_expected(const Json *expected,
										const Json *joiner);
extern const Condition *legacy_comparisons(const Json *comparisons,
										   const Json *joiner);
extern const Condition *legacy_key_conditions(const Json *comparisons);
extern const Update *legacy_attribute_updates(const Json *updates);
extern const Projection *legacy_attributes_to_get(const Json *names);

#endif
