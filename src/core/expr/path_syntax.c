/* Document paths as SQL functions take them. */
#include "postgres.h"

#include "core/expr/path_syntax.h"
#include "core/item/escape.h"
#include "core/util/exception.h"

typedef struct PathReader
{
	Str text;
	int at;
} PathReader;

static NORETURN void
refuse(const PathReader *reader)
{
	ereport(ERROR,
			errexception(EXC_VALIDATION, "Invalid document path: %s",
						 exception_excerpt(reader->text)),
			errhint("Write a path as a.b[2], and a name that has a dot, "
					"bracket or quote in double quotes."));
}

static inline bool
is_punctuation(char c)
{
	return c == '.' || c == '[' || c == ']' || c == '"';
}

static inline bool
at_end(const PathReader *reader)
{
	return reader->at == reader->text.len;
}

static bool
take(PathReader *reader, char c)
{
	if (at_end(reader) || reader->text.data[reader->at] != c)
		return false;
	reader->at++;
	return true;
}

static Str
read_quoted_name(PathReader *reader)
{
	StringInfoData name;

	initStringInfo(&name);
	for (;;)
	{
		if (at_end(reader))
			refuse(reader);
		if (!take(reader, '"'))
			appendStringInfoChar(&name, reader->text.data[reader->at++]);
		else if (take(reader, '"'))
			appendStringInfoChar(&name, '"');
		else
			return (Str){name.data, name.len};
	}
}

static Str
read_bare_name(PathReader *reader)
{
	int start = reader->at;

	while (!at_end(reader) && !is_punctuation(reader->text.data[reader->at]))
		reader->at++;
	return (Str){reader->text.data + start, reader->at - start};
}

static Str
read_name(PathReader *reader)
{
	Str name = take(reader, '"') ? read_quoted_name(reader) :
								   read_bare_name(reader);

	if (name.len == 0)
		refuse(reader);
	return name;
}

static int
read_index(PathReader *reader)
{
	Str digits = read_bare_name(reader);
	int64 index = 0;

	for (int i = 0; i < digits.len; i++)
	{
		index = index * 10 + (digits.data[i] - '0');
		if (!is_digit(digits.data[i]) || index > PG_INT32_MAX)
			refuse(reader);
	}
	if (digits.len == 0 || !take(reader, ']'))
		refuse(reader);
	return (int) index;
}

Path *
path_parse(Str text)
{
	PathReader reader = {text, 0};
	Path *path;

	escape_check(text);
	path = path_of_attribute(read_name(&reader));
	while (!at_end(&reader))
	{
		if (path->length == ITEM_MAX_DEPTH)
			validation_error("The document path has too many nesting levels");
		if (take(&reader, '.'))
			path_append(path, (PathStep){read_name(&reader)});
		else if (take(&reader, '['))
			path_append(path, (PathStep){.index = read_index(&reader)});
		else
			refuse(&reader);
	}
	return path;
}

void
path_append_name(StringInfo text, Str name)
{
	PathReader reader = {name, 0};

	if (read_bare_name(&reader).len == name.len)
	{
		appendBinaryStringInfo(text, name.data, name.len);
		return;
	}
	appendStringInfoChar(text, '"');
	for (int i = 0; i < name.len; i++)
	{
		if (name.data[i] == '"')
			appendStringInfoChar(text, '"');
		appendStringInfoChar(text, name.data[i]);
	}
	appendStringInfoChar(text, '"');
}
