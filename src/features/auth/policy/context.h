/* What a request has for each of IAM's condition keys. */
#ifndef DYNAMO_POLICY_CONTEXT_H
#define DYNAMO_POLICY_CONTEXT_H

#include "nodes/pg_list.h"

#include "core/item/json.h"
#include "features/auth/caller.h"

/* The keys whose values the operation supplies. */
typedef enum ContextKey
{
	CONTEXT_LEADING_KEYS,
	CONTEXT_ATTRIBUTES,
	CONTEXT_SELECT,
	CONTEXT_RETURN_VALUES,
	CONTEXT_ENCLOSING_OPERATION,
	CONTEXT_FULL_TABLE_SCAN,
	CONTEXT_TAG_KEYS,
	CONTEXT_ROLE_SESSION_NAME,
	CONTEXT_EXTERNAL_ID,
	CONTEXT_KEY_COUNT
} ContextKey;

typedef struct ConditionContext
{
	List *named[CONTEXT_KEY_COUNT]; /* of Str *; NIL if the key is absent */

	/*
	 * The request also reaches values that it does not name, as a Scan reaches
	 * keys.
	 */
	bool unbounded[CONTEXT_KEY_COUNT];

	/* Each of these is an object of strings, or NULL. */
	const Json *request_tags;
	const Json *resource_tags;
	bool resource_tags_unknown;
} ConditionContext;

/* Every key can also be compared as a string. */
typedef enum KeyType
{
	KEY_STRING,
	KEY_STRINGS, /* has several values, and so cannot be a variable */
	KEY_BOOLEAN,
	KEY_DATE,
	KEY_SECONDS,
	KEY_ADDRESS,
	KEY_ARN
} KeyType;

/* A key as a policy names it. */
typedef struct ConditionKey
{
	const struct KeyDefinition *definition;
	KeyType type;
	Str qualifier; /* a tag's key, or a token's issuer */
} ConditionKey;

/* None of these copies its arguments. */
extern void context_add(ConditionContext *context, ContextKey key, Str value);
extern void context_add_cstring(ConditionContext *context, ContextKey key,
								const char *value);
extern void context_set_request_tags(ConditionContext *context,
									 const Json *tags);

/*
 * Marks the request as reaching every item and every attribute, as a stream or
 * a backup does.
 */
extern void context_reach_all(ConditionContext *context);

/*
 * Returns the caller's session, or NULL if there is none or if the running
 * code has become another role, as a SECURITY DEFINER trigger does.
 */
extern const RoleSession *context_session(void);

/* Returns false if we have no such key. */
extern bool condition_key_parse(Str name, ConditionKey *key);

/* Returns a list of Str *, which is NIL if the key is absent. */
extern const List *context_values(const ConditionContext *context,
								  const ConditionKey *key);
extern bool context_is_unbounded(const ConditionContext *context,
								 const ConditionKey *key);

/* Is there no telling whether the key is present, or what its value is? */
extern bool context_is_unknown(const ConditionContext *context,
							   const ConditionKey *key);

/* Appends a Str * to a list. */
extern List *append_str(List *list, Str value);

#endif
