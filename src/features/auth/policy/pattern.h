/* A string in a policy, with its wildcards and variables worked out. */
#ifndef DYNAMO_POLICY_PATTERN_H
#define DYNAMO_POLICY_PATTERN_H

#include "core/util/str.h"

typedef struct Pattern
{
	Str bytes;
	bool folded;
} Pattern;

typedef enum PatternOption
{
	PATTERN_WILDCARDS = 1 << 0, /* "*" and "?" */
	PATTERN_FOLDED = 1 << 1		/* ignores case */
} PatternOption;

/*
 * caller is the name that variables stand for, or NULL to refuse them.  No
 * character of that name is taken for a wildcard.
 */
extern Pattern *pattern_compile(Str text, const char *caller, int options);

extern bool pattern_matches(const Pattern *pattern, Str text);
extern bool pattern_matches_everything(const Pattern *pattern);

/* Raises the error for anything that is wrong with a policy document. */
#define policy_refuse(...) \
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), \
			errmsg("invalid policy: " __VA_ARGS__))

#endif
