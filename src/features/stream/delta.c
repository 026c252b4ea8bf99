/* Stores an update's old image as its difference from the new one. */
#include "postgres.h"

#include "features/stream/delta.h"

/* An item's attributes, whose values still point into the item. */
typedef struct Attributes
{
	JsonbPair *pairs;
	int count;
} Attributes;

static Attributes
attributes_of(const Jsonb *item)
{
	JsonbIterator *iterator = JsonbIteratorInit(
		&unconstify(Jsonb *, item)->root);
	Attributes attributes = {palloc(sizeof(JsonbPair) * JB_ROOT_COUNT(item))};
	JsonbIteratorToken token;
	JsonbValue value;

	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		if (token == WJB_KEY)
			attributes.pairs[attributes.count].key = value;
		else if (token == WJB_VALUE)
			attributes.pairs[attributes.count++].value = value;
	}
	return attributes;
}

static const Jsonb *
to_item(Attributes attributes)
{
	JsonbParseState *state = NULL;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	for (int i = 0; i < attributes.count; i++)
	{
		pushJsonbValue(&state, WJB_KEY, &attributes.pairs[i].key);
		pushJsonbValue(&state, WJB_VALUE, &attributes.pairs[i].value);
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

static bool
find_attribute(const Jsonb *item, const JsonbValue *name, JsonbValue *value)
{
	return getKeyJsonValueFromContainer(&unconstify(Jsonb *, item)->root,
										name->val.string.val,
										name->val.string.len, value) != NULL;
}

static bool
has_attribute(const Jsonb *item, const JsonbPair *pair)
{
	JsonbValue value;

	return find_attribute(item, &pair->key, &value) &&
		   value.type == jbvBinary &&
		   value.val.binary.len == pair->value.val.binary.len &&
		   memcmp(value.val.binary.data, pair->value.val.binary.data,
				  value.val.binary.len) == 0;
}

const Jsonb *
delta_make(const Jsonb *old, const Jsonb *new, Size max_bytes)
{
	Attributes attributes = attributes_of(old);
	Size bytes = 0;

	for (int i = 0; i < attributes.count; i++)
	{
		JsonbPair *pair = &attributes.pairs[i];

		if (pair->value.type != jbvBinary)
			return NULL;
		bytes += 2 * sizeof(JEntry) + pair->key.val.string.len;
		if (has_attribute(new, pair))
			pair->value.type = jbvNull;
		else
			bytes += pair->value.val.binary.len;
		if (bytes > max_bytes)
			return NULL;
	}
	return to_item(attributes);
}

const Jsonb *
delta_apply(const Jsonb *delta, const Jsonb *new)
{
	Attributes attributes = attributes_of(delta);
	bool is_whole = true;

	for (int i = 0; i < attributes.count; i++)
	{
		JsonbPair *pair = &attributes.pairs[i];

		if (pair->value.type != jbvNull)
			continue;
		is_whole = false;
		if (!find_attribute(new, &pair->key, &pair->value))
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("a stream record's old image refers to an "
						   "attribute that its new image lacks"));
	}
	return is_whole ? delta : to_item(attributes);
}
