/* GetItem. */
#include "postgres.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/item/reply.h"
#include "core/item/typed.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/store/row.h"
#include "features/capacity/meter.h"

static const Field get_item_shape[] = {
	TABLE_NAME_FIELD,			KEY_FIELD,
	CONSISTENT_READ_FIELD,		CONSUMED_CAPACITY_FIELD,
	INCLUDE(projection_fields), {0},
};

static Json *
get_item(const Json *request)
{
	const Value *given = typed_parse_key(json_get(request, "Key"));
	Expressions expressions = expressions_compile(request, EXPR_PROJECTION);
	Table *table = catalog_open(json_get(request, "TableName")->text,
								AccessShareLock);
	Key key = key_from_request(table, given);
	bool consistent = json_get_bool(request, "ConsistentRead", false);
	Json *reply = json_new(JSON_OBJECT);
	const Jsonb *item;

	table = authorize_read((Intent){"GetItem"}, table, &key, expressions);
	throttle_raise_if_any(meter_admit_read(table, &key));
	item = storage_fetch(table, &key);
	meter_read(table, &key, item, consistent, 1);

	if (item != NULL)
		json_put(reply, "Item", reply_projected(expressions.projection, item));
	if (consumed_is_wanted(request))
	{
		Consumed consumed = {table, consumed_by_item_read(item, consistent)};

		reply_add_consumed(reply, request, &consumed);
	}
	return reply;
}

const Operation op_get_item = {"GetItem",
							   get_item_shape,
							   get_item,
							   CONSISTENCY_EVENTUAL,
							   .effort = EFFORT_KEYED,
							   .validation = {NEWER_LAYER}};
