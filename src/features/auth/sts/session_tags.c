/* The rules for a session's tags. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "features/auth/sts/session_tags.h"

const Json *
session_tag_find(const Json *tags, Str key)
{
	for (int i = 0; i < tags->count; i++)
	{
		if (str_equal_folded(tags->members[i].name, key))
			return tags->members[i].value;
	}
	return NULL;
}

/*
 * AWS takes letters, digits and spaces of any script.  This takes all that is
 * not ASCII, since only ASCII's punctuation means anything in a policy.
 */
static bool
is_legal(Str text, int max_characters)
{
	for (int i = 0; i < text.len; i++)
	{
		char c = text.data[i];

		if (!IS_HIGHBIT_SET(c) && !is_letter(c) && !is_digit(c) &&
			(c == '\0' || strchr(" _.:/=+-@", c) == NULL))
			return false;
	}
	return pg_mbstrlen_with_len(text.data, text.len) <= max_characters;
}

const char *
session_tag_add(Json *tags, Str key, Str value)
{
	if (key.len == 0 || !is_legal(key, SESSION_TAG_KEY_MAX) ||
		!is_legal(value, SESSION_TAG_VALUE_MAX))
		return psprintf("A tag's key has 1 to %d characters and its value up "
						"to %d, of letters, digits, spaces and _.:/=+-@",
						SESSION_TAG_KEY_MAX, SESSION_TAG_VALUE_MAX);
	if (key.len >= 4 && str_equal_folded((Str){key.data, 4}, STR("aws:")))
		return "A tag's key cannot start with aws:";
	if (session_tag_find(tags, key) != NULL)
		return psprintf("The session already has the tag %.*s, whose key "
						"ignores case",
						STR_ARG(key));
	if (tags->count == SESSION_TAGS_MAX)
		return psprintf("A session has at most %d tags", SESSION_TAGS_MAX);
	json_put_str(tags, key, json_new_string(value));
	return NULL;
}

char *
session_tags_text(const Json *tags)
{
	StringInfo text = makeStringInfo();

	for (int i = 0; i < tags->count; i++)
		appendStringInfo(text, "%s%.*s=%.*s", i > 0 ? "," : "",
						 STR_ARG(tags->members[i].name),
						 STR_ARG(tags->members[i].value->text));
	return text->data;
}
