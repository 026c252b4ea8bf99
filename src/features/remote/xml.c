/* Reads the XML replies of S3 and STS. */
#include "postgres.h"

#include "features/remote/xml.h"

/* Decodes the text between "&" and ";".  Servers escape only ASCII. */
static char
unescape_one(Str entity)
{
	static const char *const names[] = {"amp", "lt", "gt", "quot", "apos"};
	const char *text = str_to_cstring(entity);
	long code = 0;

	for (int i = 0; i < (int) lengthof(names); i++)
	{
		if (str_is(entity, names[i]))
			return "&<>\"'"[i];
	}
	if (text[0] == '#')
		code = text[1] == 'x' ? strtol(text + 2, NULL, 16) :
								strtol(text + 1, NULL, 10);
	return (char) (code > 0 && code < 0x80 ? code : '?');
}

static Str
unescape(Str text)
{
	char *plain = palloc0(text.len + 1);
	int length = 0;

	while (text.len > 0)
	{
		Str part = str_split(&text, '&');

		memcpy(plain + length, part.data, part.len);
		length += part.len;
		if (text.len > 0)
			plain[length++] = unescape_one(str_split(&text, ';'));
	}
	return (Str){plain, length};
}

/* The elements that we read have no attributes, and hold only text. */
Str
xml_next_element(Str *xml, const char *name)
{
	while (xml->len > 0)
	{
		Str part = str_split(xml, '<');

		if (str_is(str_split(&part, '>'), name))
			return unescape(part);
	}
	return (Str){0};
}
