/* Reads DynamoDB's typed JSON as users send it. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/item/number.h"
#include "core/item/typed.h"
#include "core/util/exception.h"

static const Value *parse_value(const Json *json, int depth);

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
	if (name.len == 0)
		invalid_parameter("Empty attribute name");
	if (name.len > ATTRIBUTE_NAME_MAX_BYTES &&
		escape_original_length(name) > ATTRIBUTE_NAME_MAX_BYTES)
		invalid_parameter("Attribute name is too large, must be less than "
						  "65536 bytes");
}

void
item_too_deep(void)
{
	validation_error("Nesting Levels have exceeded supported limits: "
					 "Attributes in the item have nested levels beyond "
					 "supported limit");
}

static Str
canonical_scalar(ValueType type, Str text)
{
	if (type == VALUE_N)
		return number_parse(text);
	return type == VALUE_B ? binary_to_base64(binary_from_base64(text)) : text;
}

static NORETURN void
refuse_duplicates(const Json *members, ValueType type)
{
	StringInfoData list;

	if (type == VALUE_NS)
		validation_error("Input collection contains duplicates");

	initStringInfo(&list);
	for (int i = 0; i < members->count; i++)
		appendStringInfo(&list, "%s%.*s", i > 0 ? ", " : "",
						 STR_ARG(members->elements[i]->text));
	invalid_parameter("Input collection [%s]%s contains duplicates.",
					  exception_excerpt((Str){list.data, list.len}),
					  type == VALUE_BS ? "of type BS" : "");
}

static const Value *
parse_set(const Json *json, ValueType type)
{
	Value *set;

	expect_kind(json, JSON_ARRAY, type);
	if (json->count == 0 && type == VALUE_BS)
		invalid_parameter("Binary sets should not be empty");
	if (json->count == 0)
		invalid_parameter("An %s set  may not be empty",
						  type == VALUE_SS ? "string" : "number");

	set = value_new(type, json->count);
	for (int i = 0; i < json->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		expect_kind(json->elements[i], JSON_STRING, type);
		set->members[i] = canonical_scalar(set_member_type(type),
										   json->elements[i]->text);
	}
	if (!set_sort(set))
		refuse_duplicates(json, type);
	return set;
}

static const Value *
parse_list(const Json *json, int depth)
{
	Value *list;

	expect_kind(json, JSON_ARRAY, VALUE_L);
	list = value_new(VALUE_L, json->count);
	for (int i = 0; i < json->count; i++)
		list->elements[i] = parse_value(json->elements[i], depth + 1);
	return list;
}

static const Value *
parse_map(const Json *json, int depth)
{
	Value *map = value_new(VALUE_M, json->count);

	for (int i = 0; i < json->count; i++)
	{
		const JsonMember *member = &json->members[i];

		attribute_name_check(member->name);
		map->attributes[i] =
			(NamedValue){member->name, parse_value(member->value, depth + 1)};
	}
	map_sort(map);
	return map;
}

static const Value *
parse_flag(const Json *json, ValueType type)
{
	expect_kind(json, JSON_BOOL, type);
	if (type == VALUE_NULL && !json->boolean)
		invalid_parameter("Null attribute value types must have the value of "
						  "true");
	return value_new_flag(type, json->boolean);
}

/* Finds the one member that gives a typed value its type. */
static const Json *
unwrap(const Json *json, ValueType *type)
{
	const Json *content = NULL;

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
			content = NULL;
			break;
		}
		if (content != NULL)
			validation_error("Supplied AttributeValue has more than one "
							 "datatypes set, must contain exactly one of the "
							 "supported datatypes");
		content = member->value;
	}
	if (content == NULL)
		ereport(ERROR,
				errexception(EXC_VALIDATION,
							 "Supplied AttributeValue is empty, must contain "
							 "exactly one of the supported datatypes"),
				errhint_plain());
	return content;
}

static const Value *
parse_value(const Json *json, int depth)
{
	ValueType type;
	const Json *content = unwrap(json, &type);

	if (depth > ITEM_MAX_DEPTH)
		item_too_deep();
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (type_is_scalar(type))
	{
		expect_kind(content, JSON_STRING, type);
		return value_new_scalar(type, canonical_scalar(type, content->text));
	}
	if (type_is_set(type))
		return parse_set(content, type);
	if (type == VALUE_L)
		return parse_list(content, depth);
	if (type == VALUE_M)
	{
		expect_kind(content, JSON_OBJECT, type);
		return parse_map(content, depth);
	}
	return parse_flag(content, type);
}

const Value *
typed_parse_value(const Json *json)
{
	return parse_value(json, 1);
}

const Value *
typed_parse_item(const Json *json)
{
	if (json->kind != JSON_OBJECT)
		exception_raise(EXC_SERIALIZATION,
						"Unexpected value type in payload: an item must be a "
						"JSON object");
	return parse_map(json, 0);
}
