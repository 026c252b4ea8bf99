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
#include "core/messages/items.h"
#include "core/table/index_entry.h"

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
	if (count == 0)
		validation_error(MSG_NO_ACTION);
	if (count > 1)
		validation_error(MSG_SEVERAL_ACTIONS);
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

/* One element of TransactItems, on its way to becoming a Write or a Read. */
typedef struct Preparation
{
	const Json *element;
	const Json *action;
	Write *write;
	Read *read;
	const Value *key;
	Expressions expressions;
} Preparation;

/*
 * Prepares the action at this position.  DynamoDB reads every action before it
 * looks at any table, so a malformed later action hides what open() refuses.
 */
static Preparation
prepare_action(const Json *request, int position, Callback parse,
			   Callback open)
{
	const Json *elements = json_get(request, "TransactItems");
	Preparation preparation = {elements->elements[position]};
	ErrorData *error;

	validation_parse(request, parse, &preparation, "");
	error = catch_error(open, &preparation);
	if (error == NULL)
		return preparation;
	if (!error_is_exception(error, EXC_VALIDATION) &&
		!error_is_exception(error, EXC_RESOURCE_NOT_FOUND))
		ReThrowError(error);

	for (int i = position + 1; i < elements->count; i++)
	{
		MemoryContext scratch = item_memory_new();
		MemoryContext outer = MemoryContextSwitchTo(scratch);

		validation_parse(request, parse, &(Preparation){elements->elements[i]},
						 "");
		MemoryContextSwitchTo(outer);
		MemoryContextDelete(scratch);
	}
	ReThrowError(error);
}

static void
parse_write(void *context)
{
	Preparation *preparation = context;
	WriteKind kind = kind_of(preparation->element);

	preparation->action = json_get(preparation->element,
								   write_actions[kind].name);
	preparation->write = write_new(kind, preparation->action,
								   item_memory_new());
	preparation->write->expression_kinds |= EXPR_IN_TRANSACTION;
	write_parse(preparation->write);
}

static void
bind_write(void *write)
{
	write_bind(write);
}

/*
 * An item or key that does not fit the table's schemas cancels the
 * transaction.  An empty or overlong key, an empty key of an index, or an
 * update of a key attribute, is a ValidationException for the whole request.
 */
static void
open_write(void *context)
{
	const Preparation *preparation = context;
	Write *write = preparation->write;

	write_open(write, json_get(preparation->action, "TableName")->text);
	if (key_schema_matches(&write->table->key, write->given))
		(void) key_from_item(write->table, write->given);
	update_check_keys(write->update, &write->table->key);
	entries_check_empty_keys(write->table,
							 write->kind == WRITE_PUT ? write->given : NULL,
							 write->update);
	write->invalid = catch_invalid(bind_write, write);
}

static Json *
transact_write_items(const Json *request)
{
	List *writes = NIL;
	int64 bytes = 0;

	for (int i = 0; i < json_get(request, "TransactItems")->count; i++)
	{
		Write *write =
			prepare_action(request, i, parse_write, open_write).write;

		if (write->invalid == NULL)
			authorize_write((Intent){write_action(write->kind),
									 "TransactWriteItems"},
							write, STR("NONE"));
		bytes += item_size(write->given) + write->value_bytes +
				 expressions_size(write->request);
		transaction_check_size(bytes);
		write_suspend(write);
		writes = lappend(writes, write);
	}
	return transaction_write(writes, request);
}

static void
parse_read(void *context)
{
	Preparation *preparation = context;

	preparation->action = json_get(preparation->element, "Get");
	preparation->expressions = expressions_compile(preparation->action,
												   EXPR_PROJECTION |
													   EXPR_IN_TRANSACTION);
	preparation->key = typed_parse_key(json_get(preparation->action, "Key"));
}

static void
open_read(void *context)
{
	Preparation *preparation = context;
	Read *read = palloc0(sizeof(Read));

	preparation->read = read;
	read->table =
		catalog_open(json_get(preparation->action, "TableName")->text,
					 AccessShareLock);
	if (preparation->key->count == read->table->key.count &&
		key_schema_matches(&read->table->key, preparation->key))
		read->key = key_from_request(read->table, preparation->key);
	else
		read->invalid = MSG_KEY_MISMATCH;
}

/* Returns NULL if the projection finds nothing, where GetItem gives {}. */
static Json *
projected_item(const Projection *projection, const CompactItem *item)
{
	MemoryContext scratch;
	MemoryContext outer;
	const Value *parts;
	Json *kept;

	if (projection == NULL)
		return json_new_compact(item);
	scratch = item_memory_new();
	outer = MemoryContextSwitchTo(scratch);
	parts = projection_apply(projection, item_expand(item));
	kept = parts->count > 0 ? reply_keep_item(reply_item(parts), outer) : NULL;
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
		Preparation prepared = prepare_action(request, i, parse_read,
											  open_read);
		Read *read = prepared.read;

		if (read->invalid == NULL)
			read->table =
				authorize_read((Intent){"GetItem", "TransactGetItems"},
							   read->table, &read->key, prepared.expressions);
		projections[i] = prepared.expressions.projection;
		reads = lappend(reads, read);
	}

	reply = transaction_read(reads, request);
	responses = json_put(reply, "Responses", json_new(JSON_ARRAY));
	for (int i = 0; i < elements->count; i++)
	{
		const Read *read = list_nth(reads, i);
		Json *response = json_append(responses, json_new(JSON_OBJECT));

		if (read->item != NULL)
			json_set(response, "Item",
					 projected_item(projections[i], read->item));
	}
	return reply;
}

const Operation op_transact_write_items = {"TransactWriteItems",
										   transact_write_shape,
										   transact_write_items,
										   .effort = EFFORT_KEYED,
										   .validation = {NEWER_LAYER}};
const Operation op_transact_get_items = {"TransactGetItems",
										 transact_get_shape,
										 transact_get_items,
										 .effort = EFFORT_KEYED,
										 .validation = {NEWER_LAYER}};
