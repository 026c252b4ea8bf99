/*
 * Finds the keys that a WHERE clause can match, so that it needs no scan.
 *
 * The key's attributes are settled from the left.  For each, we work out which
 * values the clause allows, given those already chosen; if they can be listed,
 * we try each in turn.  The ranges are therefore disjoint and in order.  They
 * may hold more than the clause matches, so it still filters what is read.
 *
 * Each choice goes through the whole clause, whose parameters can be megabytes
 * of values.  So an attribute's values are sorted once, and known from then on
 * by their ranks, which count from 1.
 */
#include "postgres.h"

#include "lib/qunique.h"
#include "miscadmin.h"
#include "nodes/bitmapset.h"
#include "utils/memutils.h"

#include "core/expr/partiql.h"
#include "core/expr/tree.h"
#include "core/util/exception.h"

#define PLAN_MAX_PARTITIONS 50
#define PLAN_MAX_STEPS 1000

/* The ranks that one attribute may have.  {0} allows all. */
typedef struct Domain
{
	bool listed;
	Bitmapset *ranks; /* if listed */

	/* Otherwise: tests, each with the attribute on its left. */
	RangeOperator lower_kind;
	RangeOperator upper_kind;
	int lower;
	int upper;
	int prefix;
} Domain;

/* A test of an attribute against constants, turned to have it on the left. */
typedef struct KeyComparison
{
	ConditionKind kind;
	List *values;
} KeyComparison;

/* What a condition says of the key. */
typedef struct Clause
{
	bool is_or;
	List *parts; /* of an AND or an OR */

	/* Otherwise a test. */
	int position; /* in the key, or -1 if no key range can express it */
	KeyComparison comparison;
	Domain domain; /* once the attribute is ranked */
} Clause;

typedef struct Attribute
{
	List *tests;		  /* of Clause */
	const Value **values; /* by rank; NULL until it is ranked */
	int count;
	int chosen; /* a rank */
} Attribute;

typedef struct Planner
{
	const KeySchema *schema;
	const Clause *where;
	Attribute attributes[KEY_MAX_ATTRIBUTES];
	bool descending[KEY_MAX_ATTRIBUTES];
	int partitions;
	int steps;
	List *ranges;
} Planner;

void
partiql_check_key_type(const KeyAttribute *attribute, const Value *value)
{
	if (value->type != attribute->type)
		validation_error("Key attribute's data type should match its data "
						 "type in table's schema: Key %.*s",
						 STR_ARG(attribute->name));
}

static bool
is_attribute(const Operand *operand, Str name)
{
	return operand->kind == OPERAND_PATH && operand->path->length == 1 &&
		   str_equal(path_attribute(operand->path), name);
}

/* False unless the test is one that a key range can express. */
static bool
find_comparison(const Condition *test, Str name, KeyComparison *found)
{
	int subject;

	if (test->kind == CONDITION_NE || condition_is_logical(test) ||
		(test->kind > CONDITION_IN && test->kind != CONDITION_BEGINS_WITH))
		return false;
	subject = test->kind <= CONDITION_GE &&
			  is_attribute(condition_operand(test, 1), name);
	if (!is_attribute(condition_operand(test, subject), name))
		return false;

	*found = (KeyComparison){subject ? comparison_mirror(test->kind) :
									   test->kind};
	for (int i = 0; i < list_length(test->parts); i++)
	{
		const Value *value = condition_operand(test, i)->value;

		if (i != subject && value == NULL)
			return false;
		if (i != subject)
			found->values = lappend(found->values, (Value *) value);
	}
	return true;
}

static bool
lists_values(const KeyComparison *comparison)
{
	return comparison->kind == CONDITION_EQ ||
		   comparison->kind == CONDITION_IN;
}

static Clause *
clause_of(Planner *planner, const Condition *condition)
{
	Clause *clause = palloc(sizeof(Clause));
	const ListCell *cell;

	check_stack_depth();
	*clause = (Clause){condition->kind == CONDITION_OR, .position = -1};
	if (clause->is_or || condition->kind == CONDITION_AND)
	{
		foreach(cell, condition->parts)
			clause->parts = lappend(clause->parts,
									clause_of(planner, lfirst(cell)));
	}
	for (int i = 0; i < planner->schema->count; i++)
	{
		Attribute *attribute = &planner->attributes[i];

		if (!find_comparison(condition, planner->schema->attributes[i].name,
							 &clause->comparison))
			continue;
		clause->position = i;
		attribute->tests = lappend(attribute->tests, clause);
		break;
	}
	return clause;
}

/* Does the clause allow the attribute only values that it lists? */
static bool
pins(const Clause *clause, int position)
{
	bool any = !clause->is_or;
	const ListCell *cell;

	check_stack_depth();
	if (clause->parts == NIL)
		return clause->position == position &&
			   lists_values(&clause->comparison);
	foreach(cell, clause->parts)
	{
		if (pins(lfirst(cell), position) == any)
			return any;
	}
	return !any;
}

static int
compare_values(const void *left, const void *right, void *unused)
{
	const Value *a = *(const Value *const *) left;
	const Value *b = *(const Value *const *) right;

	return scalar_compare(a->type, a->text, b->text);
}

static int
rank_of(const Attribute *attribute, const Value *value)
{
	const Value **found = bsearch_arg(&value, attribute->values + 1,
									  attribute->count, sizeof(Value *),
									  compare_values, NULL);

	return (int) (found - attribute->values);
}

static Domain
domain_of_comparison(const Attribute *attribute,
					 const KeyComparison *comparison)
{
	int first = rank_of(attribute, linitial(comparison->values));
	Bitmapset *ranks = NULL;
	const ListCell *cell;

	switch (comparison->kind)
	{
		case CONDITION_LT:
			return (Domain){.upper_kind = RANGE_LT, .upper = first};
		case CONDITION_LE:
			return (Domain){.upper_kind = RANGE_LE, .upper = first};
		case CONDITION_GT:
			return (Domain){.lower_kind = RANGE_GT, .lower = first};
		case CONDITION_GE:
			return (Domain){.lower_kind = RANGE_GE, .lower = first};
		case CONDITION_BETWEEN:
			return (Domain){.lower_kind = RANGE_GE,
							.lower = first,
							.upper_kind = RANGE_LE,
							.upper = rank_of(attribute,
											 lsecond(comparison->values))};
		case CONDITION_BEGINS_WITH:
			return (Domain){.prefix = first};
		default:
			foreach(cell, comparison->values)
				ranks = bms_add_member(ranks,
									   rank_of(attribute, lfirst(cell)));
			return (Domain){true, ranks};
	}
}

static void
rank_values(Attribute *attribute, const KeyAttribute *key)
{
	List *given = NIL;
	const Value **sorted;
	const ListCell *cell;

	foreach(cell, attribute->tests)
		given = list_concat(given,
							((Clause *) lfirst(cell))->comparison.values);

	/* Rank 0 stands for no value. */
	attribute->values = palloc0((list_length(given) + 1) * sizeof(Value *));
	sorted = attribute->values + 1;
	foreach(cell, given)
	{
		partiql_check_key_type(key, lfirst(cell));
		sorted[foreach_current_index(cell)] = lfirst(cell);
	}
	qsort_interruptible(sorted, list_length(given), sizeof(Value *),
						compare_values, NULL);
	attribute->count = (int) qunique_arg(sorted, list_length(given),
										 sizeof(Value *), compare_values,
										 NULL);

	foreach(cell, attribute->tests)
	{
		Clause *test = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		test->domain = domain_of_comparison(attribute, &test->comparison);
	}
}

static Domain
domain_of_test(const Planner *planner, const Clause *test, int position)
{
	if (test->position == position)
		return test->domain;
	if (test->position < 0 || test->position > position)
		return (Domain){0};

	/* A test that rules out a value already chosen allows nothing. */
	return (Domain){test->domain.listed &&
					!bms_is_member(planner->attributes[test->position].chosen,
								   test->domain.ranks)};
}

static Domain
intersect(Domain a, Domain b)
{
	if (a.listed && b.listed)
		return (Domain){true, bms_intersect(a.ranks, b.ranks)};
	if (a.listed || b.listed)
		return a.listed ? a : b;

	if (b.lower > a.lower)
	{
		a.lower = b.lower;
		a.lower_kind = b.lower_kind;
	}
	if (b.upper != 0 && (a.upper == 0 || b.upper < a.upper))
	{
		a.upper = b.upper;
		a.upper_kind = b.upper_kind;
	}
	if (a.prefix == 0)
		a.prefix = b.prefix;
	a.listed = a.upper != 0 && a.lower > a.upper;
	return a;
}

/* Changes a's set, and never returns b's, which may be a test's own. */
static Domain
unite(Domain a, Domain b)
{
	if (a.listed && b.listed)
		return (Domain){true, bms_add_members(a.ranks, b.ranks)};
	if (a.listed && bms_is_empty(a.ranks))
		return b;
	return b.listed && bms_is_empty(b.ranks) ? a : (Domain){0};
}

/* What the clause allows an attribute, given those chosen before it. */
static Domain
domain_of(const Planner *planner, const Clause *clause, int position)
{
	Domain domain = {.listed = clause->is_or};
	const ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (clause->parts == NIL)
		return domain_of_test(planner, clause, position);
	foreach(cell, clause->parts)
	{
		Domain part = domain_of(planner, lfirst(cell), position);

		domain = clause->is_or ? unite(domain, part) : intersect(domain, part);
	}
	return domain;
}

/* Of the sets that a step builds, only its result is kept. */
static Domain
next_domain(Planner *planner, int position)
{
	MemoryContext scratch;
	MemoryContext outer;
	Domain domain;

	if (planner->attributes[position].values == NULL)
		rank_values(&planner->attributes[position],
					&planner->schema->attributes[position]);

	scratch = AllocSetContextCreate(CurrentMemoryContext, "dynamo key plan",
									ALLOCSET_SMALL_SIZES);
	outer = MemoryContextSwitchTo(scratch);
	domain = domain_of(planner, planner->where, position);
	MemoryContextSwitchTo(outer);
	domain.ranks = bms_copy(domain.ranks);
	MemoryContextDelete(scratch);
	return domain;
}

static void
bound_range(KeyRange *range, const Attribute *attribute, const Domain *domain)
{
	const Value *lower = attribute->values[domain->lower];
	const Value *upper = attribute->values[domain->upper];

	if (domain->prefix != 0)
	{
		range->range = RANGE_BEGINS_WITH;
		range->operands[0] = attribute->values[domain->prefix];
	}
	else if (lower != NULL && upper != NULL)
	{
		range->range = RANGE_BETWEEN;
		range->operands[0] = lower;
		range->operands[1] = upper;
	}
	else
	{
		range->range = lower ? domain->lower_kind : domain->upper_kind;
		range->operands[0] = lower ? lower : upper;
	}
}

static KeyRange *
add_range(Planner *planner, const KeyRange *chosen)
{
	KeyRange *range = palloc(sizeof(KeyRange));

	*range = *chosen;
	planner->ranges = lappend(planner->ranges, range);
	return range;
}

static void
count_step(Planner *planner, const KeyRange *chosen)
{
	planner->partitions += chosen->equal_count ==
						   planner->schema->partition_count;
	if (planner->partitions > PLAN_MAX_PARTITIONS ||
		++planner->steps > PLAN_MAX_STEPS)
		validation_error("Too many decomposed read operations for a given "
						 "query.");
}

static void
add_ranges(Planner *planner, KeyRange chosen)
{
	int position = chosen.equal_count;
	Attribute *attribute;
	Domain domain;
	int rank = -1;

	if (position == planner->schema->count)
	{
		(void) add_range(planner, &chosen);
		return;
	}
	attribute = &planner->attributes[position];
	domain = next_domain(planner, position);
	if (!domain.listed)
	{
		bound_range(add_range(planner, &chosen), attribute, &domain);
		return;
	}

	chosen.equal_count++;
	while ((rank = planner->descending[position] ?
					   bms_prev_member(domain.ranks, rank) :
					   bms_next_member(domain.ranks, rank)) >= 0)
	{
		attribute->chosen = rank;
		chosen.equal[position] = attribute->values[rank];
		count_step(planner, &chosen);
		add_ranges(planner, chosen);
	}
	bms_free(domain.ranks);
}

static bool
names_partitions(const Planner *planner)
{
	for (int i = 0; i < planner->schema->partition_count; i++)
	{
		if (!pins(planner->where, i))
			return false;
	}
	return true;
}

static int
key_position(const KeySchema *schema, Str name)
{
	for (int i = 0; i < schema->count; i++)
	{
		if (str_equal(schema->attributes[i].name, name))
			return i;
	}
	validation_error("Variable reference %s in ORDER BY clause must be part "
					 "of the primary key",
					 exception_excerpt(name));
}

/* All sort attributes are read in one direction. */
static void
set_directions(Planner *planner, const List *order)
{
	const KeySchema *schema = planner->schema;
	const ListCell *cell;

	foreach(cell, order)
	{
		const Ordering *ordering = lfirst(cell);
		int position = key_position(schema, ordering->attribute);

		planner->descending[position] = ordering->descending;
		for (int i = schema->partition_count;
			 position >= schema->partition_count && i < schema->count; i++)
			planner->descending[i] = ordering->descending;
	}
}

/* Equal values share a rank, and so an address. */
static bool
is_constant(const List *ranges, int position)
{
	const ListCell *cell;

	foreach(cell, ranges)
	{
		const KeyRange *range = lfirst(cell);
		const KeyRange *first = linitial(ranges);

		if (position >= range->equal_count ||
			range->equal[position] != first->equal[position])
			return false;
	}
	return true;
}

/* Nothing is sorted afterwards, so the ranges must give the order asked. */
static void
check_order(const Planner *planner, const List *order)
{
	const ListCell *cell;
	int next = 0;

	foreach(cell, order)
	{
		const Ordering *ordering = lfirst(cell);
		int position = key_position(planner->schema, ordering->attribute);

		if (is_constant(planner->ranges, position))
			continue;
		while (next < position && is_constant(planner->ranges, next))
			next++;
		if (next < position && next < planner->schema->partition_count)
			validation_error("Must have hash key in ORDER BY clause when more "
							 "than one hash key condition specified in WHERE "
							 "clause.");
		if (next++ != position ||
			planner->descending[position] != ordering->descending)
			validation_error("ORDER BY must follow the order of the key, with "
							 "all sort key attributes in one direction");
	}
}

KeyPlan
partiql_plan_keys(const Partiql *statement, const KeySchema *schema)
{
	Planner planner = {schema};

	if (statement->order != NIL && statement->where == NULL)
		validation_error("Must have WHERE clause in the statement when using "
						 "ORDER BY clause.");
	if (statement->where != NULL)
		planner.where = clause_of(&planner, statement->where);
	if (planner.where == NULL || !names_partitions(&planner))
	{
		if (statement->order != NIL)
			validation_error("Must have at least one non-optional hash key "
							 "condition in WHERE clause when using ORDER BY "
							 "clause.");
		return (KeyPlan){.scan = true};
	}

	set_directions(&planner, statement->order);
	add_ranges(&planner, (KeyRange){0});
	check_order(&planner, statement->order);
	return (KeyPlan){false, planner.ranges,
					 schema->count > schema->partition_count &&
						 planner.descending[schema->count - 1],
					 statement->where->kind == CONDITION_OR};
}

const Value *
partiql_single_key(const Partiql *statement, const KeySchema *schema)
{
	const List *ranges = partiql_plan_keys(statement, schema).ranges;
	const KeyRange *range = list_length(ranges) == 1 ? linitial(ranges) : NULL;
	Value *key;

	if (range == NULL || range->equal_count < schema->count)
		return NULL;
	key = value_new(VALUE_M, schema->count);
	for (int i = 0; i < schema->count; i++)
		key->attributes[i] = (NamedValue){schema->attributes[i].name,
										  range->equal[i]};
	map_sort(key);
	return key;
}

/* For a clause that names one item: does it say nothing else about it? */
static bool
tests_only_key(const Condition *where, const KeySchema *schema)
{
	const ListCell *cell;

	if (where->kind != CONDITION_AND)
		return schema->count == 1 && where->kind == CONDITION_EQ;
	foreach(cell, where->parts)
	{
		if (((const Condition *) lfirst(cell))->kind != CONDITION_EQ)
			return false;
	}
	return list_length(where->parts) == schema->count;
}

const Condition *
partiql_write_condition(const Partiql *statement, const KeySchema *schema)
{
	Operand *key = operand_of_path(
		path_of_attribute(schema->attributes[0].name));
	Condition *absent = condition_new(CONDITION_NOT_EXISTS, list_make1(key));

	if (statement->verb == PARTIQL_INSERT)
		return absent;

	/* WHERE tests the key, so it is false of an absent item. */
	if (statement->verb != PARTIQL_DELETE)
		return statement->where;
	if (tests_only_key(statement->where, schema))
		return NULL;
	return condition_new(CONDITION_OR,
						 list_make2(absent, (Condition *) statement->where));
}
