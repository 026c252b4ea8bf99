/*
 * The tree that expressions, the legacy parameters and PartiQL compile to.
 *
 * Placeholders are already replaced.  check.h has the rules that a tree must
 * pass before it is evaluated.
 */
#ifndef DYNAMO_EXPR_TREE_H
#define DYNAMO_EXPR_TREE_H

#include "nodes/pg_list.h"

#include "core/expr/decoded.h"
#include "core/expr/expressions.h"
#include "core/expr/path.h"

typedef enum OperandKind
{
	OPERAND_PATH,
	OPERAND_VALUE,
	OPERAND_SIZE,		   /* not in updates */
	OPERAND_IF_NOT_EXISTS, /* these two only in updates */
	OPERAND_LIST_APPEND,
	OPERAND_PLUS,
	OPERAND_MINUS
} OperandKind;

typedef struct Operand
{
	OperandKind kind;
	const Path *path;
	const Value *value;
	const struct Operand *left; /* a function's arguments */
	const struct Operand *right;
} Operand;

/* Code tests for ranges of these, so their order matters. */
typedef enum ConditionKind
{
	CONDITION_AND,
	CONDITION_OR,
	CONDITION_NOT,
	CONDITION_EQ,
	CONDITION_NE,
	CONDITION_LT,
	CONDITION_LE,
	CONDITION_GT,
	CONDITION_GE,
	CONDITION_BETWEEN,
	CONDITION_IN,
	CONDITION_EXISTS,
	CONDITION_NOT_EXISTS,
	CONDITION_HAS_TYPE,
	CONDITION_BEGINS_WITH,
	CONDITION_CONTAINS
} ConditionKind;

struct Condition
{
	ConditionKind kind;
	List *parts; /* Conditions of AND, OR and NOT; otherwise Operands */
};

struct Projection
{
	List *paths; /* in path_compare() order */
};

typedef enum ActionKind
{
	ACTION_SET,
	ACTION_REMOVE,
	ACTION_ADD,
	ACTION_DELETE
} ActionKind;

typedef struct Action
{
	ActionKind kind;
	const Path *path;
	const Operand *operand; /* NULL for REMOVE; a value for ADD and DELETE */
} Action;

struct Update
{
	List *actions; /* in path_compare() order */
	bool legacy;   /* words one error differently */
};

static inline bool
condition_is_logical(const Condition *condition)
{
	return condition->kind <= CONDITION_NOT;
}

static inline const Operand *
condition_operand(const Condition *condition, int n)
{
	return list_nth(condition->parts, n);
}

extern Operand *operand_of_path(const Path *path);
extern Operand *operand_of_value(const Value *value);
extern Operand *operand_of_call(OperandKind kind, const Operand *left,
								const Operand *right);
extern Operand *operand_of_arguments(OperandKind kind, const List *arguments);
extern Condition *condition_new(ConditionKind kind, List *parts);
extern Action *action_new(ActionKind kind, const Path *path,
						  const Operand *operand);

/* These take their lists in any order, and sort a copy. */
extern Projection *projection_new(const List *paths);
extern Update *update_new(const List *actions);

extern List *action_paths(const List *actions);

/* The comparison with its operands swapped: a < b is b > a. */
extern ConditionKind comparison_mirror(ConditionKind kind);

/* As a condition does: NULL if something is missing or of the wrong type. */
extern const Value *operand_evaluate(const Operand *operand,
									 DecodedItem *item);

/* As condition_holds(), for a caller that has more to evaluate on the item. */
extern bool condition_evaluate(const Condition *condition, DecodedItem *item);

/* As condition_attributes(). */
extern List *operand_attributes(const Operand *operand);

/* For a kind that tests two operands.  NULL stands for a missing one. */
extern bool values_satisfy(ConditionKind kind, const Value *a, const Value *b);

/* As written in an expression: "<=", "begins_with", "SET". */
extern const char *operand_name(OperandKind kind);
extern const char *condition_name(ConditionKind kind);
extern const char *action_name(ActionKind kind);

#endif
