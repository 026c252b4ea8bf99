/*
 * PartiQL's conditions and operands, by recursive descent.
 *
 *	term		= conjunction {OR conjunction}
 *	conjunction	= negation {AND negation}
 *	negation	= NOT negation | sum [test]
 *	test		= comparator sum | IS [NOT] (MISSING | type)
 *				  | [NOT] BETWEEN sum AND sum | [NOT] IN candidates
 *	candidates	= "[" sum, ... "]" | "(" sum, ... ")" | value
 *	sum			= primary {("+" | "-") primary}
 *	primary		= "(" term ")" | value | word "(" [sum, ...] ")" | path
 *	path		= name {"." name | "[" value "]"}
 *
 * One grammar reads both, and each operator then requires the kind it takes.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "core/expr/check.h"
#include "core/expr/function.h"
#include "core/expr/partiql_parser.h"
#include "core/item/number.h"
#include "core/item/typed.h"
#include "core/messages/expressions.h"

/* What may follow IS.  A name with several rows means any of them. */
static const struct
{
	const char *name;
	ValueType type;
} type_names[] = {
	{"NULL", VALUE_NULL}, {"BOOLEAN", VALUE_BOOL}, {"BOOL", VALUE_BOOL},
	{"STRING", VALUE_S},  {"DECIMAL", VALUE_N},	   {"NUMERIC", VALUE_N},
	{"BLOB", VALUE_B},	  {"LIST", VALUE_L},	   {"TUPLE", VALUE_M},
	{"STRUCT", VALUE_M},  {"BAG", VALUE_SS},	   {"BAG", VALUE_NS},
	{"BAG", VALUE_BS},
};

/* These are PartiQL's other types, which no attribute can have. */
static const char *const foreign_types[] = {
	"BIGINT",	"CHAR",	  "CHARACTER", "CLOB",		"DATE",
	"DEC",		"DOUBLE", "FLOAT",	   "INT",		"INT2",
	"INT4",		"INT8",	  "INTEGER",   "REAL",		"SEXP",
	"SMALLINT", "SYMBOL", "TIME",	   "TIMESTAMP", "VARCHAR",
};

/* These two stand in for a part whose error was deferred. */
static Operand *
stand_in_operand(void)
{
	return operand_of_value(value_new_flag(VALUE_NULL, true));
}

static Condition *
stand_in_condition(void)
{
	return condition_new(CONDITION_OR, NIL);
}

static Operand *
as_operand(Reader *reader, Term term)
{
	if (term.operand != NULL)
		return (Operand *) term.operand;
	reader_defer(reader, MSG_MALFORMED "Expected a value, found a condition");
	return stand_in_operand();
}

static Condition *
as_condition(Reader *reader, Term term)
{
	if (term.condition != NULL)
		return (Condition *) term.condition;
	reader_defer(reader, MSG_MALFORMED "Expected a condition, found a value");
	return stand_in_condition();
}

static Condition *
negate_if(bool negated, Condition *condition)
{
	return negated ? condition_new(CONDITION_NOT, list_make1(condition)) :
					 condition;
}

static PathStep
name_step(Str name)
{
	attribute_name_check(name);
	return (PathStep){name};
}

static PathStep
read_subscript(Reader *reader)
{
	const Value *value = partiql_read_value(reader);
	int64 index;

	reader_expect(reader, "]");
	if (value->type == VALUE_S)
		return name_step(value->text);
	if (value->type != VALUE_N)
		reader_defer(reader,
					 MSG_MALFORMED "A subscript must be a number or a string");
	else if (memchr(value->text.data, '.', value->text.len) != NULL ||
			 !number_scale_to_int64(value->text, 0, &index) || index < 0 ||
			 index > PG_INT32_MAX)
		reader_defer(reader, MSG_SUBSCRIPT_RANGE, STR_ARG(value->text));
	else
		return (PathStep){.index = (int) index};
	return (PathStep){0};
}

const Path *
partiql_read_path(Reader *reader, const char *otherwise)
{
	Path *path = path_of_attribute(
		name_step(reader_name(reader, otherwise)).name);

	for (;;)
	{
		if (reader_take(reader, "."))
			path_append(path,
						name_step(reader_name(reader, MSG_BAD_DOT_COMPONENT)));
		else if (reader_take(reader, "["))
			path_append(path, read_subscript(reader));
		else
			return path;
	}
}

static List *
read_operands(Reader *reader, const char *close)
{
	List *operands = NIL;

	do
		operands = lappend(operands, (Operand *) partiql_read_operand(reader));
	while (reader_take(reader, ","));
	reader_expect(reader, close);
	return operands;
}

List *
partiql_read_arguments(Reader *reader)
{
	bool counts = token_is(&reader->next, "COUNT");

	(void) reader_advance(reader);
	reader_expect(reader, "(");
	if (counts && reader_take(reader, "*"))
	{
		reader_expect(reader, ")");
		return NIL;
	}
	return reader_take(reader, ")") ? NIL : read_operands(reader, ")");
}

char *
partiql_function_name(const Token *name)
{
	return asc_tolower(name->text.data, name->text.len);
}

static Term
read_call(Reader *reader)
{
	Token name = reader->next;
	const Function *function = function_find(name.text, str_equal_folded);
	List *arguments;

	if (function == NULL)
		reader_defer(reader, MSG_UNRECOGNIZED_FUNCTION,
					 partiql_function_name(&name),
					 reader_locate(reader, &name));
	else if ((function->use == IN_UPDATE) != reader->in_update)
		reader_defer(reader,
					 "The function is not allowed %s a SET clause; function: "
					 "%s",
					 reader->in_update ? "in" : "outside",
					 partiql_function_name(&name));

	arguments = partiql_read_arguments(reader);
	if (function == NULL)
		return (Term){stand_in_operand()};
	if (list_length(arguments) != function->arity)
	{
		reader_defer(reader, MSG_WRONG_ARITY, name.text.len,
					 partiql_function_name(&name), list_length(arguments));
		return (Term){stand_in_operand()};
	}

	if (function->use == AS_CONDITION)
		return (Term){.condition = condition_new(function->kind, arguments)};
	return (Term){operand_of_arguments(function->kind, arguments)};
}

static Term
read_primary(Reader *reader)
{
	if (reader_take(reader, "("))
	{
		Term term = partiql_read_term(reader);

		reader_expect(reader, ")");
		return term;
	}
	if (partiql_at_value(reader))
	{
		const Value *value = partiql_read_value(reader);

		if (value_depth(value) > ITEM_MAX_DEPTH)
			item_too_deep();
		return (Term){operand_of_value(value)};
	}
	if (reader_at_call(reader))
		return read_call(reader);
	return (Term){operand_of_path(partiql_read_path(reader, NULL))};
}

/* Steps over an infix operator, which cannot end the statement. */
static bool
take_infix(Reader *reader, const char *text)
{
	if (!reader_take(reader, text))
		return false;
	if (reader_at_end(reader))
		reader_malformed(reader, MSG_MISSING_RIGHT_SIDE);
	return true;
}

static Term
read_sum(Reader *reader)
{
	Term sum = read_primary(reader);

	for (;;)
	{
		OperandKind kind = token_is(&reader->next, "+") ? OPERAND_PLUS :
														  OPERAND_MINUS;
		Operand *left;

		if (!take_infix(reader, operand_name(kind)))
			return sum;
		left = as_operand(reader, sum);
		sum = (Term){
			operand_of_call(kind, left,
							as_operand(reader, read_primary(reader)))};
	}
}

static Condition *
read_foreign_type(Reader *reader)
{
	Token name = reader->next;

	if (!token_is_among(&name, foreign_types, lengthof(foreign_types)))
		reader_malformed(reader, MSG_EXPECTED_TYPE_NAME);
	(void) reader_advance(reader);
	if (token_is(&name, "DOUBLE"))
		reader_expect(reader, "PRECISION");
	if (token_is(&name, "CHARACTER"))
		(void) reader_take(reader, "VARYING");
	reader_defer(reader,
				 "IS cannot test for %.*s, which is no type of DynamoDB's",
				 STR_ARG(name.text));
	return stand_in_condition();
}

static Condition *
read_type_test(Reader *reader, Operand *subject)
{
	bool negated = reader_take(reader, "NOT");
	List *tests = NIL;

	if (reader_take(reader, "MISSING"))
		return condition_new(negated ? CONDITION_EXISTS : CONDITION_NOT_EXISTS,
							 list_make1(subject));
	for (int i = 0; i < (int) lengthof(type_names); i++)
	{
		Operand *name;

		if (!token_is(&reader->next, type_names[i].name))
			continue;
		name = operand_of_value(
			value_new_scalar(VALUE_S, value_type_name(type_names[i].type)));
		tests = lappend(tests, condition_new(CONDITION_HAS_TYPE,
											 list_make2(subject, name)));
	}
	if (tests == NIL)
		return read_foreign_type(reader);
	(void) reader_advance(reader);
	return negate_if(negated, list_length(tests) == 1 ?
								  linitial(tests) :
								  condition_new(CONDITION_OR, tests));
}

static List *
read_candidates(Reader *reader)
{
	const Value *all;
	List *candidates = NIL;

	if (reader_take(reader, "["))
		return read_operands(reader, "]");
	if (reader_take(reader, "("))
		return read_operands(reader, ")");

	all = partiql_read_value(reader);
	if ((all->type != VALUE_L && !type_is_set(all->type)) || all->count == 0)
	{
		reader_defer(reader, "IN needs a list or a set that is not empty");
		return NIL;
	}
	check_candidate_count(PARTIQL_SOURCE, all->count);
	for (int i = 0; i < all->count; i++)
	{
		const Value *one = all->type == VALUE_L ?
							   all->elements[i] :
							   value_new_scalar(set_member_type(all->type),
												all->members[i]);

		candidates = lappend(candidates, operand_of_value(one));
	}
	return candidates;
}

static Condition *
read_membership(Reader *reader, Operand *subject)
{
	bool negated = reader_take(reader, "NOT");
	Operand *lower;
	Operand *upper;

	if (take_infix(reader, "IN"))
		return negate_if(negated, condition_new(CONDITION_IN,
												lcons(subject, read_candidates(
																   reader))));
	if (!take_infix(reader, "BETWEEN"))
		reader_fail(reader, "IN or BETWEEN");
	lower = as_operand(reader, read_sum(reader));
	reader_expect(reader, "AND");
	upper = as_operand(reader, read_sum(reader));
	return negate_if(negated,
					 condition_new(CONDITION_BETWEEN,
								   list_make3(subject, lower, upper)));
}

static bool
take_comparator(Reader *reader, ConditionKind *kind)
{
	for (*kind = CONDITION_EQ; *kind <= CONDITION_GE; (*kind)++)
	{
		if (take_infix(reader, condition_name(*kind)))
			return true;
	}
	*kind = CONDITION_NE;
	return take_infix(reader, "!=");
}

static bool
is_boolean(Term term)
{
	return term.operand != NULL && term.operand->kind == OPERAND_VALUE &&
		   term.operand->value->type == VALUE_BOOL;
}

/* A condition may be compared with a boolean: "c = FALSE" is "NOT c". */
static Condition *
comparison_of(Reader *reader, ConditionKind kind, Term left, Term right)
{
	Term test = left.condition ? left : right;
	Term other = left.condition ? right : left;

	if ((kind == CONDITION_EQ || kind == CONDITION_NE) &&
		test.condition != NULL && is_boolean(other))
		return negate_if(other.operand->value->boolean !=
							 (kind == CONDITION_EQ),
						 as_condition(reader, test));
	return condition_new(kind, list_make2(as_operand(reader, left),
										  as_operand(reader, right)));
}

static Term
read_test(Reader *reader)
{
	Term left = read_sum(reader);
	ConditionKind kind;

	if (take_comparator(reader, &kind))
		return (Term){NULL,
					  comparison_of(reader, kind, left, read_sum(reader))};
	if (reader_take(reader, "IS"))
		return (Term){NULL, read_type_test(reader, as_operand(reader, left))};
	if (token_is(&reader->next, "NOT") || token_is(&reader->next, "IN") ||
		token_is(&reader->next, "BETWEEN"))
		return (Term){NULL, read_membership(reader, as_operand(reader, left))};
	return left;
}

/* Every cycle of the grammar passes through here. */
static Term
read_negation(Reader *reader)
{
	Term term;

	reader_descend(reader);
	if (reader_take(reader, "NOT"))
		term = (Term){NULL,
					  negate_if(true,
								as_condition(reader, read_negation(reader)))};
	else
		term = read_test(reader);
	reader_ascend(reader);
	return term;
}

static Term
read_chain(Reader *reader, ConditionKind kind,
		   Term (*read_part)(Reader *reader))
{
	Term first = read_part(reader);
	List *parts;

	if (!token_is(&reader->next, condition_name(kind)))
		return first;
	parts = list_make1(as_condition(reader, first));
	while (take_infix(reader, condition_name(kind)))
		parts = lappend(parts, as_condition(reader, read_part(reader)));
	return (Term){NULL, condition_new(kind, parts)};
}

static Term
read_conjunction(Reader *reader)
{
	return read_chain(reader, CONDITION_AND, read_negation);
}

Term
partiql_read_term(Reader *reader)
{
	return read_chain(reader, CONDITION_OR, read_conjunction);
}

const Operand *
partiql_read_operand(Reader *reader)
{
	return as_operand(reader, partiql_read_term(reader));
}

const Condition *
partiql_read_condition(Reader *reader)
{
	Term term = partiql_read_term(reader);

	if (token_is(&reader->next, "LIKE") || token_is(&reader->next, "*") ||
		token_is(&reader->next, "/"))
		reader_fail(reader, "a comparison");
	return as_condition(reader, term);
}
