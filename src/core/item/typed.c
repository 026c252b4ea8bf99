/*
 * Reads DynamoDB's typed JSON as users send it.
 *
 * A value can take twenty times the memory of its text, so the parser counts
 * down the room that is left.  It charges no more than DynamoDB's size, and
 * only for what takes memory.  Once the room is negative it builds nothing and
 * returns NULL, but goes on checking, as other errors come before size.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/item/number.h"
#include "core/item/typed.h"
#include "core/util/exception.h"
#include "core/messages/values.h"
#include "core/util/dialect.h"
#include "core/item/duplicates.h"

/* This is ample for a key, which has at most ten scalars. */
#define KEY_ROOM 1024

static const Value *parse_value(const Json *json, int depth, int64 *room);

static int
errhint_plain(void)
{
	return errhint("Values are typed, as in {\"id\": {\"S\": \"a\"}}. For "
				   "ordinary JSON, pass plain => true or use "
				   "dynamo_marshal().");
}

static void
expect_kind(const Json *json, JsonKind kind, ValueType type)
{
	static const char *const kind_names[] = {
		[JSON_BOOL] = "a boolean",
		[JSON_STRING] = "a string",
		[JSON_ARRAY] = "an array",
		[JSON_OBJECT] = "an object",
	};

	if (json->kind != kind)
		exception_raise(EXC_SERIALIZATION,
						"Unexpected value type in payload: expected %s in a "
						"value of type %s",
						kind_names[kind], value_type_name(type).data);
}

void
attribute_name_check(Str name)
{
	if (name.len == 0 && current_dialect->older_wording)
		validation_error(MSG_EMPTY_NAME_OLDER);
	if (name.len == 0)
		validation_error(MSG_EMPTY_NAME);
	if (name.len > ATTRIBUTE_NAME_MAX_BYTES &&
		escape_original_length(name) > ATTRIBUTE_NAME_MAX_BYTES)
		validation_error(MSG_NAME_TOO_LONG);
}

void
item_too_deep(void)
{
	validation_error(MSG_VALUE_TOO_DEEP);
}

void
item_too_large(void)
{
	validation_error(MSG_ITEM_TOO_LARGE);
}

/* Returns false if there is no room for so many bytes. */
static inline bool
take_room(int64 *room, int64 bytes)
{
	*room -= bytes;
	return *room >= 0;
}

/* The result is meaningless if there is no room. */
static inline Str
canonical_scalar(ValueType type, Str text, int64 *room)
{
	if (type == VALUE_N && *room < 0)
		number_check(text);
	else if (type == VALUE_N)
	{
		text = number_parse(text);

		/* Any number but zero has at least two bytes. */
		*room -= Min(text.len, 2);
	}
	else if (type == VALUE_B)
	{
		Str bytes = binary_from_base64(text);

		if (*room >= 0)
			text = binary_to_base64(bytes);
		pfree(unconstify(char *, bytes.data));
	}
	return text;
}

static const Value *
parse_set(const Json *json, ValueType type, int64 *room)
{
	Value *set = NULL;

	expect_kind(json, JSON_ARRAY, type);
	if (json->count == 0 && type == VALUE_BS)
		validation_error(MSG_EMPTY_BINARY_SET);
	if (json->count == 0)
		validation_error(MSG_EMPTY_SET,
						 type == VALUE_SS ? "string" : "number");

	/* Numbers are charged one by one, and one other member may be empty. */
	if (take_room(room, type == VALUE_NS ? 0 : json->count - 1))
		set = value_new(type, json->count);
	for (int i = 0; i < json->count; i++)
	{
		Str member;

		CHECK_FOR_INTERRUPTS();
		expect_kind(json->elements[i], JSON_STRING, type);
		member = canonical_scalar(set_member_type(type),
								  json->elements[i]->text, room);
		if (set != NULL && *room >= 0)
			set->members[i] = member;
	}
	if (set == NULL || *room < 0)
		return NULL;
	if (!set_sort(set))
		duplicates_refuse(json, type);
	return set;
}

static const Value *
parse_list(const Json *json, int depth, int64 *room)
{
	Value *list = NULL;

	expect_kind(json, JSON_ARRAY, VALUE_L);
	if (take_room(room, document_overhead(json->count)))
		list = value_new(VALUE_L, json->count);
	for (int i = 0; i < json->count; i++)
	{
		const Value *element = parse_value(json->elements[i], depth + 1, room);

		if (list != NULL && element != NULL)
			list->elements[i] = element;
	}
	return *room >= 0 ? list : NULL;
}

static const Value *
parse_map(const Json *json, int depth, int64 *room)
{
	Value *map = NULL;

	if (take_room(room,
				  depth > 0 ? document_overhead(json->count) : json->count))
		map = value_new(VALUE_M, json->count);
	for (int i = 0; i < json->count; i++)
		attribute_name_check(json->members[i].name);
	for (int i = 0; i < json->count; i++)
	{
		const JsonMember *member = &json->members[i];
		const Value *value = parse_value(member->value, depth + 1, room);

		if (map != NULL && value != NULL)
			map->attributes[i] = (NamedValue){member->name, value};
	}
	if (map == NULL || *room < 0)
		return NULL;
	map_sort(map);
	return map;
}

static const Value *
parse_flag(const Json *json, ValueType type, int64 *room)
{
	bool boolean;

	if (!json_to_boolean(json, &boolean))
		expect_kind(json, JSON_BOOL, type);
	if (type == VALUE_NULL && !boolean)
		validation_error(MSG_FALSE_NULL);
	return take_room(room, 1) ? value_new_flag(type, boolean) : NULL;
}

/* Finds the one member that gives a typed value its type. */
static const Json *
unwrap(const Json *json, ValueType *type)
{
	const Json *content = NULL;
	const JsonMember *unknown = NULL;

	if (json->kind != JSON_OBJECT && json->kind != JSON_NULL)
		ereport(ERROR,
				errexception(EXC_SERIALIZATION,
							 "Unexpected value type in payload"),
				errhint_plain());

	for (int i = 0; i < json->count; i++)
	{
		const JsonMember *member = &json->members[i];

		/* Some clients spell out the unused types as nulls. */
		if (member->value->kind == JSON_NULL)
			continue;
		if (!value_type_from_name(member->name, type))
		{
			unknown = member;
			continue;
		}
		if (content != NULL)
			validation_error(MSG_SEVERAL_TYPES);
		content = member->value;
	}
	if (content == NULL)
		ereport(ERROR, errexception(EXC_VALIDATION, MSG_NO_TYPE),
				errhint_plain());
	if (unknown != NULL)
		ereport(
			ERROR,
			errexception(
				EXC_VALIDATION,
				"Supplied AttributeValue has an unknown member beside its type: %s",
				exception_excerpt(unknown->name)),
			errhint_plain());
	return content;
}

static const Value *
parse_value(const Json *json, int depth, int64 *room)
{
	ValueType type;
	const Json *content = unwrap(json, &type);

	if (depth > ITEM_MAX_DEPTH)
		item_too_deep();
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (type_is_scalar(type))
	{
		Str text;

		expect_kind(content, JSON_STRING, type);
		text = canonical_scalar(type, content->text, room);
		return *room >= 0 ? value_new_scalar(type, text) : NULL;
	}
	if (type_is_set(type))
		return parse_set(content, type, room);
	if (type == VALUE_L)
		return parse_list(content, depth, room);
	if (type == VALUE_M)
	{
		expect_kind(content, JSON_OBJECT, type);
		return parse_map(content, depth, room);
	}
	return parse_flag(content, type, room);
}

static const Value *
parse_item(const Json *json, int64 room)
{
	if (json->kind != JSON_OBJECT)
		exception_raise(EXC_SERIALIZATION,
						"Unexpected value type in payload: an item must be a "
						"JSON object");
	return parse_map(json, 0, &room);
}

const Value *
typed_try_parse_item(const Json *json)
{
	return parse_item(json, ITEM_MAX_BYTES);
}

const Value *
typed_parse_item(const Json *json)
{
	const Value *item = typed_try_parse_item(json);

	if (item == NULL)
		item_too_large();
	return item;
}

const Value *
typed_parse_key(const Json *json)
{
	const Value *key = parse_item(json, KEY_ROOM);

	return key ? key : value_new(VALUE_M, 0);
}

static const Value *
parse_within(const Json *json, int depth, int64 *bytes_left)
{
	int64 room = *bytes_left;
	const Value *value = parse_value(json, depth, &room);

	*bytes_left = value ? *bytes_left - value_size(value) : room;
	return *bytes_left >= 0 ? value : NULL;
}

const Value *
typed_parse_within(const Json *json, int64 *bytes_left)
{
	return parse_within(json, 1, bytes_left);
}

const Value *
typed_parse_operand(const Json *json, int64 *bytes_left)
{
	return parse_within(json, 0, bytes_left);
}

const Value *
typed_parse_value(const Json *json)
{
	return parse_value(json, 1, &(int64){PG_INT64_MAX});
}

const Value *
typed_parse_map(const Json *json)
{
	return parse_item(json, PG_INT64_MAX);
}

void
typed_drop_unknown_members(Json *value)
{
	int kept = 0;

	if (value->kind != JSON_OBJECT)
		return;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < value->count; i++)
	{
		JsonMember member = value->members[i];
		const Json *content = member.value;
		ValueType type;

		if (!value_type_from_name(member.name, &type))
			continue;
		value->members[kept++] = member;
		for (int j = 0; !type_is_set(type) && j < content->count; j++)
			typed_drop_unknown_members(content->kind == JSON_ARRAY ?
										   content->elements[j] :
										   content->members[j].value);
	}
	value->count = kept;
}

/* Counts only numbers and lists' elements, which are what expands most. */
static int64
min_size(const Json *json, Str name)
{
	int64 size = 0;

	if (json->kind == JSON_STRING)
		return str_equal(name, STR("N")) || str_equal(name, STR("NS")) ?
				   number_size(json->text) :
				   0;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (json->kind == JSON_ARRAY && str_equal(name, STR("L")))
		size = json->count;
	for (int i = 0; i < json->count; i++)
		size += json->kind == JSON_ARRAY ?
					min_size(json->elements[i], name) :
					min_size(json->members[i].value, json->members[i].name);
	return size;
}

int64
typed_min_size(const Json *json)
{
	return json ? min_size(json, STR("")) : 0;
}
