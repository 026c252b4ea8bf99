/* A string in a policy, with its wildcards and variables. */
#ifndef DYNAMO_POLICY_PATTERN_H
#define DYNAMO_POLICY_PATTERN_H

#include "features/auth/policy/context.h"

typedef struct Pattern
{
	Str bytes;
	List *variables; /* to be inserted into the bytes, for each request */
	bool folded;
} Pattern;

typedef enum PatternOption
{
	PATTERN_WILDCARDS = 1 << 0, /* "*" and "?" */
	PATTERN_FOLDED = 1 << 1,	/* ignores case */
	PATTERN_VARIABLES = 1 << 2	/* without this, a variable is refused */
} PatternOption;

extern Pattern *pattern_compile(Str text, int options);

/*
 * Replaces *patterns with a list that has the request's values in place of
 * variables.  No character of a value is taken for a wildcard.
 *
 * As in IAM, a pattern whose variable has no value matches nothing, so it is
 * left out.  Returns false if that happens when all are required, or if a
 * value is in doubt.  The caller must then assume the worst.
 */
extern bool patterns_resolve(const List **patterns,
							 const ConditionContext *context,
							 bool all_required);

/* These take only patterns that have no variables. */
extern bool pattern_matches(const Pattern *pattern, Str text);
extern bool pattern_matches_everything(const Pattern *pattern);

/* Raises the error for anything that is wrong with a policy document. */
#define policy_refuse(...) \
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), \
			errmsg("invalid policy: " __VA_ARGS__))

#endif
