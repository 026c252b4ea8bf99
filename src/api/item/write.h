/* One write of one item, whichever operation asked for it. */
#ifndef DYNAMO_API_ITEM_WRITE_H
#define DYNAMO_API_ITEM_WRITE_H

#include "core/expr/expressions.h"
#include "core/table/keys.h"
#include "core/util/exception.h"
#include "features/capacity/throttle.h"

#define ITEM_IN_USE "Transaction is ongoing for the item"

typedef enum WriteKind
{
	WRITE_PUT,
	WRITE_UPDATE,
	WRITE_DELETE,
	WRITE_CHECK /* only in a transaction */
} WriteKind;

/* How a false condition is reported. */
typedef struct Failure
{
	Exception exception;
	const char *code; /* of a cancellation reason */
	const char *message;
} Failure;

typedef struct Write
{
	WriteKind kind;
	Table *table;
	const Value *given; /* the request's Item or Key */
	Key key;
	const Condition *condition;
	const Update *update;
	const Failure *failure; /* NULL for ConditionalCheckFailed */
	bool old_on_failure;	/* a failed condition returns the item */
	bool need_old;			/* set by the caller; false allows a blind write */

	/* If set, there is no key, and this message cancels the transaction. */
	const char *invalid;

	/* Before and after, once executed.  NULL stands for no item. */
	const Jsonb *old;
	const Jsonb *new;
} Write;

/*
 * Checks everything that needs no data.  The request has Item or Key, and
 * perhaps expressions.
 */
extern Write *write_prepare(WriteKind kind, Str table, const Json *request);

/* Its two halves.  The second checks the write against its table. */
extern Write *write_parse(WriteKind kind, Str table, const Json *request);
extern void write_bind(Write *write);

/* Raises an error if it is throttled. */
extern void write_execute(Write *write);

/* Its two halves, for a caller that can go on without the write. */
extern Throttle *write_admit(const Write *write);
extern void write_execute_admitted(Write *write);

/*
 * Its last steps, for a caller that has locked the item and set old.  The
 * first sets new, and writes nothing.  The second is false if another
 * transaction inserted the item first.
 */
extern void write_compute(Write *write);
extern bool write_store(const Write *write);

extern const Failure *write_failure(const Write *write);

/*
 * Sorts writes into the one order that keeps their callers from deadlocking.
 * False if two are of the same item.
 */
extern bool writes_sort(List *writes);

#endif
