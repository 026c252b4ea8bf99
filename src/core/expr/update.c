/*
 * Applies an update to an item.
 *
 * Every operand and list index refers to the item as it was, so the new item
 * is built beside the old one.  The actions are sorted by path, as are the
 * parts of a map or list, which makes each level a merge.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/tree.h"
#include "core/item/number.h"
#include "core/item/typed.h"
#include "core/util/exception.h"
#include "core/messages/items.h"
#include "core/messages/expressions.h"
#include "core/messages/values.h"

typedef struct Updater
{
	const Update *update;
	const Value *old;
	int next;			 /* the first action not yet applied */
	int64 bytes_left;	 /* for new values, so that none grows past all use */
	int64 elements_held; /* of lists that wait to be appended to */
} Updater;

void
update_too_large(void)
{
	validation_error(MSG_UPDATE_TOO_LARGE);
}

static void
require_type(const Updater *updater, const Value *value, ValueType type)
{
	if (value->type == type)
		return;
	if (updater->update->legacy)
		validation_error(MSG_LEGACY_UPDATE_WRONG_TYPE);
	validation_error(MSG_UPDATE_WRONG_TYPE);
}

static const Value *
concatenate(const Value *a, const Value *b)
{
	Value *list;

	if (a->count + b->count > ITEM_MAX_BYTES)
		update_too_large();
	list = value_new(VALUE_L, a->count + b->count);
	memcpy(list->elements, a->elements, a->count * sizeof(Value *));
	memcpy(list->elements + a->count, b->elements, b->count * sizeof(Value *));
	return list;
}

/* Nested appends would otherwise keep a copy of a long list for each level. */
static void
release(const Updater *updater, const Operand *operand, const Value *value)
{
	while (operand->kind == OPERAND_IF_NOT_EXISTS &&
		   path_find_value(operand->left->path, updater->old) == NULL)
		operand = operand->right;
	if (operand->kind == OPERAND_LIST_APPEND)
		pfree(value->elements);
}

static const Value *
evaluate(Updater *updater, const Operand *operand)
{
	ValueType type = operand->kind == OPERAND_LIST_APPEND ? VALUE_L : VALUE_N;
	const Value *left;
	const Value *right;
	const Value *result;
	int held;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (operand->kind == OPERAND_VALUE)
		return operand->value;
	if (operand->kind == OPERAND_IF_NOT_EXISTS)
	{
		result = path_find_value(operand->left->path, updater->old);
		return result ? result : evaluate(updater, operand->right);
	}
	if (operand->kind == OPERAND_PATH)
	{
		result = path_find_value(operand->path, updater->old);
		if (result == NULL)
			validation_error(MSG_UPDATE_MISSING_OPERAND);
		return result;
	}

	left = evaluate(updater, operand->left);

	/* Appends that nest to the right would each hold a list until the last. */
	held = operand->kind == OPERAND_LIST_APPEND && left->type == VALUE_L ?
			   left->count :
			   0;
	if ((updater->elements_held += held) > ITEM_MAX_BYTES)
		update_too_large();
	right = evaluate(updater, operand->right);
	updater->elements_held -= held;

	require_type(updater, left, type);
	require_type(updater, right, type);
	if (operand->kind == OPERAND_PLUS)
		return value_new_scalar(type, number_add(left->text, right->text));
	if (operand->kind == OPERAND_MINUS)
		return value_new_scalar(type,
								number_subtract(left->text, right->text));

	result = concatenate(left, right);
	release(updater, operand->left, left);
	release(updater, operand->right, right);
	return result;
}

/* The union or the difference of two sets; NULL if that is empty. */
static const Value *
merge_sets(const Value *a, const Value *b, bool unite)
{
	Value *set = value_new(a->type, a->count + b->count);
	int i = 0;
	int j = 0;

	set->count = 0;
	while (i < a->count || j < b->count)
	{
		int order = i == a->count ? 1 : -1;

		if (i < a->count && j < b->count)
			order = scalar_compare(set_member_type(a->type), a->members[i],
								   b->members[j]);
		if (order < 0 || unite)
			set->members[set->count++] = order < 0 ? a->members[i] :
													 b->members[j];
		i += order <= 0;
		j += order >= 0;
	}
	return set->count > 0 ? set : NULL;
}

/* What becomes of a value; NULL stands for none. */
static const Value *
action_result(Updater *updater, const Action *action, const Value *old)
{
	const Value *operand;

	if (action->kind == ACTION_REMOVE)
		return NULL;
	operand = evaluate(updater, action->operand);
	if (action->kind == ACTION_SET)
		return operand;
	if (old == NULL)
		return action->kind == ACTION_ADD ? operand : NULL;

	require_type(updater, old, operand->type);
	if (old->type == VALUE_N)
		return value_new_scalar(VALUE_N, number_add(old->text, operand->text));
	if (old->type == VALUE_L)
		return concatenate(old, operand);
	return merge_sets(old, operand, action->kind == ACTION_ADD);
}

static const Value *
apply_action(Updater *updater, const Action *action, const Value *old)
{
	const Value *value = action_result(updater, action, old);
	int depth = action->path->length;

	updater->next++;
	if (value == NULL)
		return NULL;
	if ((updater->bytes_left -= value_size(value)) < 0)
		update_too_large();
	if (depth - 1 + value_depth(value) > ITEM_MAX_DEPTH)
		validation_error(MSG_TOO_DEEP);
	return value;
}

/* The next action, if its path starts with the first depth steps of prefix. */
static const Action *
next_within(const Updater *updater, const Path *prefix, int depth)
{
	const Action *action;

	if (updater->next == list_length(updater->update->actions))
		return NULL;
	action = list_nth(updater->update->actions, updater->next);
	for (int i = 0; i < depth; i++)
	{
		if (step_compare(action->path->steps[i], prefix->steps[i]) != 0)
			return NULL;
	}
	return action;
}

static void
add_part(Value *document, PathStep step, const Value *part)
{
	if (part == NULL)
		return;
	if (document->type == VALUE_L)
		document->elements[document->count++] = part;
	else
		document->attributes[document->count++] = (NamedValue){step.name,
															   part};
}

static PathStep
step_to_part(const Value *document, int n)
{
	return document->type == VALUE_L ?
			   (PathStep){.index = n} :
			   (PathStep){document->attributes[n].name};
}

static const Value *
nth_part(const Value *document, int n)
{
	return document->type == VALUE_L ? document->elements[n] :
									   document->attributes[n].value;
}

/* Applies all actions inside a map or list that lies depth steps down. */
static const Value *
apply_within(Updater *updater, const Path *prefix, int depth, const Value *old)
{
	ValueType type = step_is_index(prefix->steps[depth]) ? VALUE_L : VALUE_M;
	const Action *action;
	Value *result;
	int n = 0;

	check_stack_depth();
	if (old == NULL || old->type != type)
		validation_error(MSG_UPDATE_BAD_PATH);
	result = value_new(type, old->count +
								 list_length(updater->update->actions) -
								 updater->next);
	result->count = 0;

	while ((action = next_within(updater, prefix, depth)) != NULL)
	{
		PathStep step = action->path->steps[depth];
		const Value *part = NULL;
		int order;

		for (; n < old->count && part == NULL &&
			   (order = step_compare(step_to_part(old, n), step)) <= 0;
			 n++)
		{
			if (order < 0)
				add_part(result, step_to_part(old, n), nth_part(old, n));
			else
				part = nth_part(old, n);
		}

		add_part(result, step,
				 action->path->length == depth + 1 ?
					 apply_action(updater, action, part) :
					 apply_within(updater, action->path, depth + 1, part));
	}
	for (; n < old->count; n++)
		add_part(result, step_to_part(old, n), nth_part(old, n));
	return result;
}

static bool
only_removes(const Update *update)
{
	const ListCell *cell;

	foreach(cell, update->actions)
	{
		const Action *action = lfirst(cell);

		if (action->kind == ACTION_SET || action->kind == ACTION_ADD)
			return false;
	}
	return true;
}

const Value *
update_apply(const Update *update, const Jsonb *old, const Value *key)
{
	Updater updater = {update, old ? stored_to_item(old) : key,
					   .bytes_left = ITEM_MAX_BYTES};
	const Action *first;

	if (update == NULL)
		return updater.old;
	if (old == NULL && only_removes(update))
		return NULL;
	first = linitial(update->actions);
	return apply_within(&updater, first->path, 0, updater.old);
}

List *
update_attributes(const Update *update)
{
	List *names = NIL;
	const ListCell *cell;

	foreach(cell, update ? update->actions : NIL)
	{
		const Action *action = lfirst(cell);

		names = lappend(names, &action->path->steps[0].name);
		names = list_concat(names, operand_attributes(action->operand));
	}
	return names;
}

void
update_check_keys(const Update *update, const KeySchema *schema)
{
	const ListCell *cell;

	foreach(cell, update ? update->actions : NIL)
	{
		Str name = path_attribute(((const Action *) lfirst(cell))->path);

		if (key_schema_has(schema, name))
			validation_error(MSG_KEY_UPDATED, STR_ARG(name));
	}
}

static void
count_literals(const Operand *operand, int64 *bytes)
{
	check_stack_depth();
	if (operand->kind == OPERAND_VALUE)
		*bytes += value_size(operand->value);
	if (*bytes > ITEM_MAX_BYTES)
		update_too_large();
	if (operand->left != NULL)
		count_literals(operand->left, bytes);
	if (operand->right != NULL)
		count_literals(operand->right, bytes);
}

void
update_check_size(const Update *update)
{
	int64 bytes = 0;
	const ListCell *cell;

	foreach(cell, update && !update->legacy ? update->actions : NIL)
	{
		const Action *action = lfirst(cell);

		if (action->kind != ACTION_SET)
			continue;
		bytes += scalar_size(VALUE_S, path_attribute(action->path));
		count_literals(action->operand, &bytes);
	}
}

const Value *
update_literal(const Update *update, Str attribute)
{
	const ListCell *cell;

	foreach(cell, update ? update->actions : NIL)
	{
		const Action *action = lfirst(cell);

		if (action->kind == ACTION_SET && action->path->length == 1 &&
			str_equal(path_attribute(action->path), attribute))
			return action->operand->value;
	}
	return NULL;
}

const Value *
update_touched(const Update *update, const Jsonb *item)
{
	return projection_apply(&(Projection){action_paths(update->actions)},
							item);
}
