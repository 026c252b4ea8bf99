/*
 * Warns of the fields in a filter that cannot work on a DynamoDB record.
 *
 * Lambda accepts them, so we do too.  But a subscription passes over the
 * records that its filter rejects, and nothing else would show the mistake.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/util/exception.h"
#include "features/subscription/filter_tree.h"

/* Is this how a record writes a number? */
static bool
is_canonical_number(Str text)
{
	int sign = str_starts_with(text, STR("-"));
	Str fraction = {text.data + sign, text.len - sign};
	Str whole = str_split(&fraction, '.');
	bool has_point = sign + whole.len < text.len;

	for (int i = sign; i < text.len; i++)
	{
		if (!is_digit(text.data[i]) && i != sign + whole.len)
			return false;
	}
	if (whole.len == 0 || (whole.len > 1 && whole.data[0] == '0'))
		return false;
	return has_point ?
			   fraction.len > 0 && fraction.data[fraction.len - 1] != '0' :
			   !str_is(text, "-0");
}

static bool
is_event_name(Str text)
{
	return str_is(text, "INSERT") || str_is(text, "MODIFY") ||
		   str_is(text, "REMOVE");
}

/* Returns why a comparison is never true of a leaf, or NULL if it can be. */
static const char *
comparison_fault(RecordPart part, const FilterRule *rule)
{
	JsonKind kind = rule->test == FILTER_NUMERIC ? JSON_NUMBER :
												   rule->operand.kind;
	bool is_exact = rule->test == FILTER_EQUALS && !rule->ignores_case;

	if (kind == JSON_NULL)
		return "No value in a record is null. An attribute that is null matches {\"NULL\": [true]}.";
	if (part == PART_BOOLEAN)
		return kind == JSON_BOOL ?
				   NULL :
				   "The value is true or false, without quotes.";
	if (part == PART_NUMBER)
		return kind == JSON_NUMBER ? NULL : "The value is a number.";
	if (part == PART_NUMBER_STRING && kind != JSON_STRING)
		return "An attribute's number is a string in a record, such as \"5\", so neither numeric nor a number matches it.";
	if (kind != JSON_STRING)
		return "The value is a string.";
	if (is_exact && part == PART_NUMBER_STRING &&
		!is_canonical_number(rule->operand.text))
		return "A record writes a number without an exponent, a plus sign or spare zeros.";
	if (is_exact && part == PART_EVENT_NAME &&
		!is_event_name(rule->operand.text))
		return "The events are INSERT, MODIFY and REMOVE.";
	return NULL;
}

/* Returns why the field is never a leaf, or NULL if it can be. */
static const char *
place_fault(const FilterNode *field)
{
	if (field->part >= PART_STRING)
		return NULL;
	while (field->part == PART_NOTHING && field->parent->part == PART_NOTHING)
		field = field->parent;
	if (field->part == PART_TYPED_VALUE ||
		(field->part == PART_NOTHING &&
		 field->parent->part == PART_TYPED_VALUE))
		return "An attribute's type must follow its name, as in {\"name\": {\"S\": [...]}}.";
	if (field->part == PART_NOTHING)
		return "No record has this field. An item's attributes are under dynamodb.Keys, dynamodb.NewImage and dynamodb.OldImage.";
	return "The field is an object, and only a leaf can be matched.";
}

static bool
warn(const FilterNode *field, const char *effect, const char *fault)
{
	if (fault != NULL)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("%s has a rule that %s", filter_place(field), effect),
				errdetail_internal("%s", fault));
	return fault != NULL;
}

/* Returns whether it has warned. */
static bool
warn_of_rule(const FilterNode *field, const FilterRule *rule)
{
	const char *fault = place_fault(field);
	ListCell *cell;

	if (rule->test == FILTER_ABSENT)
		return warn(field, "always matches", fault);
	if (fault != NULL || rule->test == FILTER_EXISTS)
		return warn(field, "never matches", fault);
	if (rule->test != FILTER_ANYTHING_BUT)
		return warn(field, "never matches",
					comparison_fault(field->part, rule));

	foreach(cell, rule->excluded)
	{
		if (warn(field, "excludes a value that never occurs",
				 comparison_fault(field->part, lfirst(cell))))
			return true;
	}
	return false;
}

/* Lambda would take such a name both for one attribute's and for a path. */
static void
warn_of_name(const FilterNode *node)
{
	if (node->number == 0 && node->parent->part == PART_ATTRIBUTES &&
		filter_first_name(PART_ATTRIBUTES, node->name).len < node->name.len)
		ereport(WARNING,
				errmsg("%s takes \"%s\" for the name of one attribute",
					   filter_place(node), exception_excerpt(node->name)),
				errdetail(
					"To mean a path, write an object for each of its names."));
}

static void
warn_of_nodes(const List *nodes)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, nodes)
	{
		const FilterNode *node = lfirst(cell);
		ListCell *inner;

		warn_of_name(node);
		foreach(inner, node->rules)
		{
			if (warn_of_rule(node, lfirst(inner)))
				break;
		}
		warn_of_nodes(node->fields);
		foreach(inner, node->choices)
			warn_of_nodes(lfirst(inner));
	}
}

void
filter_warn(const Jsonb *patterns)
{
	const RecordFilter *filter = filter_compile(patterns);

	if (filter != NULL)
		warn_of_nodes(filter->patterns);
}
