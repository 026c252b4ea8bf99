/*
 * A SELECT list.  Unlike a projection it is flat: each term becomes an
 * attribute of the row, wherever in the item it was found.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/memutils.h"

#include "core/expr/check.h"
#include "core/expr/partiql.h"
#include "core/expr/partiql_parser.h"

/* Nested paths, such as a and a.b, could repeat an item 32 times. */
#define ROW_MAX_BYTES (1024 * 1024)

typedef struct ResultColumn
{
	Str name;
	Term term;
} ResultColumn;

/* a.b[0] is called "b[0]", and the third term, if it is no path, "_3". */
static Str
column_name(Term term, int position)
{
	const Path *path = term.operand ? term.operand->path : NULL;
	StringInfoData name;
	int last;

	if (path == NULL)
		return str_from_cstring(psprintf("_%d", position));

	last = path->length - 1;
	while (step_is_index(path->steps[last]))
		last--;
	if (last == path->length - 1)
		return path->steps[last].name;

	initStringInfo(&name);
	appendStringInfo(&name, "%.*s", STR_ARG(path->steps[last].name));
	while (++last < path->length)
		appendStringInfo(&name, "[%d]", path->steps[last].index);
	return (Str){name.data, name.len};
}

static ResultColumn *
read_column(Reader *reader, int position)
{
	ResultColumn *column = palloc(sizeof(ResultColumn));

	column->term = partiql_read_term(reader);
	if (token_is(&reader->next, "AS"))
		validation_error("Aliasing is not supported");
	if (column->term.operand != NULL)
		check_operand(PARTIQL_SOURCE, column->term.operand);
	else
		check_condition(PARTIQL_SOURCE, column->term.condition);
	column->name = column_name(column->term, position);
	return column;
}

static Str
nth_name(const List *columns, int n)
{
	return ((const ResultColumn *) list_nth(columns, n))->name;
}

static int
compare_columns(const ListCell *a, const ListCell *b)
{
	return name_compare(((const ResultColumn *) lfirst(a))->name,
						((const ResultColumn *) lfirst(b))->name);
}

/* The result is in the order of a map. */
List *
partiql_read_columns(Reader *reader)
{
	List *columns = NIL;

	if (reader_take(reader, "*"))
		return NIL;
	do
		columns = lappend(columns,
						  read_column(reader, list_length(columns) + 1));
	while (reader_take(reader, ","));

	list_sort(columns, compare_columns);
	for (int i = 1; i < list_length(columns); i++)
	{
		if (str_equal(nth_name(columns, i - 1), nth_name(columns, i)))
			validation_error("Duplicate identifiers in select clause: %s",
							 exception_excerpt(nth_name(columns, i)));
	}
	return columns;
}

static List *
term_attributes(Term term)
{
	return term.operand ? operand_attributes(term.operand) :
						  condition_attributes(term.condition);
}

const Projection *
partiql_columns_projection(const List *columns)
{
	List *names = NIL;
	List *paths = NIL;
	const ListCell *cell;

	if (columns == NIL)
		return NULL;
	foreach(cell, columns)
		names = list_concat(names, term_attributes(
									   ((ResultColumn *) lfirst(cell))->term));
	foreach(cell, names)
		paths = lappend(paths, path_of_attribute(*(Str *) lfirst(cell)));
	return projection_new(paths);
}

static const Value *
evaluate_term(Term term, DecodedItem *item)
{
	if (term.operand != NULL)
		return operand_evaluate(term.operand, item);
	return value_new_flag(VALUE_BOOL,
						  condition_evaluate(term.condition, item));
}

static const Value *
evaluate_columns(const List *columns, const Jsonb *item)
{
	DecodedItem decoded = {item};
	int64 bytes = 0;
	const ListCell *cell;
	Value *row = value_new(VALUE_M, list_length(columns));

	row->count = 0;
	foreach(cell, columns)
	{
		const ResultColumn *column = lfirst(cell);
		const Value *value = evaluate_term(column->term, &decoded);

		if (value == NULL)
			continue;
		if ((bytes += value_size(value)) > ROW_MAX_BYTES)
			validation_error("The values that a SELECT takes from one item "
							 "cannot be larger than 1 MB");
		row->attributes[row->count++] = (NamedValue){column->name, value};
	}
	return row;
}

const Jsonb *
partiql_columns_apply(const List *columns, const Jsonb *item)
{
	MemoryContext scratch;
	MemoryContext outer;
	const Value *row;
	const Jsonb *stored;

	if (columns == NIL)
		return item;
	scratch = AllocSetContextCreate(CurrentMemoryContext, "dynamo columns",
									ALLOCSET_DEFAULT_SIZES);
	outer = MemoryContextSwitchTo(scratch);
	row = evaluate_columns(columns, item);
	MemoryContextSwitchTo(outer);
	stored = stored_from_item(row);
	MemoryContextDelete(scratch);
	return stored;
}
