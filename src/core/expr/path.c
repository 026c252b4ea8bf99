/* Document paths. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "core/expr/path.h"
#include "core/util/exception.h"

Path *
path_of_attribute(Str name)
{
	Path *path = palloc(sizeof(Path));

	path->length = 1;
	path->steps = palloc(sizeof(PathStep));
	path->steps[0] = (PathStep){name};
	return path;
}

void
path_append(Path *path, PathStep step)
{
	path->steps = repalloc(path->steps, (path->length + 1) * sizeof(PathStep));
	path->steps[path->length++] = step;
}

int
step_compare(PathStep a, PathStep b)
{
	if (step_is_index(a) != step_is_index(b))
		return step_is_index(a) ? -1 : 1;
	return step_is_index(a) ? a.index - b.index : name_compare(a.name, b.name);
}

int
path_compare(const Path *a, const Path *b)
{
	for (int i = 0; i < a->length && i < b->length; i++)
	{
		int order = step_compare(a->steps[i], b->steps[i]);

		if (order != 0)
			return order;
	}
	return a->length - b->length;
}

bool
path_starts_with(const Path *path, const Path *prefix)
{
	return path->length >= prefix->length &&
		   path_compare(&(Path){prefix->length, path->steps}, prefix) == 0;
}

char *
path_to_text(const Path *path)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < path->length; i++)
	{
		appendStringInfoString(&text, i > 0 ? ", " : "[");
		if (step_is_index(path->steps[i]))
			appendStringInfo(&text, "[%d]", path->steps[i].index);
		else
			appendStringInfoString(&text,
								   exception_excerpt(path->steps[i].name));
	}
	appendStringInfoChar(&text, ']');
	return text.data;
}

const StoredValue *
step_find(PathStep step, const StoredValue *parent)
{
	return step_is_index(step) ? stored_element(parent, step.index) :
								 stored_member(parent, step.name);
}

const StoredValue *
path_find(const Path *path, const Jsonb *item)
{
	const StoredValue *value = stored_attribute(item, path_attribute(path));

	for (int i = 1; i < path->length; i++)
		value = step_find(path->steps[i], value);
	return value;
}

const Value *
path_find_value(const Path *path, const Value *item)
{
	const Value *value = item;

	for (int i = 0; i < path->length && value != NULL; i++)
	{
		PathStep step = path->steps[i];

		if (!step_is_index(step))
			value = value->type == VALUE_M ? map_get(value, step.name) : NULL;
		else if (value->type == VALUE_L && step.index < value->count)
			value = value->elements[step.index];
		else
			value = NULL;
	}
	return value;
}
