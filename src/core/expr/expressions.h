/*
 * A request's expressions, compiled, and what the operations do with them.
 *
 * Compiling needs no table and reads no data, so a bad expression fails even
 * where there are no items.
 */
#ifndef DYNAMO_EXPR_EXPRESSIONS_H
#define DYNAMO_EXPR_EXPRESSIONS_H

#include "nodes/pg_list.h"

#include "core/item/json.h"
#include "core/item/key.h"

typedef struct Condition Condition;
typedef struct Projection Projection;
typedef struct Update Update;

/* The expressions that an operation takes. */
typedef enum ExpressionKind
{
	EXPR_CONDITION = 1 << 0,	 /* ConditionExpression, Expected */
	EXPR_UPDATE = 1 << 1,		 /* UpdateExpression, AttributeUpdates */
	EXPR_PROJECTION = 1 << 2,	 /* ProjectionExpression, AttributesToGet */
	EXPR_KEY_CONDITION = 1 << 3, /* KeyConditionExpression, KeyConditions */
	EXPR_FILTER = 1 << 4,		 /* FilterExpression, Query- or ScanFilter */

	/* A transaction's action may have placeholders and no expression. */
	EXPR_IN_TRANSACTION = 1 << 5
} ExpressionKind;

/* Each is NULL if the request has none. */
typedef struct Expressions
{
	const Condition *condition;
	const Update *update;
	const Projection *projection;
	const Condition *key_condition;
	const Condition *filter;
	int64 value_bytes; /* the size of ExpressionAttributeValues */
} Expressions;

/* The request must have passed its shape.  kinds is a mask. */
extern Expressions expressions_compile(const Json *request, int kinds);

/* A NULL condition holds.  A NULL item is an absent one. */
extern bool condition_holds(const Condition *condition, const Jsonb *item);

/* The top-level attributes that paths start with, as a list of Str *. */
extern List *condition_attributes(const Condition *condition);
extern List *projection_attributes(const Projection *projection);
extern List *update_attributes(const Update *update); /* written or read */

/* The parts of the item that the paths name; possibly an empty map. */
extern const Value *projection_apply(const Projection *projection,
									 const Jsonb *item);

/* Refuses an update of a key attribute.  A NULL update does nothing. */
extern void update_check_keys(const Update *update, const KeySchema *schema);

/* Refuses SET actions whose names and values add up to more than an item. */
extern void update_check_size(const Update *update);

/* Returns the value if the update sets this attribute to a literal one. */
extern const Value *update_literal(const Update *update, Str attribute);

/*
 * The item after the update, which may be NULL.  old is NULL if the item is
 * absent; then the result is NULL too if the update only removes things.
 * Depth is checked here, and size by the caller.
 */
extern const Value *update_apply(const Update *update, const Jsonb *old,
								 const Value *key);

extern NORETURN void update_too_large(void);

/* The parts of an old or new item that the update names; possibly none. */
extern const Value *update_touched(const Update *update, const Jsonb *item);

typedef enum RangeOperator
{
	RANGE_NONE,
	RANGE_LT,
	RANGE_LE,
	RANGE_GT,
	RANGE_GE,
	RANGE_BETWEEN,
	RANGE_BEGINS_WITH
} RangeOperator;

/*
 * A key condition matched to a schema: equality on the first equal_count
 * attributes, which include the whole partition key, and then perhaps a range
 * on the next.
 */
typedef struct KeyRange
{
	int equal_count;
	const Value *equal[KEY_MAX_ATTRIBUTES];
	RangeOperator range;
	const Value *operands[2];
} KeyRange;

/* The tests of a key condition, each of one attribute. */
typedef struct KeyTests KeyTests;

/* Refuses what no key condition may have.  This needs no table. */
extern const KeyTests *key_tests_read(const Condition *key_condition);

/* Checks attributes, operators and types, but not the operands' lengths. */
extern KeyRange key_range_resolve(const KeyTests *tests,
								  const KeySchema *schema);

/* Does a key, a map with the schema's attributes and types, lie inside? */
extern bool key_range_contains(const KeyRange *range, const KeySchema *schema,
							   const Value *key);

#endif
