/* Between ordinary JSON and typed items. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "core/item/binary.h"
#include "core/item/json_arena.h"
#include "core/item/plain.h"
#include "core/util/exception.h"

static Json *
wrap(JsonArena *arena, ValueType type, Json content)
{
	Json *typed = json_arena_new(arena, JSON_OBJECT);
	Json *copy = json_arena_allocate(arena, sizeof(Json));

	*copy = content;
	json_arena_put(arena, typed, value_type_name(type), copy);
	return typed;
}

static Json *add_type(JsonArena *arena, const Json *json);

static Json
add_member_types(JsonArena *arena, const Json *object)
{
	Json typed = {JSON_OBJECT};

	if (object->kind != JSON_OBJECT)
		exception_raise(EXC_SERIALIZATION,
						"Unexpected value type in payload: expected a JSON "
						"object");
	for (int i = 0; i < object->count; i++)
		json_arena_put(arena, &typed, object->members[i].name,
					   add_type(arena, object->members[i].value));
	return typed;
}

static Json *
add_type(JsonArena *arena, const Json *json)
{
	Json list = {JSON_ARRAY};

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	switch (json->kind)
	{
		case JSON_NULL:
			return wrap(arena, VALUE_NULL, (Json){JSON_BOOL, .boolean = true});
		case JSON_BOOL:
			return wrap(arena, VALUE_BOOL, *json);
		case JSON_NUMBER:
			return wrap(arena, VALUE_N,
						(Json){JSON_STRING, .text = json->text});
		case JSON_STRING:
			return wrap(arena, VALUE_S, *json);
		case JSON_ARRAY:
			for (int i = 0; i < json->count; i++)
				json_append(&list, add_type(arena, json->elements[i]));
			return wrap(arena, VALUE_L, list);
		default:
			return wrap(arena, VALUE_M, add_member_types(arena, json));
	}
}

Json *
plain_value_to_typed(const Json *json)
{
	return add_type(&(JsonArena){0}, json);
}

Json *
plain_to_typed(const Json *object)
{
	Json *typed = json_new(JSON_OBJECT);

	*typed = add_member_types(&(JsonArena){0}, object);
	return typed;
}

/* The type that a part of plain_apply_types()'s argument asks for. */
static ValueType
wanted_type(const Json *wanted)
{
	ValueType type;

	if (wanted->kind == JSON_OBJECT)
		return VALUE_M;
	if (wanted->kind == JSON_ARRAY && wanted->count == 1)
		return VALUE_L;
	if (wanted->kind != JSON_STRING ||
		!value_type_from_name(wanted->text, &type) ||
		!(type_is_scalar(type) || type_is_set(type)))
		validation_error("Each of types must be \"S\", \"N\", \"B\", \"SS\", "
						 "\"NS\", \"BS\", an object of types, or an array of "
						 "one");
	return type;
}

/* A mistake must show even if this document lacks the attribute. */
static void
check_types(const Json *wanted)
{
	ValueType type = wanted_type(wanted);

	check_stack_depth();
	if (type == VALUE_L)
		check_types(wanted->elements[0]);
	for (int i = 0; type == VALUE_M && i < wanted->count; i++)
		check_types(wanted->members[i].value);
}

/* Takes what to_jsonb() and encode() make of a bytea. */
static Str
binary_text(Str text)
{
	char *bytes = palloc(text.len);
	int length = 0;

	if (str_starts_with(text, STR("\\x")))
		return binary_to_base64((
			Str){bytes, (int) hex_decode(text.data + 2, text.len - 2, bytes)});
	for (int i = 0; i < text.len; i++)
	{
		if (text.data[i] != '\n')
			bytes[length++] = text.data[i];
	}
	return (Str){bytes, length};
}

/* The content of a typed value that is to become one of this type. */
static Json *
content_for(ValueType type, const Json *typed, Str attribute)
{
	Str has = typed->members[0].name;
	Json *content = typed->members[0].value;

	if (type == VALUE_B && str_is(has, "S"))
		return json_new_string(binary_text(content->text));
	if (str_equal(has, value_type_name(type_is_set(type) ? VALUE_L : type)) ||
		(type == VALUE_N && str_is(has, "S")))
		return content;
	validation_error("A value of type %.*s in %s cannot be marshalled as %s",
					 STR_ARG(has), exception_excerpt(attribute),
					 value_type_name(type).data);
}

static void apply_member_types(Json *typed, const Json *types);

static void
apply_type(Json *typed, const Json *wanted, Str attribute)
{
	ValueType type = wanted_type(wanted);
	Json *content;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (json_get(typed, "NULL") != NULL)
		return;
	content = content_for(type, typed, attribute);
	typed->members[0] = (JsonMember){value_type_name(type), content};

	if (type == VALUE_M)
		apply_member_types(content, wanted);
	for (int i = 0; type == VALUE_L && i < content->count; i++)
		apply_type(content->elements[i], wanted->elements[0], attribute);
	for (int i = 0; type_is_set(type) && i < content->count; i++)
		content->elements[i] = content_for(set_member_type(type),
										   content->elements[i], attribute);
}

static int
compare_members(const void *a, const void *b)
{
	return name_compare(((const JsonMember *) a)->name,
						((const JsonMember *) b)->name);
}

static void
apply_member_types(Json *typed, const Json *types)
{
	for (int i = 0; types->count > 0 && i < typed->count; i++)
	{
		const JsonMember *member = &typed->members[i];
		const JsonMember *wanted = bsearch(member, types->members,
										   types->count, sizeof(JsonMember),
										   compare_members);

		if (wanted != NULL)
			apply_type(member->value, wanted->value, member->name);
	}
}

void
plain_apply_types(Json *typed, const Json *types)
{
	if (types->kind != JSON_OBJECT)
		validation_error("types must be a JSON object");
	check_types(types);
	apply_member_types(typed, types);
}

static Json *
plain_from_scalar(ValueType type, Str text)
{
	return type == VALUE_N ? json_new_number(text) : json_new_string(text);
}

Json *
plain_from_value(const Value *value)
{
	Json *json;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (type_is_scalar(value->type))
		return plain_from_scalar(value->type, value->text);
	if (value->type == VALUE_BOOL)
		return json_new_bool(value->boolean);
	if (value->type == VALUE_NULL)
		return json_new(JSON_NULL);

	json = json_new(value->type == VALUE_M ? JSON_OBJECT : JSON_ARRAY);
	for (int i = 0; i < value->count; i++)
	{
		if (value->type == VALUE_M)
			json_put_str(json, value->attributes[i].name,
						 plain_from_value(value->attributes[i].value));
		else if (value->type == VALUE_L)
			json_append(json, plain_from_value(value->elements[i]));
		else
			json_append(json, plain_from_scalar(set_member_type(value->type),
												value->members[i]));
	}
	return json;
}
