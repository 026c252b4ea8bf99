/* Reads a form-encoded body, as AWS's Query protocol has it. */
#include "postgres.h"

#include <microhttpd.h>

#include "mb/pg_wchar.h"

#include "core/util/exception.h"
#include "http/form.h"

/* These are well above what STS's own limits allow. */
#define FORM_MAX_BYTES (256 * 1024)
#define FORM_MAX_PARAMETERS 256

/* XML has no other control characters, so a reply could not quote them. */
static bool
is_text(Str text)
{
	for (int i = 0; i < text.len; i++)
	{
		unsigned char c = text.data[i];

		if (c < ' ' && c != '\t' && c != '\n' && c != '\r')
			return false;
	}
	return pg_encoding_verifymbstr(PG_UTF8, text.data, text.len) == text.len;
}

static Str
decode(Str encoded)
{
	char *text = str_to_cstring(encoded);
	Str decoded;

	for (char *c = text; *c != '\0'; c++)
		*c = (char) (*c == '+' ? ' ' : *c);
	decoded = (Str){text, (int) MHD_http_unescape(text)};
	if (!is_text(decoded))
		validation_error("A parameter is not UTF-8, or has a control "
						 "character");
	return decoded;
}

static NORETURN void
refuse_name(Str name)
{
	validation_error("The parameter %s is repeated or malformed",
					 exception_excerpt(name));
}

/* Positions start at 1, and may come in any order. */
static Json *
element_at(Json *list, Str digits, Str name)
{
	int position = 0;

	for (int i = 0; i < digits.len; i++)
	{
		position = position * 10 + (digits.data[i] - '0');
		if (!is_digit(digits.data[i]) || position > FORM_MAX_PARAMETERS)
			refuse_name(name);
	}
	if (position == 0)
		refuse_name(name);
	while (list->count < position)
		json_append(list, json_new(JSON_NULL));
	return list->elements[position - 1];
}

/* Gives a value that is still null its kind.  No value can have two. */
static void
settle_kind(Json *value, JsonKind kind, Str name)
{
	if (value->kind == JSON_NULL)
		*value = *json_new(kind);
	else if (value->kind != kind || kind == JSON_STRING)
		refuse_name(name);
}

static Json *
member_named(Json *object, Str name)
{
	for (int i = 0; i < object->count; i++)
	{
		if (str_equal(object->members[i].name, name))
			return object->members[i].value;
	}
	return json_put_str(object, name, json_new(JSON_NULL));
}

/* STS's names are Name, List.member.N or List.member.N.Name. */
static void
add_parameter(Json *form, Str name, Str text)
{
	Str rest = name;
	Json *value = member_named(form, str_split(&rest, '.'));

	if (rest.len > 0)
	{
		if (!str_is(str_split(&rest, '.'), "member"))
			refuse_name(name);
		settle_kind(value, JSON_ARRAY, name);
		value = element_at(value, str_split(&rest, '.'), name);
	}
	if (rest.len > 0)
	{
		settle_kind(value, JSON_OBJECT, name);
		value = member_named(value, rest);
	}
	settle_kind(value, JSON_STRING, name);
	value->text = text;
}

Json *
form_read(Str body)
{
	Json *form = json_new(JSON_OBJECT);

	if (body.len > FORM_MAX_BYTES)
		validation_error("The request is larger than %d KB",
						 FORM_MAX_BYTES / 1024);
	if (!is_text(body))
		validation_error("The request is not a form");
	for (int count = 0; body.len > 0; count++)
	{
		Str value = str_split(&body, '&');
		Str name = str_split(&value, '=');

		if (count == FORM_MAX_PARAMETERS)
			validation_error("The request has more than %d parameters",
							 FORM_MAX_PARAMETERS);
		if (name.len > 0)
			add_parameter(form, decode(name), decode(value));
	}
	return form;
}
