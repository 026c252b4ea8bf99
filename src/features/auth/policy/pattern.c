/* A string in a policy, with its wildcards and variables worked out. */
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

/*
 * A role has only a name, so each of AWS's ways to name a caller gives that
 * name.
 */
static const char *const caller_variables[] = {
	"aws:username",
	"aws:userid",
	"cognito-identity.amazonaws.com:sub",
	"www.amazon.com:user_id",
	"accounts.google.com:sub",
	"graph.facebook.com:id",
};

static Str
variable_value(Str name, const char *caller)
{
	if (caller == NULL)
		policy_refuse("a variable can be used only in a resource or a "
					  "condition, and with Version 2012-10-17");
	if (str_is(name, "*") || str_is(name, "?") || str_is(name, "$"))
		return name;
	for (int i = 0; i < (int) lengthof(caller_variables); i++)
	{
		if (str_equal_folded(name, str_from_cstring(caller_variables[i])))
			return str_from_cstring(caller);
	}
	policy_refuse("unsupported variable \"%s\"", exception_excerpt(name));
}

static Str
fold(Str text)
{
	return str_from_cstring(
		str_tolower(text.data, text.len, DEFAULT_COLLATION_OID));
}

/* Takes the variable that *rest starts with, and returns its name. */
static Str
take_variable(Str *rest)
{
	if (memchr(rest->data, '}', rest->len) == NULL)
		policy_refuse("unclosed variable \"%s\"", exception_excerpt(*rest));
	(void) str_split(rest, '{');
	return str_split(rest, '}');
}

Pattern *
pattern_compile(Str text, const char *caller, int options)
{
	Pattern *pattern = palloc(sizeof(Pattern));
	StringInfoData bytes;

	Assert(options != (PATTERN_WILDCARDS | PATTERN_FOLDED));
	initStringInfo(&bytes);
	while (text.len > 0)
	{
		char c = text.data[0];

		if (str_starts_with(text, STR("${")))
		{
			Str value = variable_value(take_variable(&text), caller);

			appendBinaryStringInfo(&bytes, value.data, value.len);
			continue;
		}
		if ((options & PATTERN_WILDCARDS) && (c == '*' || c == '?'))
			c = c == '*' ? ANY_RUN : ANY_CHARACTER;
		appendStringInfoChar(&bytes, c);
		text = (Str){text.data + 1, text.len - 1};
	}

	pattern->folded = (options & PATTERN_FOLDED) != 0;
	pattern->bytes = (Str){bytes.data, bytes.len};
	if (pattern->folded)
		pattern->bytes = fold(pattern->bytes);
	else
		pattern->bytes = str_copy(pattern->bytes);
	pfree(bytes.data);
	return pattern;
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
