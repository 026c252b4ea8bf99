/*
 * Checks Lambda's filter patterns, and builds their trees.
 *
 * EventBridge, whose syntax this is, joins the names on a path with dots.  So
 * a pattern may write "a.b" for {"a": {"b": ...}}, and may name an object
 * twice to add fields to it, as an example in Lambda's guide does.
 */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "core/item/json_text.h"
#include "core/util/exception.h"
#include "features/subscription/filter_tree.h"

#define MAX_PATTERNS 5
#define MAX_PATTERN_CHARACTERS 4096

#define OR "$or"
#define IGNORE_CASE "equals-ignore-case"

static NORETURN void
refuse(const FilterNode *node, const char *reason)
{
	validation_error("Invalid %s: %s", filter_place(node), reason);
}

/* Returns the value of an object's only member, if it has this name. */
static const Json *
only_member(const Json *json, const char *name)
{
	return json->kind == JSON_OBJECT && json->count == 1 &&
				   str_is(json->members[0].name, name) ?
			   json->members[0].value :
			   NULL;
}

static FilterRule *
new_rule(FilterTest test, const Json *operand)
{
	FilterRule *rule = palloc(sizeof(FilterRule));

	*rule = (FilterRule){.test = test, .operand = *operand};
	return rule;
}

/* Returns NULL unless the name is that of an operator on strings. */
static FilterRule *
string_rule(const FilterNode *node, Str name, const Json *operand)
{
	bool is_whole = str_is(name, IGNORE_CASE);
	const Json *folded = is_whole ? NULL : only_member(operand, IGNORE_CASE);
	FilterTest test = FILTER_EQUALS;
	FilterRule *rule;

	if (str_is(name, "prefix"))
		test = FILTER_PREFIX;
	else if (str_is(name, "suffix"))
		test = FILTER_SUFFIX;
	else if (!is_whole)
		return NULL;

	rule = new_rule(test, folded ? folded : operand);
	if (rule->operand.kind != JSON_STRING)
		refuse(node, psprintf("%.*s takes a string", STR_ARG(name)));
	rule->ignores_case = is_whole || folded != NULL;
	if (rule->ignores_case)
		rule->operand.text = filter_fold(rule->operand.text);
	return rule;
}

/* Takes one value or an array, alone or under an operator on strings. */
static FilterRule *
anything_but_rule(const FilterNode *node, const Json *operand)
{
	FilterRule *rule = new_rule(FILTER_ANYTHING_BUT, operand);
	bool has_operator = operand->kind == JSON_OBJECT && operand->count == 1;
	const Json *values = has_operator ? operand->members[0].value : operand;
	bool is_array = values->kind == JSON_ARRAY;

	if (is_array && values->count == 0)
		refuse(node, "the array of anything-but is empty");
	for (int i = 0; i < (is_array ? values->count : 1); i++)
	{
		const Json *value = is_array ? values->elements[i] : values;
		FilterRule *excluded = NULL;

		if (has_operator)
			excluded = string_rule(node, operand->members[0].name, value);
		else if (value->kind == JSON_STRING || value->kind == JSON_NUMBER)
			excluded = new_rule(FILTER_EQUALS, value);
		if (excluded == NULL)
			refuse(
				node,
				"anything-but takes strings, numbers, prefix, suffix or " IGNORE_CASE);
		rule->excluded = lappend(rule->excluded, excluded);
	}
	return rule;
}

/* Narrows the rule's range.  Returns false unless this is a comparison. */
static bool
add_bound(FilterRule *rule, const Json *sign, const Json *number)
{
	double bound;

	if (sign->kind != JSON_STRING || number->kind != JSON_NUMBER)
		return false;
	bound = strtod(str_to_cstring(number->text), NULL);
	if (str_is(sign->text, "="))
		rule->least = rule->most = bound;
	else if (str_is(sign->text, ">="))
		rule->least = bound;
	else if (str_is(sign->text, ">"))
		rule->least = nextafter(bound, INFINITY);
	else if (str_is(sign->text, "<="))
		rule->most = bound;
	else if (str_is(sign->text, "<"))
		rule->most = nextafter(bound, -INFINITY);
	else
		return false;
	return isfinite(bound);
}

static FilterRule *
numeric_rule(const FilterNode *node, const Json *operand)
{
	FilterRule *rule = new_rule(FILTER_NUMERIC, operand);
	int count = operand->kind == JSON_ARRAY ? operand->count : 0;
	bool valid = count == 2 || count == 4;

	rule->least = -INFINITY;
	rule->most = INFINITY;
	for (int i = 0; valid && i < count; i += 2)
	{
		const Json *sign = operand->elements[i];

		valid = add_bound(rule, sign, operand->elements[i + 1]) &&
				(count == 2 || sign->text.data[0] == (i == 0 ? '>' : '<'));
	}
	if (!valid)
		refuse(
			node,
			"numeric takes a comparison, such as [\"=\", 1], or a range, such as [\">\", 0, \"<=\", 5]");
	if (rule->least > rule->most)
		refuse(node, "the range of numeric is empty");
	return rule;
}

static FilterRule *
read_rule(const FilterNode *node, const Json *json)
{
	FilterRule *rule;
	const Json *operand;
	Str name;

	if (json->kind == JSON_ARRAY)
		refuse(node, "an array of values cannot hold another array");
	if (json->kind != JSON_OBJECT)
		return new_rule(FILTER_EQUALS, json);
	if (json->count != 1)
		refuse(node,
			   "an object among the values must have exactly one operator");

	name = json->members[0].name;
	operand = json->members[0].value;
	if (str_is(name, "anything-but"))
		return anything_but_rule(node, operand);
	if (str_is(name, "numeric"))
		return numeric_rule(node, operand);
	if (str_is(name, "exists"))
	{
		if (operand->kind != JSON_BOOL)
			refuse(node, "exists takes true or false");
		return new_rule(operand->boolean ? FILTER_EXISTS : FILTER_ABSENT,
						operand);
	}
	if ((rule = string_rule(node, name, operand)) == NULL)
		refuse(
			node,
			psprintf(
				"the operator \"%s\" is not one of anything-but, " IGNORE_CASE
				", exists, numeric, prefix and suffix",
				exception_excerpt(name)));
	return rule;
}

/* Of two arrays for one field the later counts, as in EventBridge. */
static void
read_rules(FilterNode *field, const Json *array)
{
	if (array->count == 0)
		refuse(field, "the array of values is empty");
	field->rules = NIL;
	for (int i = 0; i < array->count; i++)
		field->rules = lappend(field->rules,
							   read_rule(field, array->elements[i]));
}

static FilterNode *
new_node(const FilterNode *parent, Str name, int number, RecordPart part)
{
	FilterNode *node = palloc(sizeof(FilterNode));

	*node = (FilterNode){parent, name, number, part};
	return node;
}

/* Returns the node's field of this name, which is added if need be. */
static FilterNode *
field_named(FilterNode *node, Str name)
{
	ListCell *cell;

	foreach(cell, node->fields)
	{
		FilterNode *field = lfirst(cell);

		if (str_equal(field->name, name))
			return field;
	}
	node->fields = lappend(node->fields,
						   new_node(node, name, 0,
									filter_part_below(node->part, name)));
	return llast(node->fields);
}

/* Does this start like the pattern for one attribute, as {"S": [...]} does? */
static bool
names_a_type(const Json *json)
{
	const JsonMember *first;

	if (json->kind != JSON_OBJECT || json->count == 0)
		return false;
	first = &json->members[0];
	if (str_is(first->name, OR) && first->value->kind == JSON_ARRAY)
		return first->value->count > 0 &&
			   names_a_type(first->value->elements[0]);
	return filter_part_below(PART_TYPED_VALUE,
							 filter_first_name(PART_TYPED_VALUE,
											   first->name)) != PART_NOTHING;
}

static void read_object(FilterNode *node, const Json *object);

static void
read_choice(FilterNode *node, const Json *array)
{
	List *branches = NIL;

	if (array->count < 2)
		refuse(node, OR " takes an array of two or more objects");
	for (int i = 0; i < array->count; i++)
	{
		branches = lappend(branches,
						   new_node(node, STR(OR), i + 1, node->part));
		read_object(llast(branches), array->elements[i]);
	}
	node->choices = lappend(node->choices, branches);
}

static void
read_field(FilterNode *node, Str path, const Json *value)
{
	/* The nested form must reach any attribute, whatever dots its name has. */
	bool is_one_name = node->part == PART_ATTRIBUTES && names_a_type(value);

	for (;;)
	{
		Str name = is_one_name ? path : filter_first_name(node->part, path);

		node = field_named(node, name);
		if (name.len == path.len)
			break;
		path = (Str){path.data + name.len + 1, path.len - name.len - 1};
	}
	if (value->kind == JSON_ARRAY)
		read_rules(node, value);
	else if (value->kind == JSON_OBJECT)
		read_object(node, value);
	else
		refuse(node, "a value must be in an array, as in [\"a\"]");
}

static void
read_object(FilterNode *node, const Json *object)
{
	check_stack_depth();
	if (object->kind != JSON_OBJECT || object->count == 0)
		refuse(node, "it must be an object with at least one field");
	for (int i = 0; i < object->count; i++)
	{
		const JsonMember *member = &object->members[i];

		if (str_is(member->name, OR) && member->value->kind == JSON_ARRAY)
			read_choice(node, member->value);
		else
			read_field(node, member->name, member->value);
	}
}

/* An object is measured as JSON without spaces. */
static void
check_length(const FilterNode *pattern, const Json *json)
{
	StringInfoData written;
	Str text = json->text;

	if (json->kind != JSON_STRING)
	{
		initStringInfo(&written);
		json_write(&written, json);
		text = (Str){written.data, written.len};
	}
	if (text.len > MAX_PATTERN_CHARACTERS &&
		pg_mbstrlen_with_len(text.data, text.len) > MAX_PATTERN_CHARACTERS)
		refuse(pattern, psprintf("it is longer than %d characters",
								 MAX_PATTERN_CHARACTERS));
}

static FilterNode *
read_pattern(const Json *json, int number)
{
	FilterNode *pattern = new_node(NULL, STR(""), number, PART_RECORD);
	const Json *wrapped = only_member(json, "Pattern");

	if (wrapped != NULL)
		json = wrapped;
	check_length(pattern, json);
	if (json->kind == JSON_STRING &&
		(json = json_try_read(json->text)) == NULL)
		refuse(pattern, "the string is not JSON, or is nested too deeply");
	read_object(pattern, json);
	return pattern;
}

const RecordFilter *
filter_compile(const Jsonb *patterns)
{
	const Json *json = json_from_jsonb(patterns);
	const Json *filters = only_member(json, "Filters");
	RecordFilter *filter = palloc0(sizeof(RecordFilter));

	/* Lambda takes an empty FilterCriteria to mean no filter. */
	if (json->kind == JSON_OBJECT && json->count == 0)
		return NULL;
	if (filters != NULL)
		json = filters;
	if (json->kind != JSON_ARRAY)
		filter->patterns = list_make1(read_pattern(json, 1));
	else if (json->count > MAX_PATTERNS)
		validation_error("Invalid filter: it has more than %d patterns",
						 MAX_PATTERNS);

	for (int i = 0; json->kind == JSON_ARRAY && i < json->count; i++)
		filter->patterns = lappend(filter->patterns,
								   read_pattern(json->elements[i], i + 1));
	return filter->patterns != NIL ? filter : NULL;
}
