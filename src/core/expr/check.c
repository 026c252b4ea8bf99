/* The rules for an expression tree that need no item. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/check.h"
#include "core/messages/expressions.h"

/* Sets of types. */
#define TYPE(type) (1 << (type))
#define SCALAR_TYPES (TYPE(VALUE_S) | TYPE(VALUE_N) | TYPE(VALUE_B))
#define SET_TYPES (TYPE(VALUE_SS) | TYPE(VALUE_NS) | TYPE(VALUE_BS))
#define STRING_TYPES (TYPE(VALUE_S) | TYPE(VALUE_B))
#define SIZED_TYPES (STRING_TYPES | SET_TYPES | TYPE(VALUE_L) | TYPE(VALUE_M))

/* False if the type depends on the item. */
static bool
known_type(const Operand *operand, ValueType *type)
{
	if (operand->kind == OPERAND_PATH ||
		operand->kind == OPERAND_IF_NOT_EXISTS)
		return false;
	if (operand->kind == OPERAND_VALUE)
		*type = operand->value->type;
	else
		*type = operand->kind == OPERAND_LIST_APPEND ? VALUE_L : VALUE_N;
	return true;
}

static NORETURN void
wrong_type(const char *source, const char *function, const char *type)
{
	expression_error(source, MSG_OPERAND_TYPE, function, type);
}

static void
require_type(const char *source, const char *function, const Operand *operand,
			 int allowed)
{
	ValueType type;

	if (known_type(operand, &type) && (TYPE(type) & allowed) == 0)
		wrong_type(source, function, value_type_name(type).data);
}

static void
require_path(const char *source, const char *function, const Operand *operand)
{
	if (operand->kind != OPERAND_PATH)
		expression_error(source, MSG_PATH_REQUIRED, function);
}

static void
check_path(const char *source, const Path *path)
{
	if (path->length > ITEM_MAX_DEPTH)
		expression_error(source, MSG_PATH_TOO_DEEP, path->length);
}

void
check_operand(const char *source, const Operand *operand)
{
	const char *function;

	check_stack_depth();
	if (operand->kind == OPERAND_PATH)
		check_path(source, operand->path);
	if (operand->left == NULL)
		return;

	function = operand_name(operand->kind);
	check_operand(source, operand->left);
	if (operand->kind == OPERAND_SIZE)
	{
		require_type(source, function, operand->left, SIZED_TYPES);
		return;
	}

	check_operand(source, operand->right);
	if (operand->kind == OPERAND_IF_NOT_EXISTS)
		require_path(source, function, operand->left);
	else
	{
		int type = TYPE(operand->kind == OPERAND_LIST_APPEND ? VALUE_L :
															   VALUE_N);

		require_type(source, function, operand->left, type);
		require_type(source, function, operand->right, type);
	}
}

static void
require_types(const char *source, const Condition *condition, int allowed)
{
	const ListCell *cell;

	foreach(cell, condition->parts)
		require_type(source, condition_name(condition->kind), lfirst(cell),
					 allowed);
}

static void
require_distinct(const char *source, const Condition *condition)
{
	const Path *first = condition_operand(condition, 0)->path;

	for (int i = 1; first != NULL && i < list_length(condition->parts); i++)
	{
		const Path *other = condition_operand(condition, i)->path;

		if (other != NULL && path_compare(first, other) == 0)
			expression_error(source, MSG_SAME_OPERANDS,
							 condition_name(condition->kind),
							 path_to_text(first));
	}
}

static void
check_bounds(const char *source, const Value *lower, const Value *upper)
{
	const char *rule;

	if (lower == NULL || upper == NULL)
		return;
	if (lower->type != upper->type)
		rule = BOUNDS_OF_ONE_TYPE;
	else if (scalar_compare(lower->type, lower->text, upper->text) > 0)
		rule = BOUNDS_IN_ORDER;
	else
		return;
	expression_error(source, MSG_BAD_BOUNDS, rule,
					 value_type_name(lower->type).data,
					 exception_excerpt(lower->text),
					 value_type_name(upper->type).data,
					 exception_excerpt(upper->text));
}

static void
check_type_name(const char *source, const Operand *operand)
{
	const char *function = condition_name(CONDITION_HAS_TYPE);
	ValueType type;

	require_type(source, function, operand, TYPE(VALUE_S));
	if (operand->kind != OPERAND_VALUE)
		wrong_type(source, function, "{NS,SS,L,BS,N,M,B,BOOL,NULL,S}");
	if (!value_type_from_name(operand->value->text, &type))
		expression_error(source, MSG_UNKNOWN_TYPE_NAME,
						 exception_excerpt(operand->value->text));
}

void
check_candidate_count(const char *source, int count)
{
	if (count > IN_MAX_OPERANDS)
		expression_error(source, MSG_TOO_MANY_CANDIDATES, count);
}

static void
check_test(const char *source, const Condition *condition)
{
	require_distinct(source, condition);
	switch (condition->kind)
	{
		case CONDITION_LT:
		case CONDITION_LE:
		case CONDITION_GT:
		case CONDITION_GE:
			require_types(source, condition, SCALAR_TYPES);
			break;
		case CONDITION_BETWEEN:
			require_types(source, condition, SCALAR_TYPES);
			check_bounds(source, condition_operand(condition, 1)->value,
						 condition_operand(condition, 2)->value);
			break;
		case CONDITION_IN:
			check_candidate_count(source, list_length(condition->parts) - 1);
			break;
		case CONDITION_EXISTS:
		case CONDITION_NOT_EXISTS:
			require_path(source, condition_name(condition->kind),
						 condition_operand(condition, 0));
			break;
		case CONDITION_HAS_TYPE:
			check_type_name(source, condition_operand(condition, 1));
			break;
		case CONDITION_BEGINS_WITH:
			require_types(source, condition, STRING_TYPES);
			break;
		default:
			break;
	}
}

void
check_condition(const char *source, const Condition *condition)
{
	const ListCell *cell;

	check_stack_depth();
	foreach(cell, condition->parts)
	{
		if (condition_is_logical(condition))
			check_condition(source, lfirst(cell));
		else
			check_operand(source, lfirst(cell));
	}
	if (!condition_is_logical(condition))
		check_test(source, condition);
}

/* How two paths that are neighbours in path_compare() order clash, or NULL. */
static const char *
clash_between(const Path *a, const Path *b)
{
	for (int i = 0; i < a->length; i++)
	{
		if (step_is_index(a->steps[i]) != step_is_index(b->steps[i]))
			return "conflict";
		if (step_compare(a->steps[i], b->steps[i]) != 0)
			return NULL;
	}
	return "overlap";
}

static NORETURN void
refuse_clash(const char *source, const List *written, const Path *a,
			 const Path *b)
{
	int first = 0;

	while (list_nth(written, first) != a && list_nth(written, first) != b)
		first++;
	expression_error(source, MSG_PATHS_CLASH, clash_between(a, b),
					 path_to_text(list_nth(written, first)),
					 path_to_text(list_nth(written, first) == a ? b : a));
}

const Projection *
check_projection(const char *source, const List *paths)
{
	const Projection *projection = projection_new(paths);

	for (int i = 0; i < list_length(paths); i++)
	{
		const Path *path = list_nth(projection->paths, i);

		check_path(source, path);
		if (i > 0 && clash_between(list_nth(projection->paths, i - 1), path))
			refuse_clash(source, paths, list_nth(projection->paths, i - 1),
						 path);
	}
	return projection;
}

static void
check_action(const char *source, const Action *action)
{
	static const char *const long_names[] = {
		[VALUE_S] = "STRING",	  [VALUE_N] = "NUMBER",	 [VALUE_B] = "BINARY",
		[VALUE_BOOL] = "BOOLEAN", [VALUE_NULL] = "NULL", [VALUE_L] = "LIST",
		[VALUE_M] = "MAP",
	};
	ValueType type;

	if (action->kind == ACTION_SET)
		check_operand(source, action->operand);
	if (action->kind != ACTION_ADD && action->kind != ACTION_DELETE)
		return;

	type = action->operand->value->type;
	if (!type_is_set(type) && !(action->kind == ACTION_ADD && type == VALUE_N))
		expression_error(source, MSG_ACTION_OPERAND_TYPE,
						 action_name(action->kind), long_names[type],
						 action_name(action->kind));
}

const Update *
check_update(const char *source, const List *actions)
{
	const ListCell *cell;

	(void) check_projection(source, action_paths(actions));
	foreach(cell, actions)
		check_action(source, lfirst(cell));
	return update_new(actions);
}
