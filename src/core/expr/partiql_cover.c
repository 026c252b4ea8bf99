/*
 * Finds key ranges that cover any WHERE clause which names its partitions.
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

#include "core/expr/partiql_planner.h"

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

/* What a condition says of the key. */
typedef struct Clause
{
	bool is_or;
	List *parts; /* of an AND or an OR */

	/* Otherwise a test. */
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
	List *ranges;
} Planner;

static Clause *
clause_of(Planner *planner, const Condition *condition)
{
	Clause *clause = palloc(sizeof(Clause));
	const ListCell *cell;

	check_stack_depth();
	*clause = (Clause){condition->kind == CONDITION_OR,
					   .comparison = key_comparison_of(condition,
													   planner->schema)};
	foreach(cell, condition_is_chain(condition) ? condition->parts : NIL)
		clause->parts = lappend(clause->parts,
								clause_of(planner, lfirst(cell)));
	if (clause->comparison.position != NO_POSITION)
	{
		Attribute *attribute =
			&planner->attributes[clause->comparison.position];

		attribute->tests = lappend(attribute->tests, clause);
	}
	return clause;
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
	int tested = test->comparison.position;

	if (tested == position)
		return test->domain;
	if (tested == NO_POSITION || tested > position)
		return (Domain){0};

	/* A test that rules out a value already chosen allows nothing. */
	return (Domain){test->domain.listed &&
					!bms_is_member(planner->attributes[tested].chosen,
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

	if (list_length(planner->ranges) == PLAN_MAX_RANGES)
		validation_error(MSG_TOO_MANY_READS);
	*range = *chosen;
	planner->ranges = lappend(planner->ranges, range);
	return range;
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

	if (position == PARTITION_POSITION &&
		bms_num_members(domain.ranks) > PLAN_MAX_PARTITIONS)
		validation_error(MSG_TOO_MANY_READS);
	chosen.equal_count++;
	while ((rank = bms_next_member(domain.ranks, rank)) >= 0)
	{
		attribute->chosen = rank;
		chosen.equal[position] = attribute->values[rank];
		add_ranges(planner, chosen);
	}
	bms_free(domain.ranks);
}

List *
partiql_covering_ranges(const Condition *where, const KeySchema *schema)
{
	Planner planner = {schema};

	planner.where = clause_of(&planner, where);
	add_ranges(&planner, (KeyRange){0});
	return planner.ranges;
}
