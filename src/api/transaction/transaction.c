/*
 * Several items written, or read, as one.
 *
 * A write transaction locks every item, present or absent, in the global lock
 * order.  It evaluates all the actions, so as to report every failure, and
 * only then stores them.  The locks last until commit, so the order of commits
 * is a serial order, and a read transaction needs only one snapshot.
 * README.md has the argument.
 *
 * Each of those steps resumes and suspends one write at a time, because a
 * hundred items can take gigabytes in their stored form.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "api/item/reply.h"
#include "api/item/suspend.h"
#include "api/transaction/cancellation.h"
#include "api/transaction/transaction.h"
#include "core/durability/durability.h"
#include "core/item/stored.h"
#include "core/store/absence.h"
#include "core/store/row.h"
#include "core/store/token.h"
#include "core/table/distribution.h"
#include "features/capacity/meter.h"
#include "core/messages/items.h"
#include "core/util/digest.h"
#include "features/auth/caller.h"

#define TRANSACTION_MAX_BYTES (4 * 1024 * 1024)

typedef struct Transaction
{
	const Json *request;
	List *writes; /* in the request's order */
	List *sorted; /* those that have a key */
	Cancellation cancellation;
	bool repeated; /* its token has been used */

	/* The write in progress, to blame for an error.  NULL means the token. */
	Write *current;
} Transaction;

void
transaction_check_size(int64 bytes)
{
	if (bytes > TRANSACTION_MAX_BYTES)
		validation_error(MSG_TRANSACTION_TOO_LARGE);
}

/*
 * Refuses isolation levels above READ COMMITTED, whose older snapshot would
 * miss an item that was inserted just before its key was locked.
 */
static void
require_fresh_snapshots(void)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("DynamoDB transactions need the READ COMMITTED "
					   "isolation level"),
				errhint("They are serializable at that level."));
}

static int
position_in(const List *actions, const void *action)
{
	int position = 0;

	while (list_nth(actions, position) != action)
		position++;
	return position;
}

static NORETURN void
raise_conflict(const Transaction *transaction)
{
	if (transaction->current == NULL)
		exception_raise_conflict(EXC_TRANSACTION_IN_PROGRESS, MSG_TOKEN_IN_USE,
								 NULL);
	cancellation_raise_conflict(transaction->cancellation.count,
								position_in(transaction->writes,
											transaction->current));
}

static List *
sorted_writes(const List *writes)
{
	List *sorted = NIL;
	const ListCell *cell;

	foreach(cell, writes)
	{
		if (((const Write *) lfirst(cell))->invalid == NULL)
			sorted = lappend(sorted, lfirst(cell));
	}
	if (!writes_sort(sorted))
		validation_error(MSG_DUPLICATE_ITEMS);
	return sorted;
}

static void
admit_all(Transaction *transaction)
{
	ListCell *cell;

	foreach(cell, transaction->sorted)
	{
		const Throttle *throttle;

		write_resume(lfirst(cell));
		throttle = write_admit(lfirst(cell));
		write_suspend(lfirst(cell));
		if (throttle != NULL)
			transaction->cancellation
				.reasons[position_in(transaction->writes, lfirst(cell))] =
				reason_throttled(throttle);
	}
	cancellation_raise_if_any(&transaction->cancellation);
}

static void
lock_all(Transaction *transaction)
{
	ListCell *cell;

	foreach(cell, transaction->sorted)
	{
		Write *write = lfirst(cell);
		MemoryContext outer;

		transaction->current = write;
		write_resume(write);
		outer = MemoryContextSwitchTo(write->memory);
		write->old = storage_lock_item(write->table, &write->key);
		MemoryContextSwitchTo(outer);
		write_suspend(write);
	}
}

static void
compute(void *write)
{
	write_compute(write);
}

static Reason
evaluate(Write *write)
{
	const Failure *failure = write_failure(write);
	Reason reason;
	MemoryContext outer;

	if (write->invalid != NULL)
		return reason_invalid(write->invalid);
	write_resume_with_expressions(write);
	if (!condition_holds(write->condition, write->old))
		return (Reason){failure->code, failure->message,
						write->old_on_failure ?
							item_compact(write->old, CurrentMemoryContext) :
							NULL};
	reason = catch_reason(compute, write);
	if (reason.code != NULL || write->kind != WRITE_UPDATE)
		return reason;

	outer = MemoryContextSwitchTo(write->memory);
	reason = reason_throttled(
		meter_admit_entries(write->table, write->old, write->new));
	MemoryContextSwitchTo(outer);
	return reason;
}

/* Meters the writes.  A cancelled transaction is charged for its items too. */
static void
charge_all(const Transaction *transaction, bool stored)
{
	const ListCell *cell;

	foreach(cell, transaction->sorted)
	{
		Write *write = lfirst(cell);
		MemoryContext outer;

		write_resume(write);
		outer = MemoryContextSwitchTo(write->memory);
		meter_write(write->table, &write->key, write->old,
					stored ? write->new : write->old, TRANSACTION_COST);
		MemoryContextSwitchTo(outer);
		write_suspend(write);
	}
}

static void
cancel_if_any_failed(const Transaction *transaction)
{
	if (cancellation_has_reason(&transaction->cancellation))
		charge_all(transaction, false);
	cancellation_raise_if_any(&transaction->cancellation);
}

static void
store(const Transaction *transaction, Write *write, bool triggers_ran)
{
	MemoryContext outer = MemoryContextSwitchTo(write->memory);
	bool was_absent;

	write_resume(write);
	was_absent = write->old == NULL;

	/* An earlier action's triggers may have changed the item, so reread it. */
	if (triggers_ran)
	{
		write_resume_with_expressions(write);
		write->old = storage_fetch_for_update(write->table, &write->key);
		write_compute(write);
	}

	if (!write_store(write))
	{
		if (storage_fetch(write->table, &write->key) == NULL)
			storage_write_prevented(write->table);

		/*
		 * Plain SQL inserted the item, either on a shard or just as we found
		 * it absent.
		 */
		raise_conflict(transaction);
	}

	/* The new row now protects the key, so free the lock table's entry. */
	if (was_absent && write->new != NULL && !write->table->distributed)
		absence_unlock(write->table, &write->key, ABSENCE_KEEP);
	MemoryContextSwitchTo(outer);
}

/* Stores in the request's order, which lets a caller satisfy foreign keys. */
static void
store_all(void *context)
{
	Transaction *transaction = context;
	bool triggers_ran = false;
	ListCell *cell;

	foreach(cell, transaction->writes)
	{
		Write *write = lfirst(cell);

		if (write->kind == WRITE_CHECK)
			continue;
		transaction->current = write;
		store(transaction, write, triggers_ran);
		write_suspend(write);
		triggers_ran |= write->table->has_triggers;
	}
}

/*
 * Tenants that share a role must not meet each other's tokens.  A digest
 * cannot be forged through a token, which is shorter.
 */
static Str
scoped_token(Str token)
{
	const RoleSession *session = caller_session();
	const Jsonb *tags;

	if (session == NULL || session->tags->count == 0)
		return token;
	tags = json_to_jsonb(session->tags);
	return str_from_cstring(psprintf(
		"%.*s:%s", STR_ARG(token),
		digest_hex((Str){VARDATA(tags), VARSIZE(tags) - VARHDRSZ}).data));
}

static void
write_all(void *context)
{
	Transaction *transaction = context;
	const Json *token = json_get(transaction->request, "ClientRequestToken");
	Reason *reasons = transaction->cancellation.reasons;
	Reason late;
	ListCell *cell;

	transaction->repeated = token != NULL &&
							!token_claim(scoped_token(token->text),
										 transaction->request);
	if (transaction->repeated)
		return;

	admit_all(transaction);
	lock_all(transaction);
	foreach(cell, transaction->writes)
	{
		reasons[foreach_current_index(cell)] = evaluate(lfirst(cell));
		write_suspend(lfirst(cell));
	}
	cancel_if_any_failed(transaction);

	late = catch_reason(store_all, transaction);
	if (late.code != NULL)
		reasons[position_in(transaction->writes, transaction->current)] = late;
	cancellation_raise_if_any(&transaction->cancellation);
	charge_all(transaction, true);
}

/* A transaction pays double for a table's units, but not for an index's. */
static void
add_consumed(Json *reply, const Json *request, List *consumed,
			 const char *units)
{
	ListCell *cell;

	foreach(cell, consumed)
	{
		((Consumed *) lfirst(cell))->table_units *= TRANSACTION_COST;
		((Consumed *) lfirst(cell))->units_name = units;
	}
	reply_add_consumed_list(reply, request, consumed);
}

static void
charge_read(List **consumed, Table *table, const Key *key, const Jsonb *item)
{
	meter_read(table, key, item, true, TRANSACTION_COST);
	consumed_for_table(consumed, table)->table_units +=
		consumed_by_item_read(item, true);
}

static void
charge_repeated(List **consumed, const Write *write)
{
	MemoryContext outer = MemoryContextSwitchTo(write->memory);
	const Jsonb *item = storage_fetch(write->table, &write->key);

	MemoryContextSwitchTo(outer);
	charge_read(consumed, write->table, &write->key, item);
}

/* Adds ConsumedCapacity.  A repeated request costs a read of its items. */
static void
report_writes(Json *reply, const Transaction *transaction)
{
	List *consumed = NIL;
	ListCell *cell;

	foreach(cell, transaction->writes)
	{
		Write *write = lfirst(cell);

		if (!transaction->repeated)
		{
			write_resume(write);
			consumed_list_add_write(&consumed, write);
		}
		else if (write->invalid == NULL)
			charge_repeated(&consumed, write);
		write_suspend(write);
	}
	add_consumed(reply, transaction->request, consumed,
				 transaction->repeated ? "ReadCapacityUnits" :
										 "WriteCapacityUnits");
}

Json *
transaction_write(List *writes, const Json *request)
{
	Transaction transaction = {request, writes, sorted_writes(writes),
							   cancellation_new(list_length(writes))};
	Json *reply = json_new(JSON_OBJECT);

	require_fresh_snapshots();
	writes_await_backlogs(transaction.sorted);
	if (storage_catch_conflict(write_all, &transaction, true))
		raise_conflict(&transaction);
	if (transaction.repeated || consumed_is_wanted(request))
		report_writes(reply, &transaction);
	reply_add_metrics_list(reply, request, transaction.sorted);
	return reply;
}

static bool
same_item(const Read *a, const Read *b)
{
	return a->invalid == NULL && b->invalid == NULL &&
		   item_order(a->table, &a->key, b->table, &b->key) == 0;
}

static int
compare_reads(const ListCell *left, const ListCell *right)
{
	const Read *a = lfirst(left);
	const Read *b = lfirst(right);

	return item_order(a->table, &a->key, b->table, &b->key);
}

static void
lock_for_read(void *context)
{
	const Read *read = context;

	(void) distribution_lock_key(read->table, &read->key, KEY_LOCK_READ);
}

/*
 * Locks the keys of distributed tables, because a local snapshot does not
 * cover other nodes.  Returns the reads that took a lock.
 */
static List *
lock_distributed(const List *reads)
{
	List *locked = NIL;
	const ListCell *cell;

	foreach(cell, reads)
	{
		if (((const Read *) lfirst(cell))->table->distributed)
			locked = lappend(locked, lfirst(cell));
	}
	list_sort(locked, compare_reads);
	foreach(cell, locked)
	{
		if (storage_catch_conflict(lock_for_read, lfirst(cell), true))
			cancellation_raise_conflict(list_length(reads),
										position_in(reads, lfirst(cell)));
	}
	return locked;
}

static void
check_reads(const List *reads)
{
	Cancellation cancellation = cancellation_new(list_length(reads));

	for (int i = 0; i < cancellation.count; i++)
	{
		const Read *read = list_nth(reads, i);

		if (read->invalid != NULL)
			cancellation.reasons[i] = reason_invalid(read->invalid);
		else
			cancellation.reasons[i] = reason_throttled(
				meter_admit_read(read->table, &read->key));
		for (int j = 0; j < i; j++)
		{
			if (same_item(read, list_nth(reads, j)))
				validation_error(MSG_DUPLICATE_ITEMS);
		}
	}
	cancellation_raise_if_any(&cancellation);
}

Json *
transaction_read(List *reads, const Json *request)
{
	Json *reply = json_new(JSON_OBJECT);
	List *consumed = NIL;
	int64 bytes = 0;
	MemoryContext scratch = item_memory_new();
	List *locked;
	ListCell *cell;

	require_fresh_snapshots();
	check_reads(reads);
	durability_prove_leadership();
	locked = lock_distributed(reads);

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach(cell, reads)
	{
		Read *read = lfirst(cell);
		MemoryContext outer = MemoryContextSwitchTo(scratch);
		const Jsonb *item = storage_fetch_in_snapshot(read->table, &read->key);

		MemoryContextSwitchTo(outer);
		bytes += item ? stored_item_size(item) : 0;
		transaction_check_size(bytes);
		charge_read(&consumed, read->table, &read->key, item);
		read->item = item_compact(item, outer);
		MemoryContextReset(scratch);
	}
	PopActiveSnapshot();
	MemoryContextDelete(scratch);
	foreach(cell, locked)
	{
		const Read *read = lfirst(cell);

		(void) distribution_lock_key(read->table, &read->key, KEY_UNLOCK_READ);
	}

	add_consumed(reply, request, consumed, "ReadCapacityUnits");
	return reply;
}
