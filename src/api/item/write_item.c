/* PutItem, UpdateItem and DeleteItem. */
#include "postgres.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/item/reply.h"
#include "api/item/write.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/util/exception.h"

static const Field write_fields[] = {
	CONSUMED_CAPACITY_FIELD,
	COLLECTION_METRICS_FIELD,
	{"ReturnValues", FIELD_ENUM,
	 .choices = CHOICES("ALL_NEW", "UPDATED_OLD", "ALL_OLD", "NONE",
						"UPDATED_NEW")},
	INCLUDE(condition_fields),
	INCLUDE(legacy_condition_fields),
	{0},
};

static const Field put_item_shape[] = {
	TABLE_NAME_FIELD,
	ITEM_FIELD,
	INCLUDE(write_fields),
	{0},
};

static const Field delete_item_shape[] = {
	TABLE_NAME_FIELD,
	KEY_FIELD,
	INCLUDE(write_fields),
	{0},
};

static const Field attribute_update[] = {
	{"Value", FIELD_VALUE},
	{"Action", FIELD_ENUM, .choices = CHOICES("ADD", "DELETE", "PUT")},
	{0},
};

static const Field update_item_shape[] = {
	TABLE_NAME_FIELD,
	KEY_FIELD,
	{"UpdateExpression", FIELD_STRING},
	{"AttributeUpdates", FIELD_MAP,
	 .element = ELEMENT(FIELD_STRUCT, .members = attribute_update)},
	INCLUDE(write_fields),
	{0},
};

static Json *
write_item(WriteKind kind, const Json *request)
{
	const Json *return_values = json_get(request, "ReturnValues");
	Str which = return_values ? return_values->text : STR("NONE");
	Json *reply = json_new(JSON_OBJECT);
	Write *write;

	if (kind != WRITE_UPDATE && !str_is(which, "NONE") &&
		!str_is(which, "ALL_OLD"))
		validation_error("ReturnValues can only be ALL_OLD or NONE");

	write = write_prepare(kind, json_get(request, "TableName")->text, request,
						  CurrentMemoryContext);
	authorize_write((Intent){write_action(kind)}, write, which);
	write->need_old = consumed_is_wanted(request) || !str_is(which, "NONE");
	write_execute(write);

	json_set(reply, "Attributes", reply_returned_values(write, which));
	reply_add_metrics(reply, request, write);
	reply_add_consumed_write(reply, request, write);
	return reply;
}

static Json *
put_item(const Json *request)
{
	return write_item(WRITE_PUT, request);
}

static Json *
update_item(const Json *request)
{
	return write_item(WRITE_UPDATE, request);
}

static Json *
delete_item(const Json *request)
{
	return write_item(WRITE_DELETE, request);
}

const Operation op_put_item = {"PutItem", put_item_shape, put_item,
							   .effort = EFFORT_KEYED};
const Operation op_update_item = {"UpdateItem", update_item_shape, update_item,
								  .effort = EFFORT_KEYED};
const Operation op_delete_item = {"DeleteItem", delete_item_shape, delete_item,
								  .effort = EFFORT_KEYED};
