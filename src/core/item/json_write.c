/*
 * Writes JSON text.
 *
 * Stored items are most of any reply, so they are written straight from their
 * containers.  JsonbToCString() takes five times as long, and would not undo
 * the stored form of strings.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/item/container.h"
#include "core/item/escape.h"
#include "core/item/json_string.h"
#include "core/item/json_text.h"
#include "core/item/number.h"
#include "core/item/packer.h"

static inline void
write_bytes(StringInfo out, Str bytes)
{
	if (out->maxlen - out->len <= bytes.len)
		enlargeStringInfo(out, bytes.len);
	memcpy(out->data + out->len, bytes.data, bytes.len);
	out->len += bytes.len;
}

static inline void
write_char(StringInfo out, char c)
{
	write_bytes(out, (Str){&c, 1});
}

static void
write_escape(StringInfo out, char c)
{
	static const char digits[] = "0123456789abcdef";

	write_char(out, '\\');
	if (c == '"' || c == '\\')
		write_char(out, c);
	else if (c == '\n')
		write_char(out, 'n');
	else
		write_bytes(out, (Str){(char[]){'u', '0', '0', digits[c >> 4],
										digits[c & 15]},
							   5});
}

static void
write_escaped_string(StringInfo out, Str text)
{
	const char *end = text.data + text.len;

	write_char(out, '"');
	for (const char *at = text.data;; at++)
	{
		const char *start = at;

		at = json_skip_plain(at, end);
		write_bytes(out, (Str){start, (int) (at - start)});
		if (at == end)
			break;

		/* An error's text may hold a U+0001 that starts no escape. */
		if (*at == ESCAPE_BYTE && at + 1 < end && (at[1] == 1 || at[1] == 2))
			write_escape(out, (char) (*++at - 1));
		else
			write_escape(out, *at);
	}
	write_char(out, '"');
}

static inline void
write_string(StringInfo out, Str text)
{
	const char *end = text.data + text.len;
	char *to;

	if (json_skip_plain(text.data, end) != end)
	{
		write_escaped_string(out, text);
		return;
	}
	to = pack_reserve(out, text.len + 2);
	to[0] = to[text.len + 1] = '"';
	memcpy(to + 1, text.data, text.len);
}

static void write_container(StringInfo out, const JsonbContainer *container);

static inline void
write_entry(StringInfo out, ContainerEntry entry)
{
	ValueType type;
	Str text;

	if (entry_is_typed_scalar(entry, &type, &text))
	{
		write_bytes(out,
					(Str){(char[]){'{', '"', text.data[-1], '"', ':'}, 5});
		write_string(out, text);
		write_char(out, '}');
	}
	else if (JBE_ISSTRING(entry.header))
		write_string(out, entry.bytes);
	else if (JBE_ISCONTAINER(entry.header))
		write_container(out, entry_container(entry));
	else if (JBE_ISNUMERIC(entry.header))
		write_bytes(out, number_text_of_numeric(entry_numeric(entry)));
	else if (JBE_ISNULL(entry.header))
		write_bytes(out, STR("null"));
	else
		write_bytes(out, JBE_ISBOOL_TRUE(entry.header) ? STR("true") :
														 STR("false"));
}

static void
write_container(StringInfo out, const JsonbContainer *container)
{
	uint32 count = JsonContainerSize(container);
	bool is_object = JsonContainerIsObject(container);
	ContainerCursor names = container_start(container);
	ContainerCursor values = is_object ? container_values(container) : names;

	check_stack_depth();
	write_char(out, is_object ? '{' : '[');
	for (uint32 i = 0; i < count; i++)
	{
		if (i > 0)
			write_char(out, ',');
		if (is_object)
		{
			write_string(out, container_next(&names).bytes);
			write_char(out, ':');
		}
		write_entry(out, container_next(&values));
	}
	write_char(out, is_object ? '}' : ']');
}

static void
write_stored(StringInfo out, const CompactItem *compact)
{
	const Jsonb *item = item_expand(compact);

	write_container(out, &item->root);
	item_free_expanded(item, compact);
}

static void write_json(StringInfo out, const Json *json);

static void
write_parts(StringInfo out, const Json *json)
{
	bool is_object = json->kind == JSON_OBJECT;

	check_stack_depth();
	write_char(out, is_object ? '{' : '[');
	for (int i = 0; i < json->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (i > 0)
			write_char(out, ',');
		if (is_object)
		{
			write_string(out, json->members[i].name);
			write_char(out, ':');
		}
		write_json(out,
				   is_object ? json->members[i].value : json->elements[i]);
	}
	write_char(out, is_object ? '}' : ']');
}

static void
write_json(StringInfo out, const Json *json)
{
	switch (json->kind)
	{
		case JSON_NULL:
			write_bytes(out, STR("null"));
			break;
		case JSON_BOOL:
			write_bytes(out, json->boolean ? STR("true") : STR("false"));
			break;
		case JSON_NUMBER:
			write_bytes(out, json->text);
			break;
		case JSON_STRING:
			write_string(out, json->text);
			break;
		case JSON_ARRAY:
		case JSON_OBJECT:
			write_parts(out, json);
			break;
		case JSON_STORED:
			write_stored(out, json->stored);
			break;
	}
}

void
json_write(StringInfo out, const Json *json)
{
	write_json(out, json);
	out->data[out->len] = '\0';
}
