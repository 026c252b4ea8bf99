/* Builds the nodes of an expression tree. */
#include "postgres.h"

#include "core/expr/tree.h"

static Operand *
operand_new(Operand content)
{
	Operand *operand = palloc(sizeof(Operand));

	*operand = content;
	return operand;
}

Operand *
operand_of_path(const Path *path)
{
	return operand_new((Operand){OPERAND_PATH, .path = path});
}

Operand *
operand_of_value(const Value *value)
{
	return operand_new((Operand){OPERAND_VALUE, .value = value});
}

Operand *
operand_of_call(OperandKind kind, const Operand *left, const Operand *right)
{
	return operand_new((Operand){kind, .left = left, .right = right});
}

Operand *
operand_of_arguments(OperandKind kind, const List *arguments)
{
	return operand_of_call(kind, linitial(arguments),
						   list_length(arguments) > 1 ? lsecond(arguments) :
														NULL);
}

Condition *
condition_new(ConditionKind kind, List *parts)
{
	Condition *condition = palloc(sizeof(Condition));

	*condition = (Condition){kind, parts};
	return condition;
}

Action *
action_new(ActionKind kind, const Path *path, const Operand *operand)
{
	Action *action = palloc(sizeof(Action));

	*action = (Action){kind, path, operand};
	return action;
}

static int
compare_paths(const ListCell *a, const ListCell *b)
{
	return path_compare(lfirst(a), lfirst(b));
}

Projection *
projection_new(const List *paths)
{
	Projection *projection = palloc(sizeof(Projection));

	projection->paths = list_copy(paths);
	list_sort(projection->paths, compare_paths);
	return projection;
}

static int
compare_actions(const ListCell *a, const ListCell *b)
{
	return path_compare(((const Action *) lfirst(a))->path,
						((const Action *) lfirst(b))->path);
}

Update *
update_new(const List *actions)
{
	Update *update = palloc0(sizeof(Update));

	update->actions = list_copy(actions);
	list_sort(update->actions, compare_actions);
	return update;
}

List *
action_paths(const List *actions)
{
	List *paths = NIL;
	const ListCell *cell;

	foreach(cell, actions)
		paths = lappend(paths, (Path *) ((const Action *) lfirst(cell))->path);
	return paths;
}

ConditionKind
comparison_mirror(ConditionKind kind)
{
	if (kind == CONDITION_LT || kind == CONDITION_GT)
		return kind == CONDITION_LT ? CONDITION_GT : CONDITION_LT;
	if (kind == CONDITION_LE || kind == CONDITION_GE)
		return kind == CONDITION_LE ? CONDITION_GE : CONDITION_LE;
	return kind;
}

const char *
operand_name(OperandKind kind)
{
	static const char *const names[] = {
		[OPERAND_SIZE] = "size",
		[OPERAND_IF_NOT_EXISTS] = "if_not_exists",
		[OPERAND_LIST_APPEND] = "list_append",
		[OPERAND_PLUS] = "+",
		[OPERAND_MINUS] = "-",
	};

	return names[kind];
}

const char *
condition_name(ConditionKind kind)
{
	static const char *const names[] = {
		[CONDITION_AND] = "AND",
		[CONDITION_OR] = "OR",
		[CONDITION_NOT] = "NOT",
		[CONDITION_EQ] = "=",
		[CONDITION_NE] = "<>",
		[CONDITION_LT] = "<",
		[CONDITION_LE] = "<=",
		[CONDITION_GT] = ">",
		[CONDITION_GE] = ">=",
		[CONDITION_BETWEEN] = "BETWEEN",
		[CONDITION_IN] = "IN",
		[CONDITION_EXISTS] = "attribute_exists",
		[CONDITION_NOT_EXISTS] = "attribute_not_exists",
		[CONDITION_HAS_TYPE] = "attribute_type",
		[CONDITION_BEGINS_WITH] = "begins_with",
		[CONDITION_CONTAINS] = "contains",
	};

	return names[kind];
}

const char *
action_name(ActionKind kind)
{
	static const char *const names[] = {
		[ACTION_SET] = "SET",
		[ACTION_REMOVE] = "REMOVE",
		[ACTION_ADD] = "ADD",
		[ACTION_DELETE] = "DELETE",
	};

	return names[kind];
}
