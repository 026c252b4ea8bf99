/* The Condition element of a policy's statement. */
#ifndef DYNAMO_POLICY_CONDITIONS_H
#define DYNAMO_POLICY_CONDITIONS_H

#include "features/auth/policy/context.h"

/* Returns a JSON string, or an array of one or more, as a list of Str *. */
extern List *policy_strings(const Json *json, Str element);

/* options is PATTERN_VARIABLES, or else 0. */
extern List *conditions_parse(const Json *element, int options);

/*
 * Do all the conditions hold?  Where a request can be read in two ways, this
 * takes the reading that refuses it.
 */
extern bool conditions_hold(const List *conditions,
							const ConditionContext *context, bool in_deny);

#endif
