/*
 * Attribute values.  An item is a map.
 *
 * A Value is always canonical: numbers and base64 are normalised, and sets and
 * maps are sorted and free of duplicates.  Values share their parts, so none
 * is changed once built.
 */
#ifndef DYNAMO_ITEM_VALUE_H
#define DYNAMO_ITEM_VALUE_H

#include "core/util/str.h"

#define ITEM_MAX_BYTES 409600
#define ITEM_MAX_DEPTH 32 /* a top-level attribute is at depth 1 */
#define ATTRIBUTE_NAME_MAX_BYTES 65535

typedef enum ValueType
{
	VALUE_S,
	VALUE_N,
	VALUE_B,
	VALUE_SS,
	VALUE_NS,
	VALUE_BS,
	VALUE_BOOL,
	VALUE_NULL,
	VALUE_L,
	VALUE_M
} ValueType;

typedef struct Value Value;

typedef struct NamedValue
{
	Str name;
	const Value *value;
} NamedValue;

struct Value
{
	ValueType type;
	int count; /* of members, elements or attributes */
	union
	{
		Str text; /* S: escape.h; N: number.h; B: binary.h */
		bool boolean;
		Str *members;			/* of a set, in scalar_compare() order */
		const Value **elements; /* of a list */
		NamedValue *attributes; /* of a map, in name_compare() order */
	};
};

static inline bool
type_is_scalar(ValueType type)
{
	return type <= VALUE_B;
}

static inline bool
type_is_set(ValueType type)
{
	return type >= VALUE_SS && type <= VALUE_BS;
}

static inline ValueType
set_member_type(ValueType set_type)
{
	return set_type - VALUE_SS;
}

/* "S", "BOOL" and so on. */
extern Str value_type_name(ValueType type);
extern bool value_type_from_name(Str name, ValueType *type);

/* A set, list or map has room for count parts, which the caller fills. */
extern Value *value_new(ValueType type, int count);
extern Value *value_new_scalar(ValueType type, Str canonical);
extern Value *value_new_flag(ValueType type, bool boolean); /* BOOL or NULL */

/* DynamoDB's order, for two values of type S, N or B. */
extern int scalar_compare(ValueType type, Str a, Str b);
extern int scalar_size(ValueType type, Str text);

/* jsonb's order of keys. */
static inline int
name_compare(Str a, Str b)
{
	return a.len != b.len ? a.len - b.len : memcmp(a.data, b.data, a.len);
}

/* These finish a value that was filled in any order. */
extern bool set_sort(Value *set); /* false if a member repeats */
extern void map_sort(Value *map); /* of equal names, the last stays */

extern bool set_contains(const Value *set, Str member);
extern const NamedValue *map_find(const Value *map, Str name);
extern const Value *map_get(const Value *map, Str name);

extern bool value_equal(const Value *a, const Value *b);

/* Bytes by DynamoDB's rule. */
extern int64 value_size(const Value *value);
extern int64 item_size(const Value *item);

/* What a list or map of so many parts adds to the size of those parts. */
static inline int
document_overhead(int count)
{
	return 3 + count;
}

/* 1 for a value that holds no other. */
extern int value_depth(const Value *value);

#endif
