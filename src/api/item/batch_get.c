/* BatchGetItem, which reads all its items with one snapshot. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/item/reply.h"
#include "api/item/suspend.h"
#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/store/row.h"
#include "core/util/exception.h"
#include "features/capacity/meter.h"
#include "core/messages/items.h"
#include "core/messages/expressions.h"

#define BATCH_MAX_KEYS 100
#define REPLY_MAX_BYTES (16 * 1024 * 1024)

/*
 * The stored size needs its own limit: a number that DynamoDB counts as two
 * bytes can take 130 as text, and a jsonb holds at most 256 MB.
 */
#define REPLY_MAX_STORED_BYTES (64 * 1024 * 1024)

static const Field keys_and_attributes[] = {
	{"Keys", FIELD_LIST, .required = true, .min = 1, .max = BATCH_MAX_KEYS,
	 .element = ELEMENT(FIELD_ITEM)},
	CONSISTENT_READ_FIELD,
	INCLUDE(projection_fields),
	{0},
};

static const Field batch_get_shape[] = {
	{"RequestItems", FIELD_TABLE_MAP, .required = true, .min = 1,
	 .element = ELEMENT(FIELD_STRUCT, .members = keys_and_attributes)},
	CONSUMED_CAPACITY_FIELD,
	{0},
};

/* One member of RequestItems. */
typedef struct TableRead
{
	Str name; /* as given */
	const Json *request;
	const Json *given_keys;
	Table *table;
	const Projection *projection;
	Key *keys;
	Table **admitted; /* the table, as authorized for each key */
} TableRead;

/* What the items read so far add up to. */
typedef struct BatchGetProgress
{
	int64 bytes; /* by DynamoDB's rule */
	int64 stored_bytes;
	bool any_read;
	Throttle *throttle;
	MemoryContext item_memory; /* reset for each key */
} BatchGetProgress;

static void
prepare_read(TableRead *read, const JsonMember *member)
{
	const Value *given[BATCH_MAX_KEYS];

	read->name = member->name;
	read->request = member->value;
	read->given_keys = json_get(read->request, "Keys");
	read->projection =
		expressions_compile(read->request, EXPR_PROJECTION).projection;
	for (int i = 0; i < read->given_keys->count; i++)
		given[i] = typed_parse_key(read->given_keys->elements[i]);
	read->table = catalog_open(read->name, AccessShareLock);
	read->keys = palloc(read->given_keys->count * sizeof(Key));
	read->admitted = palloc(read->given_keys->count * sizeof(Table *));

	for (int i = 0; i < read->given_keys->count; i++)
	{
		read->keys[i] = key_from_request(read->table, given[i]);
		read->admitted[i] =
			authorize_read((Intent){"BatchGetItem"}, read->table,
						   &read->keys[i],
						   (Expressions){.projection = read->projection});
		for (int j = 0; j < i; j++)
		{
			if (key_compare(&read->keys[i], &read->keys[j]) == 0)
				validation_error(MSG_DUPLICATE_KEYS);
		}
	}
}

static bool
any_has(const Json *tables, const char *member)
{
	for (int i = 0; i < tables->count; i++)
	{
		if (json_get(tables->members[i].value, member) != NULL)
			return true;
	}
	return false;
}

static TableRead *
prepare_reads(const Json *tables)
{
	TableRead *reads;
	int total = 0;

	for (int i = 0; i < tables->count; i++)
		total += json_get(tables->members[i].value, "Keys")->count;
	if (total > BATCH_MAX_KEYS)
		validation_error(MSG_BATCH_TOO_LONG, "BatchGetItem");
	if (any_has(tables, "AttributesToGet") &&
		any_has(tables, "ProjectionExpression"))
		validation_error(MSG_MIXED_PARAMETERS, "AttributesToGet",
						 "ProjectionExpression");

	reads = palloc(tables->count * sizeof(TableRead));
	for (int i = 0; i < tables->count; i++)
	{
		prepare_read(&reads[i], &tables->members[i]);
		for (int j = 0; j < i; j++)
		{
			if (reads[j].table->relid == reads[i].table->relid)
				validation_error("Table %s is named more than once in "
								 "RequestItems",
								 reads[i].table->name);
		}
	}
	return reads;
}

/* Returns a copy of the table's request that asks for only these keys. */
static Json *
remainder_of(const TableRead *read, Json *keys)
{
	Json *remainder = json_new(JSON_OBJECT);

	for (int i = 0; i < read->request->count; i++)
		json_put_str(remainder, read->request->members[i].name,
					 read->request->members[i].value);
	json_set(remainder, "Keys", keys);
	return remainder;
}

static bool
is_overfull(const BatchGetProgress *total)
{
	return total->bytes > REPLY_MAX_BYTES ||
		   total->stored_bytes > REPLY_MAX_STORED_BYTES;
}

/* Reads one item.  Returns false if the key belongs in UnprocessedKeys. */
static bool
try_key(Table *table, const Key *key, const Jsonb **item,
		BatchGetProgress *total)
{
	Throttle *throttle;
	MemoryContext outer;

	if (is_overfull(total))
		return false;
	throttle = meter_admit_read(table, key);
	total->throttle = throttle_merge(total->throttle, throttle);
	if (throttle != NULL)
		return false;

	MemoryContextReset(total->item_memory);
	outer = MemoryContextSwitchTo(total->item_memory);
	*item = storage_fetch_in_snapshot(table, key);
	MemoryContextSwitchTo(outer);
	total->bytes += *item ? stored_item_size(*item) : 0;
	total->stored_bytes += *item ? VARSIZE(*item) : 0;
	return !is_overfull(total);
}

static Json *
keep_for_reply(const TableRead *read, const Jsonb *item, MemoryContext scratch)
{
	MemoryContext outer = MemoryContextSwitchTo(scratch);
	Json *kept = reply_keep_item(reply_projected(read->projection, item),
								 outer);

	MemoryContextSwitchTo(outer);
	return kept;
}

/* Returns the keys that were throttled, or that the reply had no room for. */
static Json *
run_read(const TableRead *read, Json *items, Consumed *consumed,
		 BatchGetProgress *total)
{
	bool consistent = json_get_bool(read->request, "ConsistentRead", false);
	Json *left = json_new(JSON_ARRAY);

	for (int i = 0; i < read->given_keys->count; i++)
	{
		const Jsonb *item = NULL;

		if (!try_key(read->admitted[i], &read->keys[i], &item, total))
		{
			json_append(left, read->given_keys->elements[i]);
			continue;
		}
		total->any_read = true;
		meter_read(read->table, &read->keys[i], item, consistent, 1);
		consumed->table_units += consumed_by_item_read(item, consistent);
		if (item != NULL)
			json_append(items, keep_for_reply(read, item, total->item_memory));
	}
	return left;
}

static Json *
batch_get_item(const Json *request)
{
	const Json *tables = json_get(request, "RequestItems");
	const TableRead *reads;
	Json *reply = json_new(JSON_OBJECT);
	Json *responses = json_put(reply, "Responses", json_new(JSON_OBJECT));
	Json *unprocessed = json_put(reply, "UnprocessedKeys",
								 json_new(JSON_OBJECT));
	List *consumed = NIL;
	BatchGetProgress total = {.item_memory = item_memory_new()};

	for (int i = 0; i < tables->count; i++)
		consistency_check_read(tables->members[i].value);
	reads = prepare_reads(tables);

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	for (int i = 0; i < tables->count; i++)
	{
		const TableRead *read = &reads[i];
		Json *items = json_put_str(responses, read->name,
								   json_new(JSON_ARRAY));
		Json *left = run_read(read, items,
							  consumed_for_table(&consumed, read->table),
							  &total);

		if (left->count > 0)
			json_put_str(unprocessed, read->name, remainder_of(read, left));
	}
	PopActiveSnapshot();
	MemoryContextDelete(total.item_memory);

	if (!total.any_read)
		throttle_raise_if_any(total.throttle);
	reply_add_consumed_list(reply, request, consumed);
	return reply;
}

const Operation op_batch_get_item = {"BatchGetItem",
									 batch_get_shape,
									 batch_get_item,
									 CONSISTENCY_EVENTUAL,
									 .effort = EFFORT_KEYED,
									 .validation = {NEWER_LAYER}};
