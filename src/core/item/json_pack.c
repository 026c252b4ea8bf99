/*
 * Writes a JSON tree as jsonb, in the layout that utils/jsonb.h describes.
 *
 * pushJsonbValue() would take each stored item apart, at some 600 bytes for a
 * value: gigabytes for one legal BatchGetItem.  Here an item is copied whole.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "core/item/json.h"
#include "core/item/number.h"
#include "core/item/value.h"

/* A container whose entries are being filled in. */
typedef struct Packer
{
	StringInfo out;
	int entries; /* where they start in out */
	int data;
	int count; /* filled so far */
	int end;   /* of the last entry's data */
} Packer;

static JEntry pack_value(StringInfo out, const Json *json);

static void
align(StringInfo out)
{
	while (out->len % ALIGNOF_INT != 0)
		appendStringInfoCharMacro(out, '\0');
}

static Packer
begin_container(StringInfo out, uint32 header, int entry_count)
{
	int entry_bytes = entry_count * (int) sizeof(JEntry);

	align(out);
	appendBinaryStringInfoNT(out, (const char *) &header, sizeof(header));
	enlargeStringInfo(out, entry_bytes);
	out->len += entry_bytes;
	return (Packer){out, out->len - entry_bytes, out->len, 0, out->len};
}

static void
add_entry(Packer *packer, const Json *json)
{
	StringInfo out = packer->out;
	JEntry entry = pack_value(out, json);

	if (out->len > JENTRY_OFFLENMASK)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("result exceeds jsonb's maximum of %d bytes",
					   JENTRY_OFFLENMASK));
	if (packer->count % JB_OFFSET_STRIDE == 0)
		entry |= JENTRY_HAS_OFF | (out->len - packer->data);
	else
		entry |= out->len - packer->end;
	((JEntry *) (out->data + packer->entries))[packer->count++] = entry;
	packer->end = out->len;
}

static void
pack_array(StringInfo out, const Json *array)
{
	Packer packer = begin_container(out, JB_FARRAY | array->count,
									array->count);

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

	packer = begin_container(out, JB_FOBJECT | count, 2 * count);
	for (int i = 0; i < count; i++)
		add_entry(&packer, &(Json){JSON_STRING, .text = members[i]->name});
	for (int i = 0; i < count; i++)
		add_entry(&packer, members[i]->value);
	pfree(members);
}

static void
pack_number(StringInfo out, Str text)
{
	Numeric number = number_to_numeric(text);

	align(out);
	appendBinaryStringInfoNT(out, (const char *) number,
							 (int) VARSIZE(number));
	pfree(number);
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
			appendBinaryStringInfoNT(out, json->text.data, json->text.len);
			return JENTRY_ISSTRING;
		case JSON_ARRAY:
			pack_array(out, json);
			break;
		case JSON_OBJECT:
			pack_object(out, json);
			break;
		case JSON_STORED:
			align(out);
			appendBinaryStringInfoNT(out, (const char *) &json->stored->root,
									 (int) VARSIZE(json->stored) - VARHDRSZ);
			break;
	}
	return JENTRY_ISCONTAINER;
}

Jsonb *
json_to_jsonb(const Json *json)
{
	StringInfoData out;

	if (json->kind == JSON_STORED)
		return (Jsonb *) json->stored;
	Assert(json->kind == JSON_ARRAY || json->kind == JSON_OBJECT);

	initStringInfo(&out);
	out.len = VARHDRSZ;
	(void) pack_value(&out, json);
	SET_VARSIZE(out.data, out.len);
	return (Jsonb *) out.data;
}
