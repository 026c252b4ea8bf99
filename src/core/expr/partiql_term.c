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
 *	primary		= "(" term ")" | value | word "(" sum, ... ")" | path
 *	path		= name {"." name | "[" value "]"}
 *
 * One grammar reads both, and each operator then requires the kind it takes.
 */
#include "postgres.h"

#include "core/expr/check.h"
#include "core/expr/function.h"
#include "core/expr/partiql.h"
#include "core/expr/partiql_parser.h"
#include "core/item/typed.h"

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

static Operand *
as_operand(Term term)
{
	if (term.operand == NULL)
		malformed_statement("Expected a value, found a condition");
	return (Operand *) term.operand;
}

static Condition *
as_condition(Term term)
{
	if (term.condition == NULL)
		malformed_statement("Expected a condition, found a value");
	return (Condition *) term.condition;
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
		malformed_statement("A subscript must be a number or a string");
	if (!json_to_integer(json_new_number(value->text), &index) || index < 0 ||
		index > PG_INT32_MAX)
		validation_error("List index is not within the allowable range; "
						 "index: [%.*s]",
						 STR_ARG(value->text));
	return (PathStep){.index = (int) index};
}

const Path *
partiql_read_path(Reader *reader)
{
	Path *path = path_of_attribute(name_step(reader_name(reader)).name);

	for (;;)
	{
		if (reader_take(reader, "."))
			path_append(path, name_step(reader_name(reader)));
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

static const Function *
find_function(const Token *name)
{
	const Function *function = function_find(name->text, str_equal_folded);

	if (function != NULL)
		return function;
	if (token_is(name, "set_add") || token_is(name, "set_delete"))
		validation_error("%.*s can only be the whole value of a SET",
						 STR_ARG(name->text));
	if (token_is(name, "exists"))
		validation_error(EXISTS_MISPLACED);
	validation_error("Unrecognized function: %s",
					 exception_excerpt(name->text));
}

static Term
read_call(Reader *reader)
{
	const Function *function = find_function(&reader->next);
	Str name = reader_advance(reader);
	List *arguments;

	if ((function->use == IN_UPDATE) != reader->in_update)
		validation_error("The function is not allowed %s a SET clause; "
						 "function: %.*s",
						 reader->in_update ? "in" : "outside", STR_ARG(name));
	reader_expect(reader, "(");
	arguments = read_operands(reader, ")");
	if (list_length(arguments) != function->arity)
		validation_error(WRONG_ARITY, STR_ARG(name), list_length(arguments));

	if (function->use == AS_CONDITION)
		return (Term){.condition = condition_new(function->kind, arguments)};
	return (Term){operand_of_arguments(function->kind, arguments)};
}

static Term
read_primary(Reader *reader)
{
	Token after = reader_peek(reader);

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
	if (reader->next.kind == TOKEN_WORD && token_is(&after, "("))
		return read_call(reader);
	return (Term){operand_of_path(partiql_read_path(reader))};
}

static Term
read_sum(Reader *reader)
{
	Term sum = read_primary(reader);

	for (;;)
	{
		OperandKind kind = token_is(&reader->next, "+") ? OPERAND_PLUS :
														  OPERAND_MINUS;

		if (!reader_take(reader, operand_name(kind)))
			return sum;
		sum = (Term){operand_of_call(kind, as_operand(sum),
									 as_operand(read_primary(reader)))};
	}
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
		reader_fail(reader, "MISSING, NULL or a type");
	(void) reader_advance(reader);
	return negate_if(negated, condition_new(CONDITION_OR, tests));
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
		validation_error("IN needs a list or a set that is not empty");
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

	if (reader_take(reader, "IN"))
		return negate_if(negated, condition_new(CONDITION_IN,
												lcons(subject, read_candidates(
																   reader))));
	if (!reader_take(reader, "BETWEEN"))
		reader_fail(reader, "IN or BETWEEN");
	lower = as_operand(read_sum(reader));
	reader_expect(reader, "AND");
	upper = as_operand(read_sum(reader));
	return negate_if(negated,
					 condition_new(CONDITION_BETWEEN,
								   list_make3(subject, lower, upper)));
}

static bool
take_comparator(Reader *reader, ConditionKind *kind)
{
	for (*kind = CONDITION_EQ; *kind <= CONDITION_GE; (*kind)++)
	{
		if (reader_take(reader, condition_name(*kind)))
			return true;
	}
	*kind = CONDITION_NE;
	return reader_take(reader, "!=");
}

static Term
read_test(Reader *reader)
{
	Term left = read_sum(reader);
	ConditionKind kind;

	if (take_comparator(reader, &kind))
	{
		Operand *right = as_operand(read_sum(reader));

		return (Term){NULL, condition_new(kind, list_make2(as_operand(left),
														   right))};
	}
	if (reader_take(reader, "IS"))
		return (Term){NULL, read_type_test(reader, as_operand(left))};
	if (token_is(&reader->next, "NOT") || token_is(&reader->next, "IN") ||
		token_is(&reader->next, "BETWEEN"))
		return (Term){NULL, read_membership(reader, as_operand(left))};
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
					  negate_if(true, as_condition(read_negation(reader)))};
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
	parts = list_make1(as_condition(first));
	while (reader_take(reader, condition_name(kind)))
		parts = lappend(parts, as_condition(read_part(reader)));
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
	return as_operand(partiql_read_term(reader));
}

const Condition *
partiql_read_condition(Reader *reader)
{
	Term term = partiql_read_term(reader);

	if (term.condition == NULL)
		reader_fail(reader, "a comparison");
	return term.condition;
}
