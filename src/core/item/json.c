/* The JSON tree, and its conversion from jsonb. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "core/item/container.h"
#include "core/item/escape.h"
#include "core/item/json.h"
#include "core/item/json_arena.h"
#include "core/item/number.h"
#include "core/util/exception.h"
#include "core/messages/values.h"

Json *
json_new(JsonKind kind)
{
	Json *json = palloc(sizeof(Json));

	*json = (Json){.kind = kind, .text = {NULL, 0}};
	return json;
}

Json *
json_new_bool(bool boolean)
{
	Json *json = json_new(JSON_BOOL);

	json->boolean = boolean;
	return json;
}

Json *
json_new_number(Str text)
{
	Json *json = json_new(JSON_NUMBER);

	json->text = text;
	return json;
}

Json *
json_new_integer(int64 integer)
{
	char *text = palloc(MAXINT8LEN + 1);

	return json_new_number((Str){text, pg_lltoa(integer, text)});
}

Json *
json_new_string(Str text)
{
	Json *json = json_new(JSON_STRING);

	json->text = text;
	return json;
}

Json *
json_new_cstring(const char *cstring)
{
	return json_new_string(str_from_cstring(cstring));
}

Json *
json_new_stored(const Jsonb *object)
{
	return json_new_compact(item_as_compact(object));
}

Json *
json_new_compact(const CompactItem *item)
{
	Json *json = json_new(JSON_STORED);

	json->stored = item;
	return json;
}

/*
 * An array's capacity is not recorded: it doubles at each power of two.  An
 * array of one may lie in an arena, where repalloc() cannot take it.
 */
static inline void *
make_room(void *array, int count, Size width)
{
	if (count == 0)
		return palloc(width);
	if (count == 1)
		return memcpy(palloc(2 * width), array, width);
	if ((count & (count - 1)) == 0)
		return repalloc(array, width * count * 2);
	return array;
}

Json *
json_append(Json *array, Json *value)
{
	array->elements = make_room(array->elements, array->count, sizeof(Json *));
	array->elements[array->count++] = value;
	return value;
}

Json *
json_put_str(Json *object, Str name, Json *value)
{
	object->members = make_room(object->members, object->count,
								sizeof(JsonMember));
	object->members[object->count++] = (JsonMember){name, value};
	return value;
}

Json *
json_ensure(Json *object, const char *name, JsonKind kind)
{
	if (json_get(object, name) == NULL)
		json_set(object, name, json_new(kind));
	return json_get(object, name);
}

void
json_set(Json *object, const char *name, Json *value)
{
	int kept = 0;

	for (int i = 0; i < object->count; i++)
	{
		if (!str_is(object->members[i].name, name))
			object->members[kept++] = object->members[i];
	}
	object->count = kept;
	if (value != NULL)
		json_put(object, name, value);
}

void
json_set_from(Json *object, const Json *source, const char *const *names,
			  int count)
{
	for (int i = 0; i < count; i++)
		json_set(object, names[i], json_get(source, names[i]));
}

Json *
json_get(const Json *object, const char *name)
{
	Str wanted = str_from_cstring(name);

	if (object == NULL || object->kind != JSON_OBJECT)
		return NULL;

	/* Of two members with one name the later counts, as in jsonb. */
	for (int i = object->count - 1; i >= 0; i--)
	{
		const JsonMember *member = &object->members[i];

		if (str_equal(member->name, wanted))
			return member->value->kind == JSON_NULL ? NULL : member->value;
	}
	return NULL;
}

bool
json_get_bool(const Json *object, const char *name, bool absent)
{
	const Json *member = json_get(object, name);

	return member ? member->boolean : absent;
}

int64
json_get_integer(const Json *object, const char *name, int64 absent)
{
	const Json *member = json_get(object, name);
	int64 integer;

	return member && json_to_integer(member, &integer) ? integer : absent;
}

char *
json_get_cstring(const Json *object, const char *name)
{
	const Json *member = json_get(object, name);

	return member ? str_to_cstring(member->text) : NULL;
}

bool
json_member_is(const Json *object, const char *name, const char *text)
{
	const Json *member = json_get(object, name);

	return member && member->kind == JSON_STRING && str_is(member->text, text);
}

bool
json_to_boolean(const Json *json, bool *boolean)
{
	if (json->kind != JSON_STRING)
	{
		*boolean = json->kind == JSON_BOOL && json->boolean;
		return json->kind == JSON_BOOL;
	}
	*boolean = str_equal_folded(json->text, STR("true")) ||
			   str_equal_folded(json->text, STR("yes"));
	return *boolean || str_equal_folded(json->text, STR("false")) ||
		   str_equal_folded(json->text, STR("no"));
}

bool
json_to_integer(const Json *json, int64 *integer)
{
	char *end;

	if (json->kind != JSON_NUMBER)
		return false;
	errno = 0;
	*integer = strtoll(str_to_cstring(json->text), &end, 10);
	if (*end == '.')
		end += 1 + strspn(end + 1, "0");
	return errno == 0 && *end == '\0';
}

void
json_too_deep(void)
{
	validation_error(MSG_TOO_DEEP);
}

static Json *from_container(JsonArena *arena, const JsonbContainer *container,
							int depth);

static Str
text_of_numeric(Numeric numeric)
{
	const int longer_than_any_canonical = 200;
	Str text = number_text_of_numeric(numeric);
	Str canonical;

	if (text.len < longer_than_any_canonical)
		return text;

	/* 0e-16000 is a few bytes of jsonb: do not pile up such texts. */
	canonical = number_parse(text);
	pfree((char *) text.data);
	return canonical;
}

static Json *
from_entry(JsonArena *arena, ContainerEntry entry, int depth)
{
	Json *json;

	if (JBE_ISCONTAINER(entry.header))
		return from_container(arena, entry_container(entry), depth + 1);

	json = json_arena_new(arena, JSON_NULL);
	if (JBE_ISSTRING(entry.header))
	{
		escape_check(entry.bytes);
		*json = (Json){JSON_STRING, .text = entry.bytes};
	}
	else if (JBE_ISNUMERIC(entry.header))
		*json = (Json){JSON_NUMBER,
					   .text = text_of_numeric(entry_numeric(entry))};
	else if (JBE_ISBOOL(entry.header))
		*json = (Json){JSON_BOOL, .boolean = JBE_ISBOOL_TRUE(entry.header)};
	return json;
}

static Json *
from_container(JsonArena *arena, const JsonbContainer *container, int depth)
{
	int count = (int) JsonContainerSize(container);
	ContainerCursor cursor = container_start(container);
	ContainerCursor values;
	Json *json;

	if (depth > JSON_MAX_DEPTH)
		json_too_deep();
	check_stack_depth();

	if (JsonContainerIsScalar(container))
		return from_entry(arena, container_next(&cursor), depth);

	if (JsonContainerIsArray(container))
	{
		json = json_arena_new(arena, JSON_ARRAY);
		for (int i = 0; i < count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			json_append(json,
						from_entry(arena, container_next(&cursor), depth));
		}
		return json;
	}

	json = json_arena_new(arena, JSON_OBJECT);
	values = container_values(container);
	for (int i = 0; i < count; i++)
	{
		Str name = container_next(&cursor).bytes;

		CHECK_FOR_INTERRUPTS();
		escape_check(name);
		json_arena_put(arena, json, name,
					   from_entry(arena, container_next(&values), depth));
	}
	return json;
}

Json *
json_from_jsonb(const Jsonb *jsonb)
{
	return json_from_container(&jsonb->root);
}

Json *
json_from_container(const JsonbContainer *container)
{
	return from_container(&(JsonArena){0}, container, 1);
}

Json *
json_copy(const Json *json)
{
	return json_from_jsonb(json_to_jsonb(json));
}

char *
json_to_cstring(const Json *json)
{
	Jsonb *jsonb = json_to_jsonb(json);

	return JsonbToCString(NULL, &jsonb->root, (int) VARSIZE(jsonb));
}

bool
json_equal(const Json *a, const Json *b)
{
	return compareJsonbContainers(&json_to_jsonb(a)->root,
								  &json_to_jsonb(b)->root) == 0;
}

Json *
json_object_with(const char *name, Json *value)
{
	Json *object = json_new(JSON_OBJECT);

	json_put(object, name, value);
	return object;
}
