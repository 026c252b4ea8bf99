/*
 * One write of one item.
 *
 * A write that depends on the item locks its row, evaluates, and writes.  An
 * absent item has no row to lock, so there the primary key decides: of two
 * inserts one fails, holding the winner's row lock, and evaluates again.  No
 * other lock outlasts the write, since one SQL transaction may write millions
 * of items.
 */
#include "postgres.h"

#include "api/item/write.h"
#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/store/change.h"
#include "core/store/row.h"
#include "core/table/consumer.h"
#include "core/table/index_entry.h"
#include "core/util/exception.h"
#include "features/capacity/meter.h"
#include "features/capacity/usage.h"
#include "features/index/collections.h"
#include "features/index/read_wait.h"
#include "core/messages/items.h"

static void
compile_expressions(Write *write)
{
	Expressions expressions = expressions_compile(write->request,
												  write->expression_kinds);

	write->condition = expressions.condition;
	write->update = expressions.update;
	write->value_bytes = expressions.value_bytes;
}

Write *
write_new(WriteKind kind, const Json *request, MemoryContext memory)
{
	Write *write = palloc0(sizeof(Write));

	write->kind = kind;
	write->memory = memory;
	write->request = request;
	write->compile = compile_expressions;
	write->expression_kinds = EXPR_CONDITION |
							  (kind == WRITE_UPDATE ? EXPR_UPDATE : 0);
	write->old_on_failure =
		json_member_is(request, "ReturnValuesOnConditionCheckFailure",
					   "ALL_OLD");
	return write;
}

void
write_parse(Write *write)
{
	MemoryContext outer = MemoryContextSwitchTo(write->memory);

	if (write->kind == WRITE_PUT)
		write->given = typed_try_parse_item(json_get(write->request, "Item"));
	compile_expressions(write);
	if (write->kind != WRITE_PUT)
		write->given = typed_parse_key(json_get(write->request, "Key"));
	MemoryContextSwitchTo(outer);
}

void
write_open(Write *write, Str table)
{
	MemoryContext outer = MemoryContextSwitchTo(write->memory);

	if (write->given == NULL)
		item_too_large();
	update_check_size(write->update);
	if (write->kind == WRITE_PUT)
	{
		item_check_size(write->given);
		write->new = stored_from_item(write->given);
	}
	MemoryContextSwitchTo(outer);

	write->table = catalog_open(table, RowExclusiveLock);
}

void
write_bind(Write *write)
{
	MemoryContext outer;

	write->key = write->kind == WRITE_PUT ?
					 key_from_item(write->table, write->given) :
					 key_from_request(write->table, write->given);
	if (write->kind != WRITE_PUT)
	{
		update_check_keys(write->update, &write->table->key);
		entries_check_empty_keys(write->table, NULL, write->update);
		return;
	}

	outer = MemoryContextSwitchTo(write->memory);
	entries_check(write->table, NULL, write->new);
	MemoryContextSwitchTo(outer);
}

const Failure *
write_failure(const Write *write)
{
	static const Failure usual = {EXC_CONDITION, "ConditionalCheckFailed",
								  MSG_CONDITION_FAILED};

	return write->failure ? write->failure : &usual;
}

static void
require_condition(const Write *write)
{
	const Failure *failure = write_failure(write);
	Json *detail = NULL;

	if (condition_holds(write->condition, write->old))
		return;
	meter_write(write->table, &write->key, write->old, write->old, 1);
	if (write->old_on_failure && write->old != NULL)
	{
		detail = json_new(JSON_OBJECT);
		json_put(detail, "Item", json_new_stored(write->old));
	}
	exception_raise_with(failure->exception, failure->message,
						 detail ? json_to_cstring(detail) : NULL);
}

static const Jsonb *
updated_item(const Write *write)
{
	const Value *item = update_apply(write->update, write->old,
									 key_to_map(write->table, &write->key));

	if (item == NULL)
		return NULL;
	if (item_size(item) > ITEM_MAX_BYTES)
		update_too_large();
	return stored_from_item(item);
}

void
write_compute(Write *write)
{
	MemoryContext outer = MemoryContextSwitchTo(write->memory);

	if (write->kind == WRITE_UPDATE)
		write->new = updated_item(write);
	else if (write->kind == WRITE_CHECK)
		write->new = write->old;

	if (write->kind == WRITE_UPDATE && write->new != NULL)
		entries_check(write->table, write->old, write->new);
	if (write->table->collections != NULL)
		collections_check(write->table, &write->key, write->old, write->new);
	MemoryContextSwitchTo(outer);
}

static void
note_for_index_readers(const Write *write)
{
	if (write->table->distributed)
		read_wait_note_distributed(write->table, write->old, write->new);
}

bool
write_store(const Write *write)
{
	Assert(write->invalid == NULL);
	note_for_index_readers(write);
	if (write->old == NULL)
		return write->new == NULL ||
			   storage_insert(write->table, &write->key, write->new);

	if (write->new == NULL)
		storage_delete(write->table, &write->key);
	else
		storage_update(write->table, &write->key, write->new);
	return true;
}

static bool
evaluate_and_store(Write *write)
{
	require_condition(write);
	write_compute(write);
	if (write->kind == WRITE_UPDATE)
		throttle_raise_if_any(
			meter_admit_entries(write->table, write->old, write->new));
	return write_store(write);
}

static void
lock_and_store(Write *write)
{
	write->old = storage_fetch_for_update(write->table, &write->key);
	if (evaluate_and_store(write))
		return;

	write->old = storage_fetch_for_update(write->table, &write->key);
	if (write->old == NULL)
		storage_write_prevented(write->table);
	evaluate_and_store(write);
}

/*
 * Deletes the item and then evaluates the condition, because locking the row
 * first would need the UPDATE privilege.  If the condition fails, the error
 * rolls the delete back.
 */
static void
delete_and_evaluate(Write *write)
{
	/* Report a false condition before any foreign key violation. */
	if (write->condition != NULL && write->table->has_triggers)
	{
		write->old = storage_fetch(write->table, &write->key);
		require_condition(write);
	}
	write->old = storage_delete_returning(write->table, &write->key);
	require_condition(write);
	note_for_index_readers(write);
}

/*
 * Only the deleted item says which keys of a distributed index have changed.
 * A rule may forbid asking for it.
 */
static bool
is_blind(const Write *write)
{
	const Table *table = write->table;

	if (write->condition != NULL || write->need_old)
		return false;
	if (write->kind == WRITE_DELETE)
		return !table->distributed || table->queued_indexes == NIL ||
			   table->has_rules;
	return write->kind == WRITE_PUT && table->collections == NULL;
}

static void
store_blindly(void *context)
{
	const Write *write = context;

	note_for_index_readers(write);
	if (write->kind == WRITE_DELETE)
		storage_delete(write->table, &write->key);
	else
		storage_upsert(write->table, &write->key, write->new);
}

static void
execute(void *context)
{
	Write *write = context;
	MemoryContext outer = MemoryContextSwitchTo(write->memory);
	const Jsonb *replaced = NULL;

	if (is_blind(write) && usage_current() != NULL)
		replaced = change_catch_old(write->table, &write->key, store_blindly,
									write);
	else if (is_blind(write))
		store_blindly(write);
	else if (write->kind == WRITE_DELETE)
		delete_and_evaluate(write);
	else
		lock_and_store(write);
	meter_write(write->table, &write->key, replaced ? replaced : write->old,
				write->new, 1);
	MemoryContextSwitchTo(outer);
}

void
writes_await_backlogs(const List *sorted)
{
	const ListCell *cell;
	int count = 0;

	foreach(cell, sorted)
	{
		const Write *write = lfirst(cell);
		const Table *table = write->table;
		const ListCell *next = lnext(sorted, cell);

		count += write->kind != WRITE_CHECK;
		if (next != NULL && ((const Write *) lfirst(next))->table == table)
			continue;
		if (count > 0)
			consumers_hold_back(table, count);
		count = 0;
	}
}

Throttle *
write_admit(const Write *write)
{
	return meter_admit_write(write->table, &write->key, write->new);
}

void
write_execute_admitted(Write *write)
{
	if (storage_catch_conflict(execute, write, false))
		exception_raise_conflict(EXC_TRANSACTION_CONFLICT, MSG_ITEM_IN_USE,
								 NULL);
}

void
write_execute(Write *write)
{
	consumers_hold_back(write->table, 1);
	throttle_raise_if_any(write_admit(write));
	write_execute_admitted(write);
}

static int
compare_writes(const ListCell *left, const ListCell *right)
{
	const Write *a = lfirst(left);
	const Write *b = lfirst(right);

	return item_order(a->table, &a->key, b->table, &b->key);
}

bool
writes_sort(List *writes)
{
	list_sort(writes, compare_writes);
	for (int i = 1; i < list_length(writes); i++)
	{
		if (compare_writes(list_nth_cell(writes, i - 1),
						   list_nth_cell(writes, i)) == 0)
			return false;
	}
	return true;
}
