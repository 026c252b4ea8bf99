/*
 * Writes a JSON tree as jsonb.
 *
 * pushJsonbValue() would take each stored item apart, at some 600 bytes for a
 * value: gigabytes for one legal BatchGetItem.  Here an item is copied whole.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/item/json.h"
#include "core/item/number.h"
#include "core/item/packer.h"
#include "core/item/value.h"

static JEntry pack_value(StringInfo out, const Json *json);

static void
add_entry(Packer *packer, const Json *json)
{
	packer_end_entry(packer, pack_value(packer->out, json));
}

static void
pack_array(StringInfo out, const Json *array)
{
	Packer packer = packer_begin(out, JB_FARRAY, array->count);

	for (int i = 0; i < array->count; i++)
		add_entry(&packer, array->elements[i]);
}

/* Compares pointers into one array, so their own order can break ties. */
static int
compare_members(const void *a, const void *b, void *unused)
{
	const JsonMember *left = *(const JsonMember *const *) a;
	const JsonMember *right = *(const JsonMember *const *) b;
	int order = name_compare(left->name, right->name);

	return order != 0 ? order : (left > right) - (left < right);
}

static void
pack_object(StringInfo out, const Json *object)
{
	const JsonMember **members = palloc(object->count * sizeof(JsonMember *));
	int count = 0;
	Packer packer;

	for (int i = 0; i < object->count; i++)
		members[i] = &object->members[i];
	qsort_interruptible(members, object->count, sizeof(JsonMember *),
						compare_members, NULL);

	/* Of two members with one name the later counts. */
	for (int i = 0; i < object->count; i++)
	{
		if (i + 1 == object->count ||
			!str_equal(members[i]->name, members[i + 1]->name))
			members[count++] = members[i];
	}

	packer = packer_begin(out, JB_FOBJECT, count);
	for (int i = 0; i < count; i++)
		packer_add_string(&packer, members[i]->name);
	for (int i = 0; i < count; i++)
		add_entry(&packer, members[i]->value);
	pfree(members);
}

static void
pack_number(StringInfo out, Str text)
{
	Numeric number = number_to_numeric(text);

	pack_align(out);
	pack_bytes(out, (Str){(const char *) number, (int) VARSIZE(number)});
	pfree(number);
}

static void
pack_stored(StringInfo out, const CompactItem *compact)
{
	const Jsonb *item = item_expand(compact);

	pack_align(out);
	pack_bytes(out, (Str){(const char *) &item->root,
						  (int) VARSIZE(item) - VARHDRSZ});
	item_free_expanded(item, compact);
}

/* Returns the type bits of the value's entry. */
static JEntry
pack_value(StringInfo out, const Json *json)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	switch (json->kind)
	{
		case JSON_NULL:
			return JENTRY_ISNULL;
		case JSON_BOOL:
			return json->boolean ? JENTRY_ISBOOL_TRUE : JENTRY_ISBOOL_FALSE;
		case JSON_NUMBER:
			pack_number(out, json->text);
			return JENTRY_ISNUMERIC;
		case JSON_STRING:
			pack_bytes(out, json->text);
			return JENTRY_ISSTRING;
		case JSON_ARRAY:
			pack_array(out, json);
			break;
		case JSON_OBJECT:
			pack_object(out, json);
			break;
		case JSON_STORED:
			pack_stored(out, json->stored);
			break;
	}
	return JENTRY_ISCONTAINER;
}

Jsonb *
json_to_jsonb(const Json *json)
{
	StringInfoData out;

	if (json->kind == JSON_STORED)
		return unconstify(Jsonb *, item_expand(json->stored));
	Assert(json->kind == JSON_ARRAY || json->kind == JSON_OBJECT);

	jsonb_begin(&out);
	(void) pack_value(&out, json);
	return jsonb_finish(&out);
}
