/*
 * The JSON tree that requests and replies are made of.
 *
 * Unlike jsonb it is cheap to build piece by piece, and a reply can point at a
 * stored item instead of copying it.  Strings are in the stored form.
 */
#ifndef DYNAMO_ITEM_JSON_H
#define DYNAMO_ITEM_JSON_H

#include "utils/jsonb.h"

#include "core/item/compact.h"
#include "core/util/compat.h"
#include "core/util/str.h"

/* A value far deeper than is legal still gets its operation's own error. */
#define JSON_MAX_DEPTH 256

typedef enum JsonKind
{
	JSON_NULL,
	JSON_BOOL,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
	JSON_STORED /* a jsonb object, not taken apart; only in replies */
} JsonKind;

typedef struct Json Json;

typedef struct JsonMember
{
	Str name;
	Json *value;
} JsonMember;

struct Json
{
	JsonKind kind;
	int count; /* of elements or members */
	union
	{
		bool boolean;
		Str text; /* of a string or a number */
		Json **elements;
		JsonMember *members;
		const CompactItem *stored;
	};
};

/* Nothing here copies its arguments. */
extern Json *json_new(JsonKind kind);
extern Json *json_new_bool(bool boolean);
extern Json *json_new_number(Str text);
extern Json *json_new_integer(int64 integer);
extern Json *json_new_string(Str text);
extern Json *json_new_cstring(const char *cstring);
extern Json *json_new_stored(const Jsonb *object);
extern Json *json_new_compact(const CompactItem *item);

/* These return the value.  json_put() does not look for an earlier member. */
extern Json *json_append(Json *array, Json *value);
extern Json *json_put_str(Json *object, Str name, Json *value);

static inline Json *
json_put(Json *object, const char *name, Json *value)
{
	return json_put_str(object, str_from_cstring(name), value);
}

/* Replaces a member, or adds it.  A NULL value removes it. */
extern void json_set(Json *object, const char *name, Json *value);

/* json_set() for each of the names, to the member that source has. */
extern void json_set_from(Json *object, const Json *source,
						  const char *const *names, int count);

static inline void
json_set_integer(Json *object, const char *name, int64 integer)
{
	json_set(object, name, json_new_integer(integer));
}

/* The member, added as an empty array or object if it is absent. */
extern Json *json_ensure(Json *object, const char *name, JsonKind kind);

/* NULL if the object is NULL, or the member is absent or null. */
extern Json *json_get(const Json *object, const char *name);

/* For members whose kind has been checked. */
extern bool json_get_bool(const Json *object, const char *name, bool absent);
extern int64 json_get_integer(const Json *object, const char *name,
							  int64 absent);
extern char *json_get_cstring(const Json *object, const char *name);
extern bool json_member_is(const Json *object, const char *name,
						   const char *text);

/* Is this a boolean, or a string that DynamoDB takes for one? */
extern bool json_to_boolean(const Json *json, bool *boolean);

/* Is this a whole number that fits? */
extern bool json_to_integer(const Json *json, int64 *integer);

/* The tree points into the jsonb, whose strings are checked on the way. */
extern Json *json_from_jsonb(const Jsonb *jsonb);
extern Json *json_from_container(const JsonbContainer *container);

/* These take an array or an object. */
extern Jsonb *json_to_jsonb(const Json *json);
extern char *json_to_cstring(const Json *json);

/* So do these.  The order of members makes no difference. */
extern Json *json_copy(const Json *json);
extern bool json_equal(const Json *a, const Json *b);

extern NORETURN void json_too_deep(void);

/* Returns a new object that has just this member. */
extern Json *json_object_with(const char *name, Json *value);

#endif
