/* The SQL functions that compute on items and keys, and read no table. */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "core/item/key.h"
#include "core/item/plain.h"
#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/request/arguments.h"
#include "core/store/segment.h"

PG_FUNCTION_INFO_V1(dynamo_marshal);
PG_FUNCTION_INFO_V1(dynamo_unmarshal);
PG_FUNCTION_INFO_V1(dynamo_stored_text_key);
PG_FUNCTION_INFO_V1(dynamo_stored_binary_key);
PG_FUNCTION_INFO_V1(dynamo_segment_of_bytes);
PG_FUNCTION_INFO_V1(dynamo_segment_of_number);

Datum
dynamo_marshal(PG_FUNCTION_ARGS)
{
	Json *typed = plain_to_typed(jsonb_argument(fcinfo, 0));

	plain_apply_types(typed, jsonb_argument(fcinfo, 1));
	PG_RETURN_JSONB_P(stored_from_item(typed_parse_map(typed)));
}

Datum
dynamo_unmarshal(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(json_to_jsonb(
		plain_from_value(typed_parse_map(jsonb_argument(fcinfo, 0)))));
}

Datum
dynamo_stored_text_key(PG_FUNCTION_ARGS)
{
	return key_shorten(VALUE_S, bytes_argument(fcinfo, 0));
}

Datum
dynamo_stored_binary_key(PG_FUNCTION_ARGS)
{
	return key_shorten(VALUE_B, bytes_argument(fcinfo, 0));
}

static Datum
segment(FunctionCallInfo fcinfo, Oid type)
{
	if (PG_GETARG_INT32(1) < 1)
		PG_RETURN_NULL();
	PG_RETURN_INT32(
		segment_of_key(type, PG_GETARG_DATUM(0), PG_GETARG_INT32(1)));
}

Datum
dynamo_segment_of_bytes(PG_FUNCTION_ARGS)
{
	return segment(fcinfo, BYTEAOID);
}

Datum
dynamo_segment_of_number(PG_FUNCTION_ARGS)
{
	return segment(fcinfo, NUMERICOID);
}
