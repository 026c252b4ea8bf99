/*
 * Turns the text of an expression into a checked tree, by recursive descent.
 *
 *	condition	= conjunction {OR conjunction}
 *	conjunction	= negation {AND negation}
 *	negation	= NOT negation | "(" condition ")" | call | comparison
 *	comparison	= operand (comparator operand
 *						   | BETWEEN operand AND operand | IN arguments)
 *	update		= {SET path "=" sum, ... | REMOVE path, ...
 *				   | ADD path :value, ... | DELETE path :value, ...}
 *	sum			= operand [("+" | "-") operand]
 *	projection	= path, ...
 *	operand		= path | :value | call | "(" operand ")"
 *	call		= word arguments
 *	path		= name {"." name | "[" digits "]"}
 *
 * A "(" or a call may start either a condition or an operand.  What follows
 * the matching ")" tells which, so nothing is parsed twice.
 *
 * DynamoDB reports a syntax error before any other, so the first other fault
 * is kept until the end, and parsing goes on with a stand-in.  The tests that
 * precede that fault are checked first, since the earliest fault wins.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/check.h"
#include "core/expr/function.h"
#include "core/expr/lexer.h"
#include "core/expr/parser.h"
#include "core/expr/reserved.h"
#include "core/messages/expressions.h"

#define EXPRESSION_MAX_BYTES 4096

typedef struct Parser
{
	const char *source;
	Placeholders *placeholders;
	bool in_update;
	const Token *first;
	const Token *next;
	int operators;
	char *fault;
	List *sound_tests; /* the comparisons and calls before the fault */
} Parser;

#define note_fault(parser, ...) \
	((parser)->fault = (parser)->fault ? (parser)->fault : \
										 psprintf(__VA_ARGS__))

static const Operand *read_operand(Parser *parser);
static const Operand *read_sum(Parser *parser);
static Condition *read_condition(Parser *parser);

static NORETURN void
syntax_error(const Parser *parser)
{
	const Token *token = parser->next;
	const Token *from = token > parser->first ? token - 1 : token;
	const Token *to = token;

	if (token->kind == TOKEN_END)
		to = from;
	else if (token[1].kind != TOKEN_END)
		to = token + 1;
	expression_error(parser->source, MSG_SYNTAX,
					 token->kind == TOKEN_END ? "<EOF>" :
												str_to_cstring(token->text),
					 (int) (to->text.data + to->text.len - from->text.data),
					 from->text.data);
}

static bool
take(Parser *parser, const char *text)
{
	if (!token_is(parser->next, text))
		return false;
	parser->next++;
	return true;
}

static bool
take_operator(Parser *parser, const char *text)
{
	if (!take(parser, text))
		return false;
	parser->operators++;
	return true;
}

static void
expect(Parser *parser, const char *text)
{
	if (!take(parser, text))
		syntax_error(parser);
}

static Str
expect_kind(Parser *parser, TokenKind kind)
{
	if (parser->next->kind != kind)
		syntax_error(parser);
	return parser->next++->text;
}

static bool
is_keyword(const Token *token)
{
	static const char *const keywords[] = {"AND", "OR",	 "NOT", "BETWEEN",
										   "IN",  "SET", "ADD", "DELETE"};

	return token_is_among(token, keywords, lengthof(keywords));
}

static Str
read_name(Parser *parser)
{
	Str word;

	if (parser->next->kind == TOKEN_NAME_PLACEHOLDER)
	{
		Str key = parser->next++->text;
		const Value *name = placeholder_use(&parser->placeholders->names, key);

		if (name != NULL)
			return name->text;
		note_fault(parser, MSG_UNDEFINED_NAME, STR_ARG(key));
		return key;
	}

	if (is_keyword(parser->next))
		syntax_error(parser);
	word = expect_kind(parser, TOKEN_WORD);
	if (word_is_reserved(word))
		note_fault(parser, MSG_RESERVED_WORD, STR_ARG(word));
	return word;
}

static int
read_index(Parser *parser)
{
	char *digits = str_to_cstring(expect_kind(parser, TOKEN_DIGITS));
	int64 index = strtoi64(digits, NULL, 10); /* saturates */

	if (index > PG_INT32_MAX)
		note_fault(parser, MSG_LIST_INDEX_RANGE, digits);
	expect(parser, "]");
	return (int) Min(index, PG_INT32_MAX);
}

static Path *
read_path(Parser *parser)
{
	Path *path = path_of_attribute(read_name(parser));

	for (;;)
	{
		if (take(parser, "."))
			path_append(path, (PathStep){read_name(parser)});
		else if (take(parser, "["))
			path_append(path, (PathStep){.index = read_index(parser)});
		else
			return path;
	}
}

static const Operand *
read_value(Parser *parser)
{
	Str key = expect_kind(parser, TOKEN_VALUE_PLACEHOLDER);
	const Value *value = placeholder_use(&parser->placeholders->values, key);

	if (value == NULL)
		note_fault(parser, MSG_UNDEFINED_VALUE, STR_ARG(key));
	return operand_of_value(value);
}

static List *
read_arguments(Parser *parser)
{
	List *arguments = NIL;

	expect(parser, "(");
	do
		arguments = lappend(arguments, (Operand *) read_operand(parser));
	while (take(parser, ","));
	expect(parser, ")");
	return arguments;
}

static bool
at_call(const Parser *parser)
{
	return parser->next->kind == TOKEN_WORD &&
		   token_is(parser->next + 1, "(") && !is_keyword(parser->next);
}

/* Returns the function's kind, which means nothing after a fault. */
static int
read_call(Parser *parser, FunctionUse use, List **arguments)
{
	Str name = parser->next++->text;
	const Function *function = function_find(name, str_equal);

	if (function == NULL)
		note_fault(parser, MSG_UNKNOWN_FUNCTION, STR_ARG(name));
	else if ((function->use == IN_UPDATE) != (use == IN_UPDATE))
		note_fault(parser, MSG_FOREIGN_FUNCTION,
				   use == IN_UPDATE ? "an update" : "a condition",
				   STR_ARG(name));
	else if (function->use != use)
		note_fault(parser, MSG_MISPLACED_FUNCTION, STR_ARG(name));

	parser->operators++;
	*arguments = read_arguments(parser);
	if (function != NULL && function->arity != list_length(*arguments))
		note_fault(parser, MSG_WRONG_ARITY, STR_ARG(name),
				   list_length(*arguments));
	return function ? function->kind : 0;
}

static void
open_group(Parser *parser)
{
	const Token *open = parser->next++;

	if (open[1].close != NULL && open[1].close + 1 == open->close)
		note_fault(parser, MSG_REDUNDANT_PARENTHESES);
}

static const Operand *
read_group(Parser *parser, const Operand *(*read_inside)(Parser *parser))
{
	const Operand *operand;

	open_group(parser);
	operand = read_inside(parser);
	expect(parser, ")");
	return operand;
}

static const Operand *
read_operand(Parser *parser)
{
	List *arguments;
	OperandKind kind;

	check_stack_depth();
	if (parser->next->kind == TOKEN_VALUE_PLACEHOLDER)
		return read_value(parser);
	if (token_is(parser->next, "("))
		return read_group(parser, read_operand);
	if (!at_call(parser))
		return operand_of_path(read_path(parser));

	kind = read_call(parser, parser->in_update ? IN_UPDATE : IN_CONDITION,
					 &arguments);
	return operand_of_arguments(kind, arguments);
}

static const Operand *
read_sum(Parser *parser)
{
	const Token *close = parser->next->close;
	const Operand *left;

	check_stack_depth();
	if (close != NULL && !token_is(close + 1, "+") &&
		!token_is(close + 1, "-"))
		return read_group(parser, read_sum);

	left = read_operand(parser);
	for (OperandKind kind = OPERAND_PLUS; kind <= OPERAND_MINUS; kind++)
	{
		if (take_operator(parser, operand_name(kind)))
			return operand_of_call(kind, left, read_operand(parser));
	}
	return left;
}

static bool
is_comparator(const Token *token, ConditionKind *kind)
{
	for (*kind = CONDITION_EQ; *kind <= CONDITION_IN; (*kind)++)
	{
		if (token_is(token, condition_name(*kind)))
			return true;
	}
	return false;
}

static Condition *
read_comparison(Parser *parser)
{
	List *operands = list_make1((Operand *) read_operand(parser));
	ConditionKind kind;

	if (!is_comparator(parser->next, &kind))
		syntax_error(parser);
	parser->next++;
	parser->operators++;

	if (kind == CONDITION_IN)
		return condition_new(kind,
							 list_concat(operands, read_arguments(parser)));
	operands = lappend(operands, (Operand *) read_operand(parser));
	if (kind == CONDITION_BETWEEN)
	{
		expect(parser, "AND");
		operands = lappend(operands, (Operand *) read_operand(parser));
	}
	return condition_new(kind, operands);
}

static Condition *
note_test(Parser *parser, Condition *test)
{
	if (parser->fault == NULL)
		parser->sound_tests = lappend(parser->sound_tests, test);
	return test;
}

static Condition *
read_negation(Parser *parser)
{
	const Token *open = at_call(parser) ? parser->next + 1 : parser->next;
	Condition *condition;
	ConditionKind kind;
	List *arguments;

	check_stack_depth();
	if (take_operator(parser, "NOT"))
		return condition_new(CONDITION_NOT, list_make1(read_negation(parser)));
	if (!token_is(open, "(") ||
		(open->close != NULL && is_comparator(open->close + 1, &kind)))
		return note_test(parser, read_comparison(parser));

	if (open != parser->next)
	{
		kind = read_call(parser, AS_CONDITION, &arguments);
		return note_test(parser, condition_new(kind, arguments));
	}
	open_group(parser);
	condition = read_condition(parser);
	expect(parser, ")");
	return condition;
}

static Condition *
read_chain(Parser *parser, ConditionKind kind,
		   Condition *(*read_part)(Parser *parser))
{
	List *parts = NIL;

	do
		parts = lappend(parts, read_part(parser));
	while (take_operator(parser, condition_name(kind)));
	return list_length(parts) > 1 ? condition_new(kind, parts) :
									linitial(parts);
}

static Condition *
read_conjunction(Parser *parser)
{
	return read_chain(parser, CONDITION_AND, read_negation);
}

static Condition *
read_condition(Parser *parser)
{
	return read_chain(parser, CONDITION_OR, read_conjunction);
}

static Action *
read_action(Parser *parser, ActionKind kind)
{
	const Path *path = read_path(parser);

	if (kind == ACTION_REMOVE)
		return action_new(kind, path, NULL);
	if (kind != ACTION_SET)
		return action_new(kind, path, read_value(parser));
	expect(parser, "=");
	return action_new(kind, path, read_sum(parser));
}

static ActionKind
read_section_keyword(Parser *parser)
{
	for (ActionKind kind = ACTION_SET; kind <= ACTION_DELETE; kind++)
	{
		if (take(parser, action_name(kind)))
			return kind;
	}
	syntax_error(parser);
}

static Parser
parser_start(const char *source, Str text, Placeholders *placeholders,
			 bool in_update)
{
	Parser parser = {source, placeholders, in_update};

	if (text.len > EXPRESSION_MAX_BYTES && in_update)
		expression_error(source, MSG_UPDATE_TOO_LONG);
	if (text.len > EXPRESSION_MAX_BYTES)
		expression_error(source, MSG_EXPRESSION_TOO_LONG, text.len);
	if (text.len == 0)
		expression_error(source, MSG_EXPRESSION_EMPTY);
	parser.first = parser.next = tokens_scan(text);
	return parser;
}

static void
parser_finish(Parser *parser)
{
	const ListCell *cell;

	if (parser->next->kind != TOKEN_END)
		syntax_error(parser);
	foreach(cell, parser->sound_tests)
		check_condition(parser->source, lfirst(cell));
	if (parser->operators > EXPRESSION_MAX_OPERATORS)
		note_fault(parser, MSG_TOO_MANY_OPERATORS, parser->operators);
	if (parser->fault != NULL)
		expression_error(parser->source, "%s", parser->fault);
}

const Condition *
parse_condition(const char *source, Str text, Placeholders *placeholders)
{
	Parser parser = parser_start(source, text, placeholders, false);
	const Condition *condition = read_condition(&parser);

	parser_finish(&parser);
	return condition;
}

const Update *
parse_update(const char *source, Str text, Placeholders *placeholders)
{
	Parser parser = parser_start(source, text, placeholders, true);
	bool seen[ACTION_DELETE + 1] = {0};
	List *actions = NIL;

	do
	{
		ActionKind kind = read_section_keyword(&parser);

		if (seen[kind])
			note_fault(&parser, MSG_REPEATED_SECTION, action_name(kind));
		seen[kind] = true;
		do
			actions = lappend(actions, read_action(&parser, kind));
		while (take(&parser, ","));
	} while (parser.next->kind != TOKEN_END);

	parser_finish(&parser);
	return check_update(source, actions);
}

const Projection *
parse_projection(const char *source, Str text, Placeholders *placeholders)
{
	Parser parser = parser_start(source, text, placeholders, false);
	List *paths = NIL;

	do
		paths = lappend(paths, read_path(&parser));
	while (take(&parser, ","));
	parser_finish(&parser);
	return check_projection(source, paths);
}
