/*
 * Matches a record against a filter.
 *
 * The pattern leads the walk, so only the attributes that it names are looked
 * at, and they are read in place.  No node of a pattern meets a value twice.
 *
 * A pattern does not mention arrays: a node applies to each element in turn,
 * so all the fields below it must match in the same element.  One element that
 * matches is enough, unless it does so only by lacking fields.  "exists":
 * false means that no element has the field.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/formatting.h"

#include "core/item/container.h"
#include "core/item/escape.h"
#include "features/subscription/filter_tree.h"

/* These are in order, so the best of several outcomes is the greatest. */
typedef enum FilterOutcome
{
	NO_MATCH,
	MATCH_BY_ABSENCE,
	MATCH_BY_VALUE
} FilterOutcome;

/* A value in a record.  It has neither member if the record lacks it. */
typedef struct RecordValue
{
	const Json *json;
	const JsonbContainer *container; /* an object or array inside an image */
} RecordValue;

Str
filter_fold(Str text)
{
	bool is_ascii = true;

	for (int i = 0; is_ascii && i < text.len; i++)
		is_ascii = !IS_HIGHBIT_SET(text.data[i]);
	return str_from_cstring(
		is_ascii ? asc_tolower(text.data, text.len) :
				   str_tolower(text.data, text.len, DEFAULT_COLLATION_OID));
}

/* Moves an offset back to the start of its character, or of its escape. */
static int
character_start(Str text, int offset)
{
	int escape_bytes = 0;

	while (offset > 0 && offset < text.len &&
		   (text.data[offset] & 0xC0) == 0x80)
		offset--;
	while (escape_bytes < offset &&
		   text.data[offset - escape_bytes - 1] == ESCAPE_BYTE)
		escape_bytes++;
	return offset - escape_bytes % 2;
}

static bool
compare_text(FilterTest test, Str text, Str operand)
{
	int start = text.len - operand.len;

	if (test == FILTER_EQUALS)
		return str_equal(text, operand);
	if (test == FILTER_PREFIX)
		return str_starts_with(text, operand);
	return start >= 0 &&
		   str_equal((Str){text.data + start, operand.len}, operand) &&
		   character_start(text, start) == start;
}

/* Folds only as much of a long text as could match. */
static bool
compare_folded(FilterTest test, Str text, Str operand)
{
	int enough = (operand.len + 1) * MAX_MULTIBYTE_CHAR_LEN;
	bool matches;

	if (text.len > enough && test == FILTER_SUFFIX)
	{
		int start = character_start(text, text.len - enough);

		text = (Str){text.data + start, text.len - start};
	}
	else if (text.len > enough)
		text.len = character_start(text, enough);

	text = filter_fold(text);
	matches = compare_text(test, text, operand);
	pfree(unconstify(char *, text.data));
	return matches;
}

static bool
is_in_range(const FilterRule *rule, Str number)
{
	char *text = str_to_cstring(number);
	double value = strtod(text, NULL);

	pfree(text);
	return value >= rule->least && value <= rule->most;
}

static bool any_rule_matches(const List *rules, const Json *leaf);

static bool
rule_matches(const FilterRule *rule, const Json *leaf)
{
	if (rule->test == FILTER_EXISTS || rule->test == FILTER_ABSENT)
		return rule->test == FILTER_EXISTS;
	if (rule->test == FILTER_ANYTHING_BUT)
		return !any_rule_matches(rule->excluded, leaf);
	if (rule->test == FILTER_NUMERIC)
		return leaf->kind == JSON_NUMBER && is_in_range(rule, leaf->text);

	if (leaf->kind != rule->operand.kind)
		return false;
	if (leaf->kind == JSON_NULL || leaf->kind == JSON_BOOL)
		return leaf->kind == JSON_NULL ||
			   leaf->boolean == rule->operand.boolean;

	/* Lambda compares numbers as text too. */
	return rule->ignores_case ?
			   compare_folded(rule->test, leaf->text, rule->operand.text) :
			   compare_text(rule->test, leaf->text, rule->operand.text);
}

static bool
any_rule_matches(const List *rules, const Json *leaf)
{
	ListCell *cell;

	foreach(cell, rules)
	{
		if (rule_matches(lfirst(cell), leaf))
			return true;
	}
	return false;
}

/* Rules see only leaves, so to them an object is absent. */
static FilterOutcome
match_rules(const List *rules, RecordValue value)
{
	ListCell *cell;

	if (value.json != NULL && value.json->kind != JSON_OBJECT)
		return any_rule_matches(rules, value.json) ? MATCH_BY_VALUE : NO_MATCH;
	foreach(cell, rules)
	{
		if (((const FilterRule *) lfirst(cell))->test == FILTER_ABSENT)
			return MATCH_BY_ABSENCE;
	}
	return NO_MATCH;
}

static FilterOutcome match_value(const FilterNode *node, RecordValue value);

/* An image's only leaves are strings and booleans. */
static FilterOutcome
match_entry(const FilterNode *node, ContainerEntry entry)
{
	Json leaf = {JSON_STRING, .text = entry.bytes};

	if (JBE_ISCONTAINER(entry.header))
		return match_value(node,
						   (RecordValue){.container = entry_container(entry)});
	if (!JBE_ISSTRING(entry.header))
		leaf = (Json){JSON_BOOL, .boolean = JBE_ISBOOL_TRUE(entry.header)};
	return match_value(node, (RecordValue){.json = &leaf});
}

static FilterOutcome
match_stored_field(const FilterNode *field, const JsonbContainer *object)
{
	JsonbValue found;
	Json leaf;

	if (getKeyJsonValueFromContainer(unconstify(JsonbContainer *, object),
									 field->name.data, field->name.len,
									 &found) == NULL)
		return match_value(field, (RecordValue){0});
	if (found.type == jbvBinary)
		return match_value(field,
						   (RecordValue){.container = found.val.binary.data});
	if (found.type == jbvString)
		leaf = (Json){JSON_STRING,
					  .text = {found.val.string.val, found.val.string.len}};
	else
		leaf = (Json){JSON_BOOL, .boolean = found.val.boolean};
	return match_value(field, (RecordValue){.json = &leaf});
}

static FilterOutcome
match_field(const FilterNode *field, RecordValue parent)
{
	const Json *object = parent.json;
	RecordValue value = {0};

	if (parent.container != NULL)
		return match_stored_field(field, parent.container);
	for (int i = 0; object && object->kind == JSON_OBJECT && i < object->count;
		 i++)
	{
		if (str_equal(object->members[i].name, field->name))
			value.json = object->members[i].value;
	}
	return match_value(field, value);
}

static FilterOutcome match_node(const FilterNode *node, RecordValue value);

static FilterOutcome
match_any(const List *nodes, RecordValue value)
{
	FilterOutcome best = NO_MATCH;

	for (int i = 0; best != MATCH_BY_VALUE && i < list_length(nodes); i++)
	{
		FilterOutcome outcome = match_node(list_nth(nodes, i), value);

		best = Max(best, outcome);
	}
	return best;
}

static FilterOutcome
both(FilterOutcome a, FilterOutcome b)
{
	return a == NO_MATCH || b == NO_MATCH ? NO_MATCH : Max(a, b);
}

/* The value is not an array. */
static FilterOutcome
match_node(const FilterNode *node, RecordValue value)
{
	FilterOutcome outcome = node->rules != NIL ?
								match_rules(node->rules, value) :
								MATCH_BY_ABSENCE;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; outcome != NO_MATCH && i < list_length(node->fields); i++)
		outcome = both(outcome, match_field(list_nth(node->fields, i), value));
	for (int i = 0; outcome != NO_MATCH && i < list_length(node->choices); i++)
		outcome = both(outcome, match_any(list_nth(node->choices, i), value));
	return outcome;
}

static FilterOutcome
match_elements(const FilterNode *node, RecordValue array)
{
	int count = array.json ? array.json->count :
							 (int) JsonContainerSize(array.container);
	ContainerCursor cursor = array.json ? (ContainerCursor){0} :
										  container_start(array.container);
	FilterOutcome worst = MATCH_BY_ABSENCE;

	if (count == 0)
		return match_node(node, (RecordValue){0});
	for (int i = 0; i < count; i++)
	{
		FilterOutcome outcome =
			array.json ?
				match_value(node,
							(RecordValue){.json = array.json->elements[i]}) :
				match_entry(node, container_next(&cursor));

		if (outcome == MATCH_BY_VALUE)
			return outcome;
		worst = Min(worst, outcome);
	}
	return worst;
}

static FilterOutcome
match_image(const FilterNode *node, const CompactItem *compact)
{
	const Jsonb *item = item_expand(compact);
	FilterOutcome outcome =
		match_node(node, (RecordValue){.container = &item->root});

	item_free_expanded(item, compact);
	return outcome;
}

static FilterOutcome
match_value(const FilterNode *node, RecordValue value)
{
	if (value.json != NULL && value.json->kind == JSON_STORED)
		return match_image(node, value.json->stored);
	if (value.json != NULL ?
			value.json->kind == JSON_ARRAY :
			value.container != NULL && JsonContainerIsArray(value.container))
		return match_elements(node, value);
	return match_node(node, value);
}

bool
filter_matches(const RecordFilter *filter, const Json *record)
{
	return filter == NULL ||
		   match_any(filter->patterns, (RecordValue){.json = record}) !=
			   NO_MATCH;
}
