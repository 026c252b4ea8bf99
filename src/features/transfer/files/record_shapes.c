/* The ways in which AWS's tools wrap one item in JSON. */
#include "postgres.h"

#include "core/util/exception.h"
#include "features/transfer/files/records.h"

/*
 * Is the record itself an item?  We look for the partition key, because an
 * item's own attributes may be called "Item" or "Keys".
 */
static bool
is_bare_item(const Json *record, const Table *table)
{
	const KeyAttribute *key = &table->key.attributes[0];
	const Json *text = json_get(json_get(record, str_to_cstring(key->name)),
								value_type_name(key->type).data);

	return text != NULL && text->kind == JSON_STRING;
}

static RecordWrite
write_of(const Json *wrapper, const char *name, bool deletes)
{
	const Json *item = json_get(wrapper, name);

	if (item == NULL || item->kind != JSON_OBJECT)
		validation_error("%s is missing, or is not a JSON object", name);
	return (RecordWrite){item, deletes};
}

RecordWrite
record_unwrap(const Json *record, const Table *table)
{
	const Json *put = json_get(record, "PutRequest");
	const Json *delete = json_get(record, "DeleteRequest");

	if (is_bare_item(record, table))
		return (RecordWrite){record};
	if (json_get(record, "Item"))
		return write_of(record, "Item", false);
	if (put && delete)
		validation_error("A request has both PutRequest and DeleteRequest");
	if (put)
		return write_of(put, "Item", false);
	if (delete)
		return write_of(delete, "Key", true);

	/* This is a record of an incremental export. */
	if (json_get(record, "Keys") && json_get(record, "Metadata"))
	{
		RecordWrite write = json_get(record, "NewImage") ?
								write_of(record, "NewImage", false) :
								write_of(record, "Keys", true);

		write.is_incremental = true;
		return write;
	}
	return (RecordWrite){record};
}

static bool
is_typed_value(const Json *json)
{
	ValueType type;

	return json->count == 1 &&
		   value_type_from_name(json->members[0].name, &type) &&
		   (type == VALUE_M) == (json->members[0].value->kind == JSON_OBJECT);
}

/*
 * Some Workbench models have {"M": {"M": map}} for {"M": map}.  We leave that
 * alone where it is legal, as a map with an attribute called M.
 */
void
record_repair_model_item(const Json *item)
{
	for (int i = 0; item->kind == JSON_OBJECT && i < item->count; i++)
	{
		const Json *outer = json_get(item->members[i].value, "M");
		const Json *inner = json_get(outer, "M");

		if (inner != NULL && outer->count == 1 && inner->kind == JSON_OBJECT &&
			!is_typed_value(inner))
			item->members[i].value = (Json *) outer;
	}
}
