/* PutItem, UpdateItem and DeleteItem. */
#include "postgres.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/item/reply.h"
#include "api/item/write.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/util/exception.h"
#include "core/messages/items.h"

#define RETURN_VALUES_FIELD \
	{ \
		"ReturnValues", FIELD_ENUM, \
			.unnamed = true, \
			.choices = CHOICES("ALL_OLD", "UPDATED_OLD", "ALL_NEW", \
							   "UPDATED_NEW", "NONE"), \
			.older_choices = CHOICES("ALL_NEW", "UPDATED_OLD", "ALL_OLD", \
									 "NONE", "UPDATED_NEW") \
	}

static const Field write_fields[] = {
	COLLECTION_METRICS_FIELD,
	INCLUDE(condition_fields),
	INCLUDE(legacy_condition_fields),
	{0},
};

static const Field put_item_shape[] = {
	TABLE_NAME_FIELD,		 ITEM_FIELD,
	CONSUMED_CAPACITY_FIELD, RETURN_VALUES_FIELD,
	INCLUDE(write_fields),	 {0},
};

static const Field delete_item_shape[] = {
	TABLE_NAME_FIELD,		 KEY_FIELD,
	CONSUMED_CAPACITY_FIELD, RETURN_VALUES_FIELD,
	INCLUDE(write_fields),	 {0},
};

static const Field attribute_update[] = {
	{"Value", FIELD_VALUE},
	{"Action", FIELD_ENUM, .choices = CHOICES("ADD", "DELETE", "PUT")},
	{0},
};

static const Field update_item_shape[] = {
	TABLE_NAME_FIELD,
	KEY_FIELD,
	RETURN_VALUES_FIELD,
	CONSUMED_CAPACITY_FIELD,
	{"UpdateExpression", FIELD_STRING},
	{"AttributeUpdates", FIELD_MAP,
	 .element = ELEMENT(FIELD_STRUCT, .members = attribute_update)},
	INCLUDE(write_fields),
	{0},
};

static Str
return_values_of(const Json *request)
{
	const Json *return_values = json_get(request, "ReturnValues");

	return return_values ? return_values->text : STR("NONE");
}

static void
parse_write(void *context)
{
	Write *write = context;
	Str which = return_values_of(write->request);

	if (write->kind != WRITE_UPDATE && !str_is(which, "NONE") &&
		!str_is(which, "ALL_OLD"))
		validation_error(MSG_BAD_RETURN_VALUES);
	write_parse(write);
}

static Json *
write_item(WriteKind kind, const Json *request)
{
	Str which = return_values_of(request);
	Json *reply = json_new(JSON_OBJECT);
	Write *write = write_new(kind, request, CurrentMemoryContext);

	validation_parse(request, parse_write, write, ONE_ERROR);
	write_open(write, json_get(request, "TableName")->text);
	write_bind(write);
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

const Operation op_put_item =
	{"PutItem", put_item_shape, put_item, .effort = EFFORT_KEYED,
	 .validation = {NEWER_LAYER,
					.fallback_order =
						CHOICES("TableName", "ReturnValues",
								"ConditionalOperator", "Item",
								"ReturnValuesOnConditionCheckFailure",
								"ReturnConsumedCapacity",
								"ReturnItemCollectionMetrics")}};

const Operation op_update_item =
	{"UpdateItem", update_item_shape, update_item, .effort = EFFORT_KEYED,
	 .validation = {NEWER_LAYER, .reports_one_member = true,
					.reports_whole_name = true,
					.fallback_order =
						CHOICES("ReturnConsumedCapacity", "TableName",
								"ReturnValues", "ConditionalOperator",
								"ReturnValuesOnConditionCheckFailure",
								"ReturnItemCollectionMetrics", "Key")}};

const Operation op_delete_item =
	{"DeleteItem", delete_item_shape, delete_item, .effort = EFFORT_KEYED,
	 .validation = {NEWER_LAYER,
					.fallback_order =
						CHOICES("TableName", "ReturnValues",
								"ConditionalOperator",
								"ReturnValuesOnConditionCheckFailure",
								"ReturnConsumedCapacity",
								"ReturnItemCollectionMetrics", "Key")}};
