/*
 * PartiQL's statements.
 *
 *	select		= SELECT ("*" | term, ...) FROM name ["." name] [WHERE term]
 *				  [ORDER BY name [ASC | DESC], ...]
 *	exists		= EXISTS "(" select ")"
 *	insert		= INSERT INTO name VALUE value
 *	update		= UPDATE name actions WHERE term [returning]
 *				  | FROM name WHERE term actions [returning]
 *	delete		= DELETE FROM name WHERE term [returning]
 *	returning	= RETURNING (ALL | MODIFIED) (OLD | NEW) "*"
 */
#include "postgres.h"

#include "core/expr/check.h"
#include "core/expr/partiql_parser.h"
#include "core/item/typed.h"

/* A statement that has been read, but not yet checked. */
typedef struct Draft
{
	Partiql *statement;
	List *actions;
} Draft;

void
partiql_read_alias(Reader *reader)
{
	if (!reader_take(reader, "AS") && !reader_at_name(reader))
		return;
	(void) reader_name(reader, NULL);
	reader_defer(reader, MSG_ALIASING);
}

static Str
read_component(Reader *reader, const char *otherwise)
{
	Str name = reader_name(reader, otherwise);

	if (name.len == 0)
		reader_defer(reader, MSG_EMPTY_COMPONENT);
	return name;
}

static void
read_target(Reader *reader, Partiql *statement, const char *otherwise)
{
	statement->table = read_component(reader, otherwise);
	if (reader_take(reader, "."))
		statement->index = read_component(reader, MSG_BAD_DOT_COMPONENT);
	while (reader_take(reader, "."))
	{
		(void) read_component(reader, MSG_BAD_DOT_COMPONENT);
		reader_defer(reader, MSG_TOO_MANY_COMPONENTS);
	}

	if (statement->index.data != NULL && statement->verb == PARTIQL_INSERT)
		reader_defer(reader, MSG_INSERT_INTO_INDEX);
	if (statement->index.data != NULL && statement->verb != PARTIQL_SELECT)
		reader_defer(reader, MSG_WRITE_TO_INDEX);
	if (statement->verb != PARTIQL_INSERT)
		partiql_read_alias(reader);
}

static void
read_where(Reader *reader, Partiql *statement)
{
	if (reader_take(reader, "WHERE"))
		statement->where = partiql_read_condition(reader);
}

static void
read_order(Reader *reader, Partiql *statement)
{
	if (!reader_take(reader, "ORDER"))
		return;
	reader_expect(reader, "BY");
	do
	{
		Ordering *ordering = palloc(sizeof(Ordering));

		ordering->attribute = reader_name(reader, NULL);
		ordering->descending = !reader_take(reader, "ASC") &&
							   reader_take(reader, "DESC");
		statement->order = lappend(statement->order, ordering);
	} while (reader_take(reader, ","));
}

static void
read_select(Reader *reader, Draft *draft)
{
	partiql_read_columns(reader, draft->statement);
	reader_expect(reader, "FROM");
	read_target(reader, draft->statement, NULL);
	read_where(reader, draft->statement);
	read_order(reader, draft->statement);
	if (reader_take(reader, "LIMIT"))
	{
		reader_defer(reader, MSG_LIMIT_CLAUSE);
		(void) partiql_read_term(reader);
	}
}

static void
read_exists(Reader *reader, Draft *draft)
{
	reader_expect(reader, "(");
	reader_expect(reader, "SELECT");
	read_select(reader, draft);
	reader_expect(reader, ")");
	if (draft->statement->columns_fault != NULL)
		reader_defer(reader, "%s", draft->statement->columns_fault);
}

static void
read_insert(Reader *reader, Draft *draft)
{
	const Value *item;

	reader_expect(reader, "INTO");
	read_target(reader, draft->statement, MSG_EXPECTED_IDENTIFIER);
	if (token_is(&reader->next, "VALUES") || token_is(&reader->next, "(") ||
		token_is(&reader->next, "<<"))
		validation_error(MSG_INSERT_MANY);
	if (reader_at_name(reader))
		reader_malformed(reader, MSG_LEFTOVER_TOKEN);
	reader_expect(reader, "VALUE");

	reader->in_insert = true;
	item = partiql_read_value(reader);
	if (item->type != VALUE_M)
		reader_defer(reader, "The item to insert must be a tuple");
	if (value_depth(item) - 1 > ITEM_MAX_DEPTH)
		item_too_deep();
	draft->statement->item = item;
}

static bool
read_either(Reader *reader, const char *first, const char *second)
{
	if (reader_take(reader, first))
		return true;
	if (!reader_take(reader, second))
		reader_fail(reader, psprintf("%s or %s", first, second));
	return false;
}

static void
read_returning(Reader *reader, Partiql *statement)
{
	bool all;
	bool old;

	if (!reader_take(reader, "RETURNING"))
		return;
	all = read_either(reader, "ALL", "MODIFIED");
	old = read_either(reader, "OLD", "NEW");
	reader_expect(reader, "*");

	if (statement->verb == PARTIQL_DELETE && !(all && old))
		reader_defer(reader, MSG_DELETE_RETURNING, all ? "ALL" : "MODIFIED",
					 old ? "OLD" : "NEW");
	statement->returning = psprintf("%s_%s", all ? "ALL" : "UPDATED",
									old ? "OLD" : "NEW");
}

static void
read_update(Reader *reader, Draft *draft)
{
	read_target(reader, draft->statement, NULL);
	draft->actions = partiql_read_actions(reader);
	read_where(reader, draft->statement);
	read_returning(reader, draft->statement);
}

static void
read_from_first_update(Reader *reader, Draft *draft)
{
	read_target(reader, draft->statement, NULL);
	read_where(reader, draft->statement);
	draft->actions = partiql_read_actions(reader);
	read_returning(reader, draft->statement);
}

static void
read_delete(Reader *reader, Draft *draft)
{
	reader_expect(reader, "FROM");
	read_target(reader, draft->statement, MSG_EXPECTED_IDENTIFIER);
	read_where(reader, draft->statement);
	read_returning(reader, draft->statement);
}

/* To PartiQL any expression is a statement, though DynamoDB runs none. */
static NORETURN void
refuse_expression(Reader *reader)
{
	Token after = reader_peek(reader);

	if (!reader_at_name(reader) || !token_is(&after, "IS"))
		reader_malformed(reader, MSG_EXPECTED_VERB);
	(void) partiql_read_term(reader);
	if (!reader_at_end(reader))
		reader_malformed(reader, MSG_LEFTOVER_TOKEN);
	validation_error(MSG_BARE_TYPE_TEST);
}

static void
read_statement(Reader *reader, Draft *draft)
{
	static const struct
	{
		const char *keyword;
		PartiqlVerb verb;
		void (*read_rest)(Reader *reader, Draft *draft);
	} forms[] = {
		{"SELECT", PARTIQL_SELECT, read_select},
		{"EXISTS", PARTIQL_EXISTS, read_exists},
		{"INSERT", PARTIQL_INSERT, read_insert},
		{"UPDATE", PARTIQL_UPDATE, read_update},
		{"FROM", PARTIQL_UPDATE, read_from_first_update},
		{"DELETE", PARTIQL_DELETE, read_delete},
	};

	for (int i = 0; i < (int) lengthof(forms); i++)
	{
		if (reader_take(reader, forms[i].keyword))
		{
			draft->statement->verb = forms[i].verb;
			forms[i].read_rest(reader, draft);
			return;
		}
	}
	refuse_expression(reader);
}

static void
check_draft(const Draft *draft)
{
	Partiql *statement = draft->statement;

	partiql_check_columns(statement->columns);
	if (draft->actions != NIL)
		statement->update = check_update(PARTIQL_SOURCE, draft->actions);
	if (statement->where != NULL)
		check_condition(PARTIQL_SOURCE, statement->where);
}

Partiql *
partiql_parse(Str text, const Json *parameters)
{
	int64 size = text.len;
	List *values = partiql_parse_parameters(text, parameters, &size);
	Reader reader = reader_start(text);
	Draft draft = {palloc0(sizeof(Partiql))};

	reader.parameters = values;
	read_statement(&reader, &draft);
	if (!reader_at_end(&reader))
		reader_malformed(&reader, MSG_LEFTOVER_TOKEN);

	if (reader.parameters_used != list_length(values))
		validation_error(MSG_PARAMETER_COUNT);
	if (reader.fault != NULL)
		validation_error("%s", reader.fault);
	check_draft(&draft);
	draft.statement->size = size;
	return draft.statement;
}

const Partiql *
partiql_skim(Str text)
{
	Reader reader = reader_start(text);
	Draft draft = {palloc0(sizeof(Partiql))};

	read_statement(&reader, &draft);
	return draft.statement;
}
