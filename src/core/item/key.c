/* Key attributes, and the form that they take in a table's key columns. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/datum.h"

#include "core/item/binary.h"
#include "core/item/key.h"
#include "core/item/number.h"
#include "core/util/compat.h"
#include "core/util/digest.h"

int
key_schema_position(const KeySchema *schema, Str name)
{
	for (int i = 0; i < schema->count; i++)
	{
		if (str_equal(schema->attributes[i].name, name))
			return i;
	}
	return NO_POSITION;
}

Oid
key_column_type(ValueType type)
{
	if (type == VALUE_N)
		return NUMERICOID;
	return type == VALUE_B ? BYTEAOID : TEXTOID;
}

static Str
key_bytes(const Value *value)
{
	return value->type == VALUE_B ? binary_from_base64(value->text) :
									value->text;
}

Datum
key_shorten(ValueType type, Str bytes)
{
	StringInfoData shortened;
	Str digest;
	int prefix = WHOLE_KEY_MAX_BYTES;

	if (bytes.len <= WHOLE_KEY_MAX_BYTES)
		return bytes_to_datum(bytes);

	if (type == VALUE_S)
		prefix = pg_encoding_mbcliplen(PG_UTF8, bytes.data, bytes.len, prefix);
	digest = type == VALUE_S ? digest_hex(bytes) : digest_bytes(bytes);

	initStringInfo(&shortened);
	appendBinaryStringInfo(&shortened, bytes.data, prefix);
	appendBinaryStringInfo(&shortened, digest.data, digest.len);
	return bytes_to_datum((Str){shortened.data, shortened.len});
}

Datum
key_partition_datum(const Value *value)
{
	if (value->type == VALUE_N)
		return key_sort_datum(value);
	return key_shorten(value->type, key_bytes(value));
}

Datum
key_sort_datum(const Value *value)
{
	if (value->type == VALUE_N)
		return NumericGetDatum(number_to_numeric(value->text));
	return bytes_to_datum(key_bytes(value));
}

bool
key_datum_equal(ValueType type, Datum a, Datum b)
{
	if (type == VALUE_N)
		return DatumGetBool(DirectFunctionCall2(numeric_eq, a, b));
	return datum_image_eq(a, b, false, -1);
}

uint32
key_hash(Oid column_type, Datum key)
{
	if (column_type == NUMERICOID)
		return murmurhash32(
			DatumGetUInt32(DirectFunctionCall1(hash_numeric, key)));
	return datum_image_hash(key, false, -1);
}
