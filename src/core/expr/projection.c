/*
 * Picks out the parts of an item that some paths name.
 *
 * The paths are sorted, so those that pass through one map or list are
 * neighbours, and its parts come out in order.  Elements close up.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/tree.h"

static PathStep
step_of(const List *paths, int n, int depth)
{
	return ((const Path *) list_nth(paths, n))->steps[depth];
}

/*
 * The paths from first to before end share depth steps, which lead to parent.
 * At depth 0 the parent is the item.
 */
static const Value *
project(const List *paths, int first, int end, int depth, const Jsonb *item,
		const StoredValue *parent)
{
	bool is_list = depth > 0 && step_is_index(step_of(paths, first, depth));
	Value *result = value_new(is_list ? VALUE_L : VALUE_M, end - first);

	check_stack_depth();
	result->count = 0;
	for (int next; first < end; first = next)
	{
		const Path *path = list_nth(paths, first);
		PathStep step = path->steps[depth];
		const StoredValue *found = depth > 0 ?
									   step_find(step, parent) :
									   stored_attribute(item, step.name);
		const Value *part;

		CHECK_FOR_INTERRUPTS();
		next = first + 1;
		while (next < end &&
			   step_compare(step_of(paths, next, depth), step) == 0)
			next++;
		if (found == NULL)
			continue;

		if (path->length == depth + 1)
			part = stored_decode(found);
		else if ((part = project(paths, first, next, depth + 1, item, found))
					 ->count == 0)
			continue;

		if (is_list)
			result->elements[result->count++] = part;
		else
			result->attributes[result->count++] = (NamedValue){step.name,
															   part};
	}
	return result;
}

const Value *
projection_apply(const Projection *projection, const Jsonb *item)
{
	return project(projection->paths, 0, list_length(projection->paths), 0,
				   item, NULL);
}

List *
projection_attributes(const Projection *projection)
{
	List *names = NIL;
	const ListCell *cell;

	if (projection == NULL)
		return NIL;
	foreach(cell, projection->paths)
		names = lappend(names, &((Path *) lfirst(cell))->steps[0].name);
	return names;
}
