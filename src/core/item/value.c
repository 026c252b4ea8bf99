/* Building, comparing and measuring attribute values. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/item/number.h"
#include "core/item/value.h"

static const Str type_names[] = {
	[VALUE_S] = {"S", 1},		[VALUE_N] = {"N", 1},
	[VALUE_B] = {"B", 1},		[VALUE_SS] = {"SS", 2},
	[VALUE_NS] = {"NS", 2},		[VALUE_BS] = {"BS", 2},
	[VALUE_BOOL] = {"BOOL", 4}, [VALUE_NULL] = {"NULL", 4},
	[VALUE_L] = {"L", 1},		[VALUE_M] = {"M", 1},
};

Str
value_type_name(ValueType type)
{
	return type_names[type];
}

bool
value_type_from_name(Str name, ValueType *type)
{
	for (int i = 0; i < (int) lengthof(type_names); i++)
	{
		if (name.len == type_names[i].len &&
			name.data[0] == type_names[i].data[0] &&
			(name.len == 1 || str_equal(name, type_names[i])))
		{
			*type = i;
			return true;
		}
	}
	return false;
}

Value *
value_new(ValueType type, int count)
{
	Value *value = palloc(sizeof(Value));

	*value = (Value){.type = type, .count = count, .text = {NULL, 0}};
	if (type_is_set(type))
		value->members = palloc(count * sizeof(Str));
	else if (type == VALUE_L)
		value->elements = palloc(count * sizeof(Value *));
	else if (type == VALUE_M)
		value->attributes = palloc(count * sizeof(NamedValue));
	return value;
}

Value *
value_new_scalar(ValueType type, Str canonical)
{
	Value *value = value_new(type, 0);

	value->text = canonical;
	return value;
}

Value *
value_new_flag(ValueType type, bool boolean)
{
	Value *value = value_new(type, 0);

	value->boolean = boolean;
	return value;
}

int
scalar_compare(ValueType type, Str a, Str b)
{
	if (type == VALUE_N)
		return number_compare(a, b);
	return type == VALUE_B ? binary_compare(a, b) : str_compare(a, b);
}

int
scalar_size(ValueType type, Str text)
{
	if (type == VALUE_N)
		return number_size(text);
	return type == VALUE_B ? binary_length(text) :
							 escape_original_length(text);
}

static int
compare_members(const void *a, const void *b, void *type)
{
	return scalar_compare(*(ValueType *) type, *(const Str *) a,
						  *(const Str *) b);
}

bool
set_sort(Value *set)
{
	ValueType type = set_member_type(set->type);

	qsort_interruptible(set->members, set->count, sizeof(Str), compare_members,
						&type);
	for (int i = 1; i < set->count; i++)
	{
		if (str_equal(set->members[i - 1], set->members[i]))
			return false;
	}
	return true;
}

bool
set_contains(const Value *set, Str member)
{
	ValueType type = set_member_type(set->type);

	return bsearch_arg(&member, set->members, set->count, sizeof(Str),
					   compare_members, &type) != NULL;
}

static int
compare_names(const void *a, const void *b)
{
	return name_compare(((const NamedValue *) a)->name,
						((const NamedValue *) b)->name);
}

/* Compares pointers into one array, so their own order can break ties. */
static int
compare_names_stably(const void *a, const void *b, void *unused)
{
	const NamedValue *left = *(const NamedValue *const *) a;
	const NamedValue *right = *(const NamedValue *const *) b;
	int order = compare_names(left, right);

	return order != 0 ? order : (left > right) - (left < right);
}

static bool
map_is_sorted(const Value *map)
{
	for (int i = 1; i < map->count; i++)
	{
		if (compare_names(&map->attributes[i - 1], &map->attributes[i]) >= 0)
			return false;
	}
	return true;
}

void
map_sort(Value *map)
{
	const NamedValue **order;
	NamedValue *sorted;
	int kept = 0;

	if (map_is_sorted(map))
		return;

	order = palloc(map->count * sizeof(NamedValue *));
	for (int i = 0; i < map->count; i++)
		order[i] = &map->attributes[i];
	qsort_interruptible(order, map->count, sizeof(NamedValue *),
						compare_names_stably, NULL);

	sorted = palloc(map->count * sizeof(NamedValue));
	for (int i = 0; i < map->count; i++)
	{
		if (i + 1 == map->count || compare_names(order[i], order[i + 1]) != 0)
			sorted[kept++] = *order[i];
	}
	map->attributes = sorted;
	map->count = kept;
}

const NamedValue *
map_find(const Value *map, Str name)
{
	NamedValue wanted = {name, NULL};

	return bsearch(&wanted, map->attributes, map->count, sizeof(NamedValue),
				   compare_names);
}

const Value *
map_get(const Value *map, Str name)
{
	const NamedValue *found = map_find(map, name);

	return found ? found->value : NULL;
}

static bool
parts_equal(const Value *a, const Value *b, int i)
{
	if (a->type == VALUE_L)
		return value_equal(a->elements[i], b->elements[i]);
	if (a->type == VALUE_M)
		return str_equal(a->attributes[i].name, b->attributes[i].name) &&
			   value_equal(a->attributes[i].value, b->attributes[i].value);
	return str_equal(a->members[i], b->members[i]);
}

bool
value_equal(const Value *a, const Value *b)
{
	check_stack_depth();

	if (a->type != b->type || a->count != b->count)
		return false;
	if (type_is_scalar(a->type))
		return str_equal(a->text, b->text);
	if (a->type == VALUE_BOOL)
		return a->boolean == b->boolean;
	for (int i = 0; i < a->count; i++)
	{
		if (!parts_equal(a, b, i))
			return false;
	}
	return true;
}

int64
value_size(const Value *value)
{
	int64 size = 0;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (type_is_scalar(value->type))
		return scalar_size(value->type, value->text);
	if (type_is_set(value->type))
	{
		for (int i = 0; i < value->count; i++)
			size += scalar_size(set_member_type(value->type),
								value->members[i]);
		return size;
	}
	if (value->type == VALUE_M)
		return document_overhead(value->count) + item_size(value);
	if (value->type == VALUE_L)
	{
		for (int i = 0; i < value->count; i++)
			size += value_size(value->elements[i]);
		return document_overhead(value->count) + size;
	}
	return 1;
}

int64
item_size(const Value *item)
{
	int64 size = 0;

	for (int i = 0; i < item->count; i++)
		size += escape_original_length(item->attributes[i].name) +
				value_size(item->attributes[i].value);
	return size;
}

int
value_depth(const Value *value)
{
	int deepest = 0;

	check_stack_depth();

	if (value->type != VALUE_L && value->type != VALUE_M)
		return 1;
	for (int i = 0; i < value->count; i++)
	{
		int depth = value_depth(value->type == VALUE_L ?
									value->elements[i] :
									value->attributes[i].value);

		deepest = Max(deepest, depth);
	}
	return 1 + deepest;
}
