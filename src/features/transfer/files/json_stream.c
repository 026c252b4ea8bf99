/* Steps through JSON that is too large to hold. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "core/item/json_text.h"
#include "core/util/exception.h"
#include "features/transfer/files/json_stream.h"

#define NOT_A_RECORD (-1)

typedef struct Scan
{
	Input *input;
	int at; /* in the input's rest */
	bool is_line;
	bool stops_at_array;
} Scan;

typedef struct Parse
{
	Str text;
	Json *json;
} Parse;

static inline bool
is_space(int c)
{
	return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

int
json_stream_next(Input *input)
{
	int c;

	do
	{
		while (is_space(c = input_peek(input, 0)))
			(void) input_take(input, 1);
	} while (input_skip_mark(input));
	return c;
}

bool
json_stream_looks_like(Input *input, const char *text)
{
	for (int at = 0; *text != '\0'; at++)
	{
		int c = input_peek(input, at);

		if (!is_space(c) && c != (unsigned char) *text++)
			return false;
	}
	return true;
}

static NORETURN void
truncated(const Input *input)
{
	input_error(input, "the file is truncated: it ends inside a JSON value");
}

void
json_stream_expect(Input *input, char punctuation)
{
	int c = json_stream_next(input);

	if (c == EOF)
		truncated(input);
	if (c != punctuation)
		input_error(input, "malformed JSON: expected \"%c\"", punctuation);
	(void) input_take(input, 1);
}

static inline int
take_byte(Scan *scan)
{
	int c = input_peek(scan->input, scan->at++);

	if (c == EOF)
		truncated(scan->input);
	return c;
}

/*
 * Moves from just after a string's opening quote to its end.  Returns false if
 * the line ends first.
 */
static bool
pass_string(Scan *scan)
{
	for (;;)
	{
		int c;

		scan->at += (int) strcspn(input_rest(scan->input).data + scan->at,
								  "\"\\\n");
		c = take_byte(scan);
		if (c == '"')
			return true;
		if (c == '\n')
			break;
		if (c == '\\' && take_byte(scan) == '\n')
			break;
	}
	if (!scan->is_line)
		input_error(scan->input, "malformed JSON: a string has no closing "
								 "quote");
	return false;
}

/* Does the next line start in a way that cannot continue an object? */
static bool
starts_afresh(const Scan *scan)
{
	int c = input_peek(scan->input, scan->at);

	return c != EOF && !is_space(c) && strchr("\",]}", c) == NULL;
}

/* This and measure_until() return the length of the next value. */
static int
measure_container(Scan *scan)
{
	int depth = 0;

	do
	{
		int c = take_byte(scan);

		if (c == '"' && !pass_string(scan))
			break;
		if (c == '[' && depth == 1 && scan->stops_at_array)
			return NOT_A_RECORD;
		if (c == '\n' && scan->is_line && starts_afresh(scan))
			break;
		depth += (c == '{' || c == '[') - (c == '}' || c == ']');
	} while (depth > 0);
	return scan->at;
}

static int
measure_until(Input *input, const char *ends)
{
	int length = 0;
	int c;

	while ((c = input_peek(input, length)) != EOF &&
		   (c == '\0' || strchr(ends, c) == NULL))
		length++;
	return length;
}

Str
json_stream_take_value(Input *input)
{
	int c = json_stream_next(input);
	Scan scan = {input};
	int length;

	if (c == EOF)
		truncated(input);
	if (c == '{' || c == '[' || c == '"')
		length = measure_container(&scan);
	else if (input_peek(input, length = measure_until(input, ",]} \t\r\n")) ==
			 EOF)
		truncated(input);
	if (length == 0)
		input_error(input, "malformed JSON: expected a value before \"%c\"",
					c);
	return input_take(input, length);
}

static void
parse(void *context)
{
	Parse *work = context;

	work->json = json_read(work->text);
}

Json *
json_stream_read_value(Input *input)
{
	Parse work = {str_copy(json_stream_take_value(input))};
	ErrorData *error = input_try(parse, &work);

	if (error != NULL && pg_verifymbstr(work.text.data, work.text.len, true))
		error->message = psprintf("%s of %s", error->message,
								  exception_excerpt(work.text));
	if (error != NULL)
		input_blame(input->path, input->line, error);
	return work.json;
}

bool
json_stream_take_line(Input *input, bool documents, Str *text)
{
	bool is_object = json_stream_next(input) == '{';
	int second = input_peek(input, 1);
	Scan scan = {input, .is_line = second != '\n' && second != '\r',
				 .stops_at_array = documents};
	int length = is_object ? measure_container(&scan) :
							 measure_until(input, "\n");

	if (length == NOT_A_RECORD)
		return false;
	*text = input_take(input, length);
	return true;
}
