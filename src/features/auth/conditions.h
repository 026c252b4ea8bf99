/* The Condition element of a policy's statement. */
#ifndef DYNAMO_AUTH_CONDITIONS_H
#define DYNAMO_AUTH_CONDITIONS_H

#include "nodes/pg_list.h"

#include "core/item/json.h"

typedef enum ContextKey
{
	CONTEXT_LEADING_KEYS,
	CONTEXT_ATTRIBUTES,
	CONTEXT_SELECT,
	CONTEXT_RETURN_VALUES,
	CONTEXT_ENCLOSING_OPERATION,
	CONTEXT_FULL_TABLE_SCAN,
	CONTEXT_KEY_COUNT
} ContextKey;

/* What a request has for each condition key. */
typedef struct ConditionContext
{
	List *named[CONTEXT_KEY_COUNT]; /* of Str *; NIL if the key is absent */

	/* It also reaches values that it does not name, as a Scan does keys. */
	bool unbounded[CONTEXT_KEY_COUNT];
} ConditionContext;

/* Neither copies the text. */
extern void context_add(ConditionContext *context, ContextKey key, Str value);
extern void context_add_cstring(ConditionContext *context, ContextKey key,
								const char *value);

/* Every item and every attribute, as in a stream or a backup. */
extern void context_reach_all(ConditionContext *context);

/* A string, or a list of one or more, as a list of Str *. */
extern List *policy_strings(const Json *json, Str element);

/* caller is as for pattern_compile(). */
extern List *conditions_parse(const Json *element, const char *caller);

/* Where a request can be read in two ways, this is the one that refuses it. */
extern bool conditions_hold(const List *conditions,
							const ConditionContext *context, bool in_deny);

#endif
