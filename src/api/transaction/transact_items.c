/* TransactWriteItems and TransactGetItems. */
#include "postgres.h"

#include "utils/memutils.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/item/reply.h"
#include "api/item/suspend.h"
#include "api/transaction/cancellation.h"
#include "api/transaction/transaction.h"
#include "core/item/typed.h"
#include "core/request/fields.h"
#include "core/request/operation.h"

static const Field put_action[] = {
	ITEM_FIELD,
	TABLE_NAME_FIELD,
	INCLUDE(condition_fields),
	{0},
};

static const Field update_action[] = {
	KEY_FIELD,
	{"UpdateExpression", FIELD_STRING, .required = true},
	TABLE_NAME_FIELD,
	INCLUDE(condition_fields),
	{0},
};

static const Field delete_action[] = {
	KEY_FIELD,
	TABLE_NAME_FIELD,
	INCLUDE(condition_fields),
	{0},
};

static const Field check_action[] = {
	KEY_FIELD,
	TABLE_NAME_FIELD,
	{"ConditionExpression", FIELD_STRING, .required = true},
	EXPRESSION_NAMES_FIELD,
	EXPRESSION_VALUES_FIELD,
	OLD_ON_FAILURE_FIELD,
	{0},
};

static const Field write_actions[] = {
	[WRITE_PUT] = {"Put", FIELD_STRUCT, .members = put_action},
	[WRITE_UPDATE] = {"Update", FIELD_STRUCT, .members = update_action},
	[WRITE_DELETE] = {"Delete", FIELD_STRUCT, .members = delete_action},
	[WRITE_CHECK] = {"ConditionCheck", FIELD_STRUCT, .members = check_action},
	{0},
};

static const Field transact_write_shape[] = {
	{"TransactItems", FIELD_LIST, .required = true, .min = 1,
	 .max = TRANSACTION_MAX_ACTIONS,
	 .element = ELEMENT(FIELD_STRUCT, .members = write_actions)},
	CONSUMED_CAPACITY_FIELD,
	COLLECTION_METRICS_FIELD,
	CLIENT_TOKEN_FIELD,
	{0},
};

static const Field get_action[] = {
	KEY_FIELD,
	TABLE_NAME_FIELD,
	{"ProjectionExpression", FIELD_STRING},
	EXPRESSION_NAMES_FIELD,
	{0},
};

static const Field read_actions[] = {
	{"Get", FIELD_STRUCT, .required = true, .members = get_action},
	{0},
};

static const Field transact_get_shape[] = {
	{"TransactItems", FIELD_LIST, .required = true, .min = 1,
	 .max = TRANSACTION_MAX_ACTIONS,
	 .element = ELEMENT(FIELD_STRUCT, .members = read_actions)},
	CONSUMED_CAPACITY_FIELD,
	{0},
};

static WriteKind
kind_of(const Json *element)
{
	WriteKind found = WRITE_PUT;
	int count = 0;

	for (WriteKind kind = WRITE_PUT; kind <= WRITE_CHECK; kind++)
	{
		if (json_get(element, write_actions[kind].name) != NULL)
		{
			found = kind;
			count++;
		}
	}
	if (count != 1)
		validation_error("TransactItems can only contain one of Check, Put, "
						 "Update or Delete");
	return found;
}

static int64
text_size(const Json *text)
{
	return text ? text->text.len : 0;
}

/* Leaves out ExpressionAttributeValues, which compiling has measured. */
static int64
expressions_size(const Json *action)
{
	const Json *names = json_get(action, "ExpressionAttributeNames");
	int64 bytes = text_size(json_get(action, "ConditionExpression")) +
				  text_size(json_get(action, "UpdateExpression"));

	for (int i = 0; names != NULL && i < names->count; i++)
		bytes += text_size(names->members[i].value);
	return bytes;
}

static void
bind_write(void *write)
{
	write_bind(write);
}

/*
 * Prepares one action.  An item or key that does not fit the table's schemas
 * cancels the transaction.  An empty or overlong key, or an update of a key
 * attribute, is a ValidationException for the whole request.
 */
static Write *
prepare_write(WriteKind kind, const Json *action)
{
	Write *write = write_parse(kind, json_get(action, "TableName")->text,
							   action, item_memory_new());

	if (key_schema_matches(&write->table->key, write->given))
		(void) key_from_item(write->table, write->given);
	update_check_keys(write->update, &write->table->key);
	write->invalid = catch_invalid(bind_write, write);
	if (write->invalid == NULL)
		authorize_write((Intent){write_action(kind), "TransactWriteItems"},
						write, STR("NONE"));
	return write;
}

static Json *
transact_write_items(const Json *request)
{
	const Json *elements = json_get(request, "TransactItems");
	List *writes = NIL;
	int64 bytes = 0;

	for (int i = 0; i < elements->count; i++)
	{
		WriteKind kind = kind_of(elements->elements[i]);
		const Json *action = json_get(elements->elements[i],
									  write_actions[kind].name);
		Write *write = prepare_write(kind, action);

		bytes += item_size(write->given) + write->value_bytes +
				 expressions_size(action);
		transaction_check_size(bytes);
		write_suspend(write);
		writes = lappend(writes, write);
	}
	return transaction_write(writes, request);
}

static Read *
prepare_read(const Json *action, Expressions expressions)
{
	const Value *given = typed_parse_key(json_get(action, "Key"));
	Read *read = palloc0(sizeof(Read));

	read->table = catalog_open(json_get(action, "TableName")->text,
							   AccessShareLock);
	if (given->count != read->table->key.count ||
		!key_schema_matches(&read->table->key, given))
	{
		read->invalid = KEY_MISMATCH;
		return read;
	}
	read->key = key_from_request(read->table, given);
	read->table = authorize_read((Intent){"GetItem", "TransactGetItems"},
								 read->table, &read->key, expressions);
	return read;
}

static Json *
projected_item(const Projection *projection, const CompactItem *item)
{
	MemoryContext scratch;
	MemoryContext outer;
	Json *kept;

	if (projection == NULL)
		return json_new_compact(item);
	scratch = item_memory_new();
	outer = MemoryContextSwitchTo(scratch);
	kept = reply_keep_item(reply_projected(projection, item_expand(item)),
						   outer);
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(scratch);
	return kept;
}

static Json *
transact_get_items(const Json *request)
{
	const Json *elements = json_get(request, "TransactItems");
	const Projection *projections[TRANSACTION_MAX_ACTIONS] = {0};
	List *reads = NIL;
	Json *responses;
	Json *reply;

	for (int i = 0; i < elements->count; i++)
	{
		const Json *action = json_get(elements->elements[i], "Get");
		Expressions expressions = expressions_compile(action, EXPR_PROJECTION);

		projections[i] = expressions.projection;
		reads = lappend(reads, prepare_read(action, expressions));
	}

	reply = transaction_read(reads, request);
	responses = json_put(reply, "Responses", json_new(JSON_ARRAY));
	for (int i = 0; i < elements->count; i++)
	{
		const Read *read = list_nth(reads, i);
		Json *response = json_append(responses, json_new(JSON_OBJECT));

		if (read->item != NULL)
			json_put(response, "Item",
					 projected_item(projections[i], read->item));
	}
	return reply;
}

const Operation op_transact_write_items = {"TransactWriteItems",
										   transact_write_shape,
										   transact_write_items,
										   .effort = EFFORT_KEYED};
const Operation op_transact_get_items = {"TransactGetItems",
										 transact_get_shape,
										 transact_get_items,
										 .effort = EFFORT_KEYED};
