/* dynamo_matches: a DynamoDB condition as a SQL predicate. */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "core/expr/expressions.h"
#include "core/item/part.h"
#include "core/item/stored.h"
#include "core/request/arguments.h"
#include "core/request/fields.h"

PG_FUNCTION_INFO_V1(dynamo_matches);

/* The arguments that follow the item. */
static const Argument arguments[] = {
	{"ConditionExpression", ARG_TEXT},
	{"ExpressionAttributeValues", ARG_ITEM},
	{"ExpressionAttributeNames", ARG_JSON},
	{NULL, ARG_PLAIN},
};

#define ARGUMENT_COUNT ((int) lengthof(arguments))

/*
 * Caches the last condition of one call site, and the arguments that it came
 * from.
 */
typedef struct Matcher
{
	MemoryContext memory;
	FunctionCallInfo source;
	const Condition *condition; /* NULL if compiling failed */
	List *attributes;			/* those that it reads */
} Matcher;

static inline int
type_length(int n)
{
	return arguments[n].kind == ARG_PLAIN ? 1 : -1;
}

static bool
is_current(const Matcher *matcher, const NullableDatum *given)
{
	if (matcher->condition == NULL)
		return false;
	for (int n = 0; n < ARGUMENT_COUNT; n++)
	{
		const NullableDatum *kept = &matcher->source->args[n];

		if (kept->isnull != given[n].isnull ||
			(!kept->isnull &&
			 !datum_image_eq(kept->value, given[n].value, type_length(n) > 0,
							 type_length(n))))
			return false;
	}
	return true;
}

static FunctionCallInfo
copy_arguments(const NullableDatum *given)
{
	FunctionCallInfo copy = palloc0(SizeForFunctionCallInfo(ARGUMENT_COUNT));

	copy->nargs = ARGUMENT_COUNT;
	for (int n = 0; n < ARGUMENT_COUNT; n++)
	{
		copy->args[n] = given[n];
		if (!given[n].isnull && type_length(n) < 0)
			copy->args[n].value = PointerGetDatum(
				PG_DETOAST_DATUM_COPY(given[n].value));
	}
	return copy;
}

static List *
distinct_names(const List *names)
{
	Value *map = value_new(VALUE_M, list_length(names));
	List *distinct = NIL;

	for (int i = 0; i < map->count; i++)
		map->attributes[i] = (NamedValue){*(Str *) list_nth(names, i)};
	map_sort(map);
	for (int i = 0; i < map->count; i++)
		distinct = lappend(distinct, &map->attributes[i].name);
	return distinct;
}

static void
compile(Matcher *matcher, const NullableDatum *given)
{
	MemoryContext outer = MemoryContextSwitchTo(matcher->memory);
	const Condition *condition;
	const Json *request;

	matcher->condition = NULL;
	MemoryContextReset(matcher->memory);
	matcher->source = copy_arguments(given);

	request = call_from_arguments(matcher->source, arguments, ARGUMENT_COUNT)
				  .request;
	shape_validate(condition_fields, request);
	condition = expressions_compile(request, EXPR_CONDITION).condition;
	matcher->attributes = distinct_names(condition_attributes(condition));
	matcher->condition = condition;
	MemoryContextSwitchTo(outer);
}

static const Matcher *
matcher_for(FunctionCallInfo fcinfo)
{
	FmgrInfo *function = fcinfo->flinfo;
	Matcher *matcher = function->fn_extra;

	if (matcher == NULL)
	{
		matcher = MemoryContextAllocZero(function->fn_mcxt, sizeof(Matcher));
		matcher->memory = AllocSetContextCreate(function->fn_mcxt,
												"dynamo condition",
												ALLOCSET_SMALL_SIZES);
		function->fn_extra = matcher;
	}
	if (!is_current(matcher, &fcinfo->args[1]))
		compile(matcher, &fcinfo->args[1]);
	return matcher;
}

/*
 * The evaluator relies on canonical form, which a user's jsonb need not have.
 * So the evaluator gets a checked copy of just the attributes that it will
 * read.
 */
static const Jsonb *
checked_attributes(Datum item, const List *names)
{
	Value *map = value_new(VALUE_M, list_length(names));
	const ListCell *cell;

	map->count = 0;
	foreach(cell, names)
	{
		Str name = *(const Str *) lfirst(cell);
		Part part;

		if (part_of_item(item, name, &part))
			map->attributes[map->count++] = (NamedValue){name,
														 part_value(&part)};
	}
	return stored_from_item(map);
}

Datum
dynamo_matches(PG_FUNCTION_ARGS)
{
	const Matcher *matcher;

	if (PG_ARGISNULL(1))
		PG_RETURN_NULL();
	matcher = matcher_for(fcinfo);
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	PG_RETURN_BOOL(condition_holds(matcher->condition,
								   checked_attributes(PG_GETARG_DATUM(0),
													  matcher->attributes)));
}
