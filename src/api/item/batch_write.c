/*
 * BatchWriteItem.  Unlike DynamoDB's, the batch is atomic, except that
 * throttled writes are left out.  All writes are checked before the first
 * runs, and large ones are suspended meanwhile.
 */
#include "postgres.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/item/reply.h"
#include "api/item/suspend.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/util/exception.h"
#include "core/messages/items.h"

#define BATCH_MAX_WRITES 25

static const Field write_request[] = {
	{"PutRequest", FIELD_STRUCT, .members = MEMBERS(ITEM_FIELD),
	 .java_class = "PutRequest"},
	{"DeleteRequest", FIELD_STRUCT, .members = MEMBERS(KEY_FIELD),
	 .java_class = "DeleteRequest"},
	{0},
};

static const Field write_requests =
	{NULL, FIELD_LIST,
	 .element = ELEMENT(FIELD_STRUCT, .members = write_request,
						.java_class = "WriteRequest")};

static const Field batch_write_shape[] = {
	{"RequestItems", FIELD_TABLE_MAP, .required = true,
	 .element = &write_requests},
	CONSUMED_CAPACITY_FIELD,
	COLLECTION_METRICS_FIELD,
	{0},
};

static void
check_counts(const Json *tables)
{
	int total = 0;

	if (tables->count == 0)
		validation_error(MSG_BATCH_EMPTY, "BatchWriteItem");
	for (int i = 0; i < tables->count; i++)
	{
		int count = tables->members[i].value->count;

		if (count < 1 || count > BATCH_MAX_WRITES)
			validation_error(MSG_BATCH_BAD_COUNT,
							 exception_excerpt(tables->members[i].name),
							 count > 0 ? psprintf("%d requests", count) : "",
							 BATCH_MAX_WRITES);
		total += count;
	}
	if (total > BATCH_MAX_WRITES)
		validation_error(MSG_BATCH_TOO_LONG, "BatchWriteItem");
}

static Write *
prepare_write(Str table, const Json *request)
{
	const Json *put = json_get(request, "PutRequest");
	const Json *delete = json_get(request, "DeleteRequest");
	Write *write;

	if ((put == NULL) == (delete == NULL))
		validation_error(MSG_BATCH_BAD_WRITE);
	write = write_new(put ? WRITE_PUT : WRITE_DELETE, put ? put : delete,
					  item_memory_new());
	write_parse(write);
	write_open(write, table);

	/*
	 * Unlike PutItem, a batch does not say what is wrong with an item's key.
	 */
	if (!key_schema_matches(&write->table->key, write->given))
		validation_error(MSG_KEY_MISMATCH);
	write_bind(write);
	authorize_write((Intent){"BatchWriteItem"}, write, (Str){0});
	write_suspend(write);
	return write;
}

/*
 * Returns the writes that ran, and adds them to *consumed if they are metered.
 * Raises an error if all were throttled.
 */
static List *
run_writes(const List *writes, bool metered, List **consumed)
{
	Throttle *all = NULL;
	List *done = NIL;
	const ListCell *cell;

	foreach(cell, writes)
	{
		Write *write = lfirst(cell);
		Throttle *throttle;

		write_resume(write);
		throttle = write_admit(write);
		all = throttle_merge(all, throttle);
		if (throttle == NULL)
		{
			write->need_old = metered;
			write_execute_admitted(write);
			if (metered)
				consumed_list_add_write(consumed, write);
			done = lappend(done, write);
		}

		/* The reply needs only the key. */
		write->old = write->new = NULL;
		write_suspend(write);
	}
	if (done == NIL)
		throttle_raise_if_any(all);
	return done;
}

/*
 * Builds UnprocessedItems.  The list of writes must be in the request's order.
 */
static Json *
unprocessed_items(const Json *tables, const List *writes, const List *done)
{
	Json *unprocessed = json_new(JSON_OBJECT);
	int position = 0;

	for (int i = 0; i < tables->count; i++)
	{
		const JsonMember *table = &tables->members[i];
		Json *left = json_new(JSON_ARRAY);

		for (int j = 0; j < table->value->count; j++)
		{
			if (!list_member_ptr(done, list_nth(writes, position++)))
				json_append(left, table->value->elements[j]);
		}
		if (left->count > 0)
			json_put_str(unprocessed, table->name, left);
	}
	return unprocessed;
}

static Json *
batch_write_item(const Json *request)
{
	const Json *tables = json_get(request, "RequestItems");
	Json *reply = json_new(JSON_OBJECT);
	List *writes = NIL;
	List *consumed = NIL;
	List *sorted;
	List *done;

	check_counts(tables);
	for (int i = 0; i < tables->count; i++)
	{
		const JsonMember *table = &tables->members[i];

		for (int j = 0; j < table->value->count; j++)
			writes = lappend(writes, prepare_write(table->name,
												   table->value->elements[j]));
	}
	sorted = list_copy(writes);
	if (!writes_sort(sorted))
		validation_error(MSG_DUPLICATE_KEYS);

	writes_await_backlogs(sorted);
	done = run_writes(sorted, consumed_is_wanted(request), &consumed);
	json_put(reply, "UnprocessedItems",
			 unprocessed_items(tables, writes, done));
	reply_add_metrics_list(reply, request, done);
	reply_add_consumed_list(reply, request, consumed);
	return reply;
}

const Operation op_batch_write_item = {"BatchWriteItem", batch_write_shape,
									   batch_write_item,
									   .effort = EFFORT_KEYED};
