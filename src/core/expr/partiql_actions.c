/*
 * The actions of PartiQL's UPDATE.
 *
 *	actions		= {SET assignment, ... | REMOVE path, ...}
 *	assignment	= path "=" (term | (SET_ADD | SET_DELETE) "(" path "," set ")")
 */
#include "postgres.h"

#include "core/expr/partiql_parser.h"

/* "SET a = set_add(a, s)" is the action "ADD a s". */
static Action *
read_set_change(Reader *reader, ActionKind kind, const Path *path)
{
	const char *function = kind == ACTION_ADD ? "SET_ADD" : "SET_DELETE";
	Token name = reader->next;
	Reader at_parenthesis = *reader;
	List *arguments = partiql_read_arguments(reader);
	const Operand *target;
	const Operand *members;

	if (list_length(arguments) != 2)
	{
		reader_defer(reader, MSG_SET_FUNCTION_ARITY, function,
					 reader_locate(reader, &name));
		return action_new(ACTION_REMOVE, path, NULL);
	}

	target = linitial(arguments);
	members = lsecond(arguments);
	if (target->path == NULL || path_compare(target->path, path) != 0)
		reader_defer(reader, MSG_SET_FUNCTION_TARGET, function,
					 reader_locate(reader, &name));
	if (members->value == NULL || !type_is_set(members->value->type))
	{
		Token first_argument;

		/*
		 * DynamoDB points at the first argument, though it means the second.
		 */
		(void) reader_advance(&at_parenthesis);
		first_argument = reader_peek(&at_parenthesis);
		reader_defer(reader, MSG_SET_FUNCTION_MEMBERS, function,
					 reader_locate(reader, &first_argument));
	}
	return action_new(kind, path, members);
}

static Action *
read_action(Reader *reader, bool removes)
{
	const Path *path = partiql_read_path(reader, MSG_EXPECTED_IDENTIFIER);

	if (removes)
		return action_new(ACTION_REMOVE, path, NULL);
	reader_expect(reader, "=");

	if (token_is(&reader->next, "SET_ADD") && reader_at_call(reader))
		return read_set_change(reader, ACTION_ADD, path);
	if (token_is(&reader->next, "SET_DELETE") && reader_at_call(reader))
		return read_set_change(reader, ACTION_DELETE, path);
	return action_new(ACTION_SET, path, partiql_read_operand(reader));
}

List *
partiql_read_actions(Reader *reader)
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
		reader_malformed(reader, MSG_EXPECTED_VERB);
	return actions;
}
