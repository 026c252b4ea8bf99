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
	const Operand *operand;
} ResultColumn;

/* a.b[0] is called "b[0]", and the third term, if it is no path, "_3". */
static Str
column_name(const Operand *operand, int position)
{
	const Path *path = operand->path;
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

/* Returns NULL for a condition, or a call of any function but size(). */
static const Operand *
read_column_operand(Reader *reader)
{
	const char *earlier = reader->fault;
	bool is_call = reader_at_call(reader) && !token_is(&reader->next, "size");
	Term term = partiql_read_term(reader);

	if (!is_call && term.operand != NULL)
		return term.operand;

	/* The term is refused as a whole, whatever else is wrong with it. */
	reader->fault = earlier;
	return NULL;
}

static void
read_column(Reader *reader, Partiql *select)
{
	Token first = reader->next;
	const Operand *operand = read_column_operand(reader);

	partiql_read_alias(reader);
	if (operand != NULL)
	{
		ResultColumn *column = palloc(sizeof(ResultColumn));

		*column = (ResultColumn){column_name(operand,
											 list_length(select->columns) + 1),
								 operand};
		select->columns = lappend(select->columns, column);
	}
	else if (select->columns_fault == NULL)
		select->columns_fault = psprintf(MSG_COLUMN_IS_NO_PATH,
										 reader_locate(reader, &first));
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

void
partiql_read_columns(Reader *reader, Partiql *select)
{
	if (reader_take(reader, "*"))
		return;
	do
		read_column(reader, select);
	while (reader_take(reader, ","));

	/* A row is built in the order of a map. */
	list_sort(select->columns, compare_columns);
}

void
partiql_check_columns(const List *columns)
{
	for (int i = 0; i < list_length(columns); i++)
	{
		const ResultColumn *column = list_nth(columns, i);

		check_operand(PARTIQL_SOURCE, column->operand);
		if (i > 0 && str_equal(nth_name(columns, i - 1), column->name))
			validation_error(MSG_DUPLICATE_COLUMN,
							 exception_excerpt(column->name));
	}
}

const Projection *
partiql_columns_projection(const Partiql *select)
{
	List *names = NIL;
	List *paths = NIL;
	const ListCell *cell;

	if (select->columns_fault != NULL)
		validation_error("%s", select->columns_fault);
	if (select->columns == NIL)
		return NULL;
	foreach(cell, select->columns)
		names = list_concat(names,
							operand_attributes(
								((ResultColumn *) lfirst(cell))->operand));
	foreach(cell, names)
		paths = lappend(paths, path_of_attribute(*(Str *) lfirst(cell)));
	return projection_new(paths);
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
		const Value *value = operand_evaluate(column->operand, &decoded);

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
