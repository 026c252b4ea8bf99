/* The Condition element of a policy's statement. */
#ifndef DYNAMO_POLICY_CONDITIONS_H
#define DYNAMO_POLICY_CONDITIONS_H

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

	/*
	 * The request also reaches values that it does not name, as a Scan reaches
	 * keys.
	 */
	bool unbounded[CONTEXT_KEY_COUNT];
} ConditionContext;

/* Neither function copies the text. */
extern void context_add(ConditionContext *context, ContextKey key, Str value);
extern void context_add_cstring(ConditionContext *context, ContextKey key,
								const char *value);

/*
 * Marks the request as reaching every item and every attribute, as a stream or
 * a backup does.
 */
extern void context_reach_all(ConditionContext *context);

/* Returns a JSON string, or an array of one or more, as a list of Str *. */
extern List *policy_strings(const Json *json, Str element);

/* caller is as for pattern_compile(). */
extern List *conditions_parse(const Json *element, const char *caller);

/*
 * Do all the conditions hold?  Where a request can be read in two ways, this
 * takes the reading that refuses it.
 */
extern bool conditions_hold(const List *conditions,
							const ConditionContext *context, bool in_deny);

#endif
