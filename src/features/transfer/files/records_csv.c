/*
 * Reads CSV, with COPY's reader.
 *
 * COPY is handed one row at a time.  Left to itself it would stop in silence
 * at a line of "\.", join rows at a stray quote, and refuse blank lines and
 * mixed line endings.
 */
#include "postgres.h"

#include "access/table.h"
#include "commands/copy.h"
#include "nodes/makefuncs.h"
#include "utils/backend_progress.h"

#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/item/number.h"
#include "core/table/definition.h"
#include "core/util/exception.h"
#include "features/transfer/files/records.h"

/* The delimiters that DynamoDB's own import takes, the likeliest first. */
#define DELIMITERS ",;\t|: "

#define DECLARATION "sep="
#define QUOTE '"'
#define MAX_COLUMNS 10000

typedef struct CsvColumn
{
	Str name; /* may be empty */
	ValueType type;
} CsvColumn;

typedef struct CsvReader
{
	RecordReader base;
	Input *input;
	char delimiter;
	CopyFromState copy;
	CsvColumn *columns;
	int column_count;

	/* These describe the latest row. */
	bool has_stray_quote;
	char **fields;
	int field_count;
} CsvReader;

/*
 * The text that COPY has yet to read.  It is static because COPY's callback
 * takes no context.
 */
static Str unfed;

static int
feed_copy(void *buffer, int least, int most)
{
	int count = Min(unfed.len, most);

	memcpy(buffer, unfed.data, count);
	unfed = (Str){unfed.data + count, unfed.len - count};
	return count;
}

static bool
ends_row(int c)
{
	return c == '\n' || c == '\r' || c == EOF;
}

/*
 * Given the offset after an opening quote, returns the offset after the
 * closing one.
 */
static int
pass_quoted(Input *input, int at)
{
	for (;;)
	{
		int c = input_peek(input, at++);

		if (c == EOF)
			input_error(input, "the file is truncated, or a quote is never "
							   "closed");
		if (c == QUOTE && input_peek(input, at) != QUOTE)
			return at;
		at += c == QUOTE;
	}
}

static int
measure_row(CsvReader *reader)
{
	int field_start = 0;
	int field_end = -1; /* of the latest quoted field */
	int at = 0;
	int c;

	reader->has_stray_quote = false;
	while (!ends_row(c = input_peek(reader->input, at)))
	{
		if (c == QUOTE && at == field_start)
			at = field_end = pass_quoted(reader->input, at + 1);
		else if (c == reader->delimiter)
			field_start = ++at;
		else
		{
			reader->has_stray_quote |= c == QUOTE || at == field_end;
			at++;
		}
	}
	return at;
}

static void
skip_line_ends(Input *input)
{
	int c;

	while ((c = input_peek(input, 0)) != EOF && ends_row(c))
	{
		input->line += c == '\r' && input_peek(input, 1) != '\n';
		(void) input_take(input, 1);
		(void) input_skip_mark(input);
	}
}

static void
split_fed_row(void *context)
{
	CsvReader *reader = context;

	if (!NextCopyFromRawFields(reader->copy, &reader->fields,
							   &reader->field_count))
		elog(ERROR, "COPY did not read the row");
}

static void
split_row(CsvReader *reader, const FileRecord *row)
{
	StringInfoData text;
	ErrorData *error;

	initStringInfo(&text);
	if (str_is(row->text, "\\."))
		appendStringInfoString(&text, "\"\\.\"");
	else
		appendBinaryStringInfo(&text, row->text.data, row->text.len);
	appendStringInfoChar(&text, '\n');
	unfed = (Str){text.data, text.len};

	error = input_try(split_fed_row, reader);
	if (error != NULL &&
		error->sqlerrcode == ERRCODE_CHARACTER_NOT_IN_REPERTOIRE)
		error->hint =
			memchr(row->text.data, '\0', row->text.len) ?
				"CSV cannot hold a NUL. Save the file as UTF-8, and without any." :
				"Save the file as UTF-8, or name its encoding, as in encoding => 'WIN1252'.";
	if (error != NULL)
		input_blame(reader->input->path, row->line, error);
	pfree(text.data);
}

/* Spreadsheets save an empty row as delimiters. */
static bool
is_blank(const CsvReader *reader, Str text)
{
	for (int i = 0; i < text.len; i++)
	{
		if (text.data[i] != reader->delimiter && text.data[i] != ' ' &&
			text.data[i] != '\t')
			return false;
	}
	return true;
}

static bool
next_row(RecordReader *base, FileRecord *row)
{
	CsvReader *reader = (CsvReader *) base;

	do
	{
		skip_line_ends(reader->input);
		if (input_peek(reader->input, 0) == EOF)
			return false;
		*row = (FileRecord){.line = reader->input->line};
		row->text = input_take(reader->input, measure_row(reader));
	} while (is_blank(reader, row->text));

	if (!reader->has_stray_quote)
		split_row(reader, row);
	return true;
}

/* Returns a field of the latest row, escaped as strings are stored. */
static Str
field_text(const CsvReader *reader, int position)
{
	const char *field = reader->fields[position];

	return escape_encode(str_from_cstring(field ? field : ""));
}

static void
check_row(const CsvReader *reader)
{
	bool is_header = true;

	if (reader->has_stray_quote)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("a field has a stray quote"),
				errhint("Put the whole field in quotes, and double those "
						"inside it."));
	if (reader->field_count != reader->column_count)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the row has %d fields, but the header has %d",
					   reader->field_count, reader->column_count));
	for (int i = 0; is_header && i < reader->column_count; i++)
		is_header = str_equal(field_text(reader, i), reader->columns[i].name);
	if (is_header)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the row repeats the header"));
}

static void
parse_number(void *text)
{
	(void) number_parse(*(Str *) text);
}

static void
parse_binary(void *text)
{
	(void) binary_from_base64(*(Str *) text);
}

/*
 * We check each field here, because the whole item's validation would not say
 * which attribute is wrong.
 */
static void
check_field(const CsvColumn *column, void (*parse)(void *text), Str text)
{
	const ErrorData *error = input_try(parse, &text);
	Exception exception = EXC_VALIDATION;
	const char *message;

	if (error == NULL)
		return;
	message = error->message;
	(void) exception_from_error(error, &exception, &message);
	exception_raise(exception, "Column %.*s: %s", STR_ARG(column->name),
					message);
}

static Json *
typed_field(const CsvColumn *column, Str text)
{
	Json *value = json_new(JSON_OBJECT);
	Json *content = json_new_string(text);

	if (column->type == VALUE_N)
		check_field(column, parse_number, text);
	else if (column->type == VALUE_B)
		check_field(column, parse_binary, text);
	else if (column->type == VALUE_BOOL)
	{
		content = json_new_bool(str_equal_folded(text, STR("true")));
		if (!content->boolean && !str_equal_folded(text, STR("false")))
			validation_error("Column %.*s must be true or false, not %s",
							 STR_ARG(column->name), exception_excerpt(text));
	}
	json_put_str(value, value_type_name(column->type), content);
	return value;
}

static RecordWrite
decode_row(RecordReader *base, const Table *table, const FileRecord *row)
{
	const CsvReader *reader = (CsvReader *) base;
	Json *item = json_new(JSON_OBJECT);

	check_row(reader);
	for (int i = 0; i < reader->column_count; i++)
	{
		const CsvColumn *column = &reader->columns[i];
		Str text = field_text(reader, i);

		if (text.len > 0 && column->name.len == 0)
			validation_error("Column %d has a value, but no name", i + 1);
		if (text.len > 0)
			json_put_str(item, column->name, typed_field(column, text));
	}
	return (RecordWrite){item};
}

static bool
line_has_field(Str line, char delimiter, Str name)
{
	while (line.len > 0)
	{
		Str field = str_trim(str_split(&line, delimiter));

		if (field.len >= 2 && field.data[0] == QUOTE &&
			field.data[field.len - 1] == QUOTE)
			field = (Str){field.data + 1, field.len - 2};
		if (str_equal_folded(field, name))
			return true;
	}
	return false;
}

/*
 * Takes a first line such as "sep=;", which is meant for Excel.  Returns its
 * delimiter, or 0 if there is no such line.
 */
static char
take_declared_delimiter(Input *input)
{
	const int at = (int) strlen(DECLARATION);
	int delimiter;

	skip_line_ends(input);
	for (int i = 0; i < at; i++)
	{
		if (input_peek(input, i) != DECLARATION[i])
			return '\0';
	}
	delimiter = input_peek(input, at);
	if (delimiter <= 0 || strchr(DELIMITERS, delimiter) == NULL ||
		!ends_row(input_peek(input, at + 1)))
		return '\0';
	(void) input_take(input, at + 1);
	return (char) delimiter;
}

/*
 * The header must name the partition key, so we take the delimiter that makes
 * that name a field.
 */
static char
find_delimiter(Input *input, const Table *table)
{
	int length = 0;

	skip_line_ends(input);
	while (!ends_row(input_peek(input, length)))
		length++;
	for (const char *delimiter = DELIMITERS; *delimiter != '\0'; delimiter++)
	{
		if (line_has_field((Str){input_rest(input).data, length}, *delimiter,
						   table->key.attributes[0].name))
			return *delimiter;
	}
	return ',';
}

static DefElem *
copy_option(char *name, char *value)
{
	return makeDefElem(name, (Node *) makeString(value), -1);
}

/*
 * COPY needs a relation to start, but not to split rows, so we close it at
 * once.
 */
static CopyFromState
begin_copy(const Table *table, char delimiter, const Json *encoding)
{
	Relation relation = table_open(table->relid, NoLock);
	List *options =
		list_make3(copy_option("format", "csv"),
				   copy_option("delimiter", pnstrdup(&delimiter, 1)),
				   copy_option("encoding", encoding ?
											   str_to_cstring(encoding->text) :
											   "UTF8"));
	CopyFromState copy = BeginCopyFrom(NULL, relation, NULL, NULL, false,
									   feed_copy, NIL, options);

	pgstat_progress_end_command();
	table_close(relation, NoLock);
	return copy;
}

static Json *
read_header(CsvReader *reader)
{
	Json *names = json_new(JSON_ARRAY);
	FileRecord row;

	if (!next_row(&reader->base, &row))
		input_error(reader->input, "the file has no header");
	if (reader->has_stray_quote)
		input_error(reader->input, "the header has a stray quote");
	reader->base.header = str_copy(row.text);
	for (int i = 0; i < reader->field_count; i++)
		json_append(names, json_new_string(str_copy(field_text(reader, i))));
	return names;
}

static CsvColumn *
find_column(const CsvReader *reader, Str name)
{
	for (int i = 0; i < reader->column_count; i++)
	{
		if (str_equal(reader->columns[i].name, name))
			return &reader->columns[i];
	}
	return NULL;
}

static void
name_columns(CsvReader *reader, const Json *names)
{
	if (names->count == 0 || names->count > MAX_COLUMNS)
		input_error(reader->input, "the header must have 1 to %d columns",
					MAX_COLUMNS);
	reader->columns = palloc(names->count * sizeof(CsvColumn));
	for (int i = 0; i < names->count; i++)
	{
		Str name = names->elements[i]->text;

		if (name.len > 0 && find_column(reader, name) != NULL)
			input_error(reader->input, "the header has \"%s\" twice",
						exception_excerpt(name));
		if (str_trim(name).len != name.len)
			input_error_hint(
				reader->input,
				"Remove the spaces around the delimiters, in every row: they would be part of the names and values.",
				"the header has spaces around \"%s\"",
				exception_excerpt(str_trim(name)));
		reader->columns[reader->column_count++] = (CsvColumn){name, VALUE_S};
	}
}

static CsvColumn *
require_column(const CsvReader *reader, Str name)
{
	CsvColumn *column = find_column(reader, name);

	for (int i = 0; column == NULL && i < reader->column_count; i++)
	{
		if (str_equal_folded(reader->columns[i].name, name))
			input_error_hint(
				reader->input,
				"The case of an attribute's name matters. Change the header.",
				"the header has no column \"%s\", but has \"%s\"",
				exception_excerpt(name),
				exception_excerpt(reader->columns[i].name));
	}
	if (column == NULL)
		input_error_hint(reader->input,
						 "The first row of CSV must name the attributes, "
						 "unless the argument header does.",
						 "read as CSV, the header has no column \"%s\": it "
						 "starts with \"%s\"",
						 exception_excerpt(name),
						 exception_excerpt(reader->columns[0].name));
	return column;
}

/*
 * Key attributes of the table and its indexes get their declared types.  Other
 * columns are strings, unless given says otherwise.
 */
static void
type_columns(const CsvReader *reader, const Table *table, const Json *given)
{
	const Json *keys = json_get(table->definition, "AttributeDefinitions");

	for (int i = 0; i < table->key.count; i++)
		(void) require_column(reader, table->key.attributes[i].name);
	for (int i = 0; i < keys->count; i++)
	{
		CsvColumn *column = find_column(reader,
										attribute_name(keys->elements[i]));

		if (column != NULL)
			value_type_from_name(json_get(keys->elements[i], "AttributeType")
									 ->text,
								 &column->type);
	}
	for (int i = 0; given != NULL && i < given->count; i++)
		value_type_from_name(given->members[i].value->text,
							 &require_column(reader, given->members[i].name)
								  ->type);
}

RecordReader *
records_open_csv(RecordSource source, const Table *table)
{
	const Json *delimiter = json_get(source.options, "delimiter");
	const Json *header = json_get(source.options, "header");
	char declared = header ? '\0' : take_declared_delimiter(source.input);
	CsvReader *reader = palloc(sizeof(CsvReader));

	*reader = (CsvReader){{next_row, decode_row}, source.input, ','};
	if (delimiter != NULL)
		reader->delimiter = delimiter->text.data[0];
	else if (declared != '\0')
		reader->delimiter = declared;
	else if (header == NULL)
		reader->delimiter = find_delimiter(source.input, table);
	reader->copy = begin_copy(table, reader->delimiter,
							  json_get(source.options, "encoding"));

	name_columns(reader, header ? header : read_header(reader));
	type_columns(reader, table, json_get(source.options, "column_types"));
	return &reader->base;
}
