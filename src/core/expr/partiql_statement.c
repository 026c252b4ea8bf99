/*
 * PartiQL's statements.
 *
 *	select	= SELECT ("*" | term, ...) FROM name ["." name] [WHERE term]
 *			  [ORDER BY name [ASC | DESC], ...]
 *	exists	= EXISTS "(" select ")"
 *	insert	= INSERT INTO name VALUE value
 *	update	= UPDATE name {SET path "=" term, ... | REMOVE path, ...}
 *			  WHERE term [RETURNING (ALL | MODIFIED) (OLD | NEW) "*"]
 *	delete	= DELETE FROM name WHERE term [RETURNING ALL OLD "*"]
 */
#include "postgres.h"

#include "core/expr/check.h"
#include "core/expr/partiql.h"
#include "core/expr/partiql_parser.h"
#include "core/item/typed.h"

static void
read_target(Reader *reader, Partiql *statement)
{
	statement->table = reader_name(reader);
	if (!reader_take(reader, "."))
		return;
	statement->index = reader_name(reader);
	if (token_is(&reader->next, "."))
		validation_error("A path may contain at most 2 components in the FROM "
						 "clause");
	if (statement->verb != PARTIQL_SELECT)
		validation_error("This operation is not supported on an index");
}

static void
read_where(Reader *reader, Partiql *statement)
{
	if (!reader_take(reader, "WHERE"))
		return;
	statement->where = partiql_read_condition(reader);
	check_condition(PARTIQL_SOURCE, statement->where);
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

		ordering->attribute = reader_name(reader);
		ordering->descending = !reader_take(reader, "ASC") &&
							   reader_take(reader, "DESC");
		statement->order = lappend(statement->order, ordering);
	} while (reader_take(reader, ","));
}

static void
read_select(Reader *reader, Partiql *statement)
{
	statement->columns = partiql_read_columns(reader);
	reader_expect(reader, "FROM");
	read_target(reader, statement);
	read_where(reader, statement);
	read_order(reader, statement);
	if (token_is(&reader->next, "LIMIT"))
		validation_error("Unsupported clause: LIMIT");
}

static void
read_exists(Reader *reader, Partiql *statement)
{
	reader_expect(reader, "(");
	reader_expect(reader, "SELECT");
	read_select(reader, statement);
	reader_expect(reader, ")");
}

static void
read_insert(Reader *reader, Partiql *statement)
{
	reader_expect(reader, "INTO");
	read_target(reader, statement);
	if (token_is(&reader->next, "VALUES") || token_is(&reader->next, "(") ||
		token_is(&reader->next, "<<"))
		validation_error("Unsupported operation: Inserting multiple items in "
						 "a single statement is not supported, use \"INSERT "
						 "INTO tableName VALUE item\" instead");
	reader_expect(reader, "VALUE");

	reader->in_insert = true;
	statement->item = partiql_read_value(reader);
	if (statement->item->type != VALUE_M)
		validation_error("The item to insert must be a tuple");
	if (value_depth(statement->item) - 1 > ITEM_MAX_DEPTH)
		item_too_deep();
}

/* "SET a = set_add(a, s)" is the action "ADD a s". */
static Action *
read_set_change(Reader *reader, ActionKind kind, const Path *path)
{
	const char *function = kind == ACTION_ADD ? "SET_ADD" : "SET_DELETE";
	const Value *members;

	reader_expect(reader, function);
	reader_expect(reader, "(");
	if (path_compare(partiql_read_path(reader), path) != 0)
		validation_error("The first argument to %s must equal the assignment "
						 "value",
						 function);
	reader_expect(reader, ",");
	members = partiql_read_value(reader);
	if (!type_is_set(members->type))
		validation_error("The second argument to %s must be a value with type "
						 "SET",
						 function);
	reader_expect(reader, ")");
	return action_new(kind, path, operand_of_value(members));
}

static Action *
read_action(Reader *reader, bool removes)
{
	const Path *path = partiql_read_path(reader);
	Token after;

	if (removes)
		return action_new(ACTION_REMOVE, path, NULL);
	reader_expect(reader, "=");

	after = reader_peek(reader);
	if (token_is(&reader->next, "SET_ADD") && token_is(&after, "("))
		return read_set_change(reader, ACTION_ADD, path);
	if (token_is(&reader->next, "SET_DELETE") && token_is(&after, "("))
		return read_set_change(reader, ACTION_DELETE, path);
	return action_new(ACTION_SET, path, partiql_read_operand(reader));
}

static const Update *
read_actions(Reader *reader)
{
	List *actions = NIL;

	reader->in_update = true;
	for (;;)
	{
		bool removes = reader_take(reader, "REMOVE");

		if (!removes && !reader_take(reader, "SET"))
			break;
		do
			actions = lappend(actions, read_action(reader, removes));
		while (reader_take(reader, ","));
	}
	reader->in_update = false;

	if (actions == NIL)
		reader_fail(reader, "SET or REMOVE");
	return check_update(PARTIQL_SOURCE, actions);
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
		validation_error("Invalid returning clause: RETURNING %s %s *. Only "
						 "RETURNING ALL OLD * is allowed in DELETE "
						 "statements.",
						 all ? "ALL" : "MODIFIED", old ? "OLD" : "NEW");
	statement->returning = psprintf("%s_%s", all ? "ALL" : "UPDATED",
									old ? "OLD" : "NEW");
}

static void
read_update(Reader *reader, Partiql *statement)
{
	read_target(reader, statement);
	statement->update = read_actions(reader);
	read_where(reader, statement);
	read_returning(reader, statement);
}

static void
read_delete(Reader *reader, Partiql *statement)
{
	reader_expect(reader, "FROM");
	read_target(reader, statement);
	read_where(reader, statement);
	read_returning(reader, statement);
}

static void
read_statement(Reader *reader, Partiql *statement)
{
	static const struct
	{
		const char *keyword;
		void (*read_rest)(Reader *reader, Partiql *statement);
	} verbs[] = {
		[PARTIQL_SELECT] = {"SELECT", read_select},
		[PARTIQL_EXISTS] = {"EXISTS", read_exists},
		[PARTIQL_INSERT] = {"INSERT", read_insert},
		[PARTIQL_UPDATE] = {"UPDATE", read_update},
		[PARTIQL_DELETE] = {"DELETE", read_delete},
	};

	for (int i = 0; i < (int) lengthof(verbs); i++)
	{
		if (reader_take(reader, verbs[i].keyword))
		{
			statement->verb = i;
			verbs[i].read_rest(reader, statement);
			return;
		}
	}
	malformed_statement("Expected data manipulation");
}

Partiql *
partiql_parse(Str text, const Json *parameters)
{
	Reader reader = reader_start(text, parameters);
	Partiql *statement = palloc0(sizeof(Partiql));

	/* The first parameter is then refused, before any is expanded. */
	if (typed_min_size(parameters) > SUBSTITUTIONS_MAX_BYTES)
		reader.parameter_bytes = SUBSTITUTIONS_MAX_BYTES + 1;

	read_statement(&reader, statement);
	(void) reader_take(&reader, ";");
	if (reader.next.kind != TOKEN_END)
		reader_fail(&reader, "the end of the statement");
	if (parameters != NULL && reader.parameters_used < parameters->count)
		validation_error(PARAMETER_COUNT_MISMATCH);
	statement->size = text.len + reader.parameter_bytes;
	return statement;
}
