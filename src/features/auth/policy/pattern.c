/* A string in a policy, with its wildcards and variables. */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/formatting.h"

#include "core/item/escape.h"
#include "core/util/exception.h"
#include "features/auth/policy/pattern.h"

/* UTF-8 never has these bytes, so a compiled pattern needs no escapes. */
#define ANY_RUN '\xFF'
#define ANY_CHARACTER '\xFE'

typedef struct PatternVariable
{
	int offset; /* in the pattern's bytes */
	ConditionKey key;
	Str fallback; /* data is NULL if it has no default */
} PatternVariable;

typedef enum Resolution
{
	VALUE_FOUND,
	VALUE_MISSING,
	VALUE_IN_DOUBT
} Resolution;

static Str
fold(Str text)
{
	return str_from_cstring(
		str_tolower(text.data, text.len, DEFAULT_COLLATION_OID));
}

/* Takes the variable that *rest starts with, and returns what is inside. */
static Str
take_variable(Str *rest)
{
	if (memchr(rest->data, '}', rest->len) == NULL)
		policy_refuse("unclosed variable \"%s\"", exception_excerpt(*rest));
	(void) str_split(rest, '{');
	return str_split(rest, '}');
}

/* Parses "key" or "key, 'default'". */
static PatternVariable *
parse_variable(Str text, int offset)
{
	PatternVariable *variable = palloc0(sizeof(PatternVariable));
	Str rest = text;
	Str name = str_split(&rest, ',');

	variable->offset = offset;
	if (!condition_key_parse(str_trim(name), &variable->key) ||
		variable->key.type == KEY_STRINGS)
		policy_refuse("unsupported variable \"%s\"", exception_excerpt(name));
	if (name.len == text.len)
		return variable;

	rest = str_trim(rest);
	if (rest.len < 2 || rest.data[0] != '\'' ||
		memchr(rest.data + 1, '\'', rest.len - 1) != rest.data + rest.len - 1)
		policy_refuse(
			"the default of variable \"%s\" must be in single quotes",
			exception_excerpt(name));
	variable->fallback = (Str){rest.data + 1, rest.len - 2};
	return variable;
}

static void
add_variable(Pattern *pattern, StringInfo bytes, Str text)
{
	if (str_is(text, "*") || str_is(text, "?") || str_is(text, "$"))
		appendStringInfoChar(bytes, text.data[0]);
	else
		pattern->variables = lappend(pattern->variables,
									 parse_variable(text, bytes->len));
}

Pattern *
pattern_compile(Str text, int options)
{
	Pattern *pattern = palloc0(sizeof(Pattern));
	StringInfoData bytes;

	Assert(!(options & PATTERN_WILDCARDS) || !(options & PATTERN_FOLDED));
	initStringInfo(&bytes);
	while (text.len > 0)
	{
		char c = text.data[0];

		if (str_starts_with(text, STR("${")))
		{
			if (!(options & PATTERN_VARIABLES))
				policy_refuse("a variable can be used only in a resource or a "
							  "condition, and with Version 2012-10-17");
			add_variable(pattern, &bytes, take_variable(&text));
			continue;
		}
		if ((options & PATTERN_WILDCARDS) && (c == '*' || c == '?'))
			c = c == '*' ? ANY_RUN : ANY_CHARACTER;
		appendStringInfoChar(&bytes, c);
		text = (Str){text.data + 1, text.len - 1};
	}

	pattern->folded = (options & PATTERN_FOLDED) != 0;
	pattern->bytes = (Str){bytes.data, bytes.len};
	if (pattern->folded && pattern->variables == NIL)
		pattern->bytes = fold(pattern->bytes);
	else
		pattern->bytes = str_copy(pattern->bytes);
	pfree(bytes.data);
	return pattern;
}

static Resolution
variable_value(const PatternVariable *variable,
			   const ConditionContext *context, Str *value)
{
	const List *values = context_values(context, &variable->key);

	if (context_is_unknown(context, &variable->key) || list_length(values) > 1)
		return VALUE_IN_DOUBT;
	*value = values != NIL ? *(Str *) linitial(values) : variable->fallback;
	if (value->data == NULL)
		return VALUE_MISSING;

	/* A role's name need not be UTF-8, if another database created it. */
	if (memchr(value->data, ANY_RUN, value->len) != NULL ||
		memchr(value->data, ANY_CHARACTER, value->len) != NULL)
		return VALUE_IN_DOUBT;
	return VALUE_FOUND;
}

static Resolution
resolve(const Pattern *pattern, const ConditionContext *context,
		Pattern *resolved)
{
	StringInfoData bytes;
	const ListCell *cell;
	int copied = 0;

	initStringInfo(&bytes);
	foreach(cell, pattern->variables)
	{
		const PatternVariable *variable = lfirst(cell);
		Str value;
		Resolution resolution = variable_value(variable, context, &value);

		if (resolution != VALUE_FOUND)
			return resolution;
		appendBinaryStringInfo(&bytes, pattern->bytes.data + copied,
							   variable->offset - copied);
		appendBinaryStringInfo(&bytes, value.data, value.len);
		copied = variable->offset;
	}
	appendBinaryStringInfo(&bytes, pattern->bytes.data + copied,
						   pattern->bytes.len - copied);

	*resolved = (Pattern){{bytes.data, bytes.len}, NIL, pattern->folded};
	resolved->bytes = pattern->folded ? fold(resolved->bytes) :
										str_copy(resolved->bytes);
	pfree(bytes.data);
	return VALUE_FOUND;
}

static bool
have_variables(const List *patterns)
{
	const ListCell *cell;

	foreach(cell, patterns)
	{
		if (((const Pattern *) lfirst(cell))->variables != NIL)
			return true;
	}
	return false;
}

bool
patterns_resolve(const List **patterns, const ConditionContext *context,
				 bool all_required)
{
	List *usable = NIL;
	const ListCell *cell;

	if (!have_variables(*patterns))
		return true;
	foreach(cell, *patterns)
	{
		Pattern *resolved = palloc(sizeof(Pattern));
		Resolution resolution = resolve(lfirst(cell), context, resolved);

		if (resolution == VALUE_FOUND)
			usable = lappend(usable, resolved);
		else if (resolution == VALUE_IN_DOUBT || all_required)
			return false;
	}
	*patterns = usable;
	return true;
}

static int
character_length(const char *at)
{
	return *at == ESCAPE_BYTE ? 2 : pg_utf_mblen((const unsigned char *) at);
}

/*
 * On a mismatch only the latest "*" needs to match more, so there is no
 * recursion.
 */
static bool
glob_matches(Str glob, Str text)
{
	int g = 0;
	int t = 0;
	int after_run = -1;
	int run_end = 0;

	while (t < text.len)
	{
		if (g < glob.len && glob.data[g] == ANY_RUN)
		{
			after_run = ++g;
			run_end = t;
		}
		else if (g < glob.len && (glob.data[g] == ANY_CHARACTER ||
								  glob.data[g] == text.data[t]))
			t += glob.data[g++] == ANY_CHARACTER ?
					 character_length(text.data + t) :
					 1;
		else if (after_run < 0)
			return false;
		else
		{
			CHECK_FOR_INTERRUPTS();
			run_end += character_length(text.data + run_end);
			t = run_end;
			g = after_run;
		}
	}
	while (g < glob.len && glob.data[g] == ANY_RUN)
		g++;
	return g == glob.len;
}

bool
pattern_matches(const Pattern *pattern, Str text)
{
	return glob_matches(pattern->bytes, pattern->folded ? fold(text) : text);
}

bool
pattern_matches_everything(const Pattern *pattern)
{
	return pattern->bytes.len > 0 && glob_matches(pattern->bytes, STR(""));
}
