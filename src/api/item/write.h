/* One write of one item, whichever operation asked for it. */
#ifndef DYNAMO_API_ITEM_WRITE_H
#define DYNAMO_API_ITEM_WRITE_H

#include "core/expr/expressions.h"
#include "core/table/keys.h"
#include "core/util/exception.h"
#include "features/capacity/throttle.h"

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

typedef struct SuspendedItem
{
	const CompactItem *compact;
	const Jsonb *resumed; /* what compact has been expanded to, or NULL */
} SuspendedItem;

/* This is private to suspend.c. */
typedef struct Suspension
{
	bool lacks_items;
	bool lacks_expressions;
	SuspendedItem old;
	SuspendedItem new;
} Suspension;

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

	/* If this is set, the write has no key and cancels its transaction. */
	const char *invalid;

	/* The item before and after an executed write.  NULL means absent. */
	const Jsonb *old;
	const Jsonb *new;

	/* The items and expressions are allocated here: see suspend.h. */
	MemoryContext memory;

	/* compile() sets condition and update from the request. */
	const Json *request;
	void (*compile)(struct Write *write);
	int expression_kinds;
	int64 value_bytes; /* the size of ExpressionAttributeValues */

	Suspension suspension;
} Write;

/*
 * These four steps make every check that needs no stored item.  The request
 * has Item or Key, and perhaps expressions.  write_parse() reads those,
 * write_open() checks their size and opens the table, and write_bind() checks
 * them against its schemas.
 */
extern Write *write_new(WriteKind kind, const Json *request,
						MemoryContext memory);
extern void write_parse(Write *write);
extern void write_open(Write *write, Str table);
extern void write_bind(Write *write);

/* Runs a request's only write.  Raises an error if the write is throttled. */
extern void write_execute(Write *write);

/*
 * These are the three steps of write_execute(), for a request of many writes.
 * The first comes before any write, since it may start the request afresh.
 * write_admit() returns NULL unless the write is throttled.
 */
extern void writes_await_backlogs(const List *sorted);
extern Throttle *write_admit(const Write *write);
extern void write_execute_admitted(Write *write);

/*
 * These are the last steps of write_execute(), for a caller that has locked
 * the item and set write->old.  write_compute() sets write->new, and stores
 * nothing.  write_store() returns false if another transaction inserted the
 * item first.
 */
extern void write_compute(Write *write);
extern bool write_store(const Write *write);

extern const Failure *write_failure(const Write *write);

/*
 * Sorts writes into the global lock order, which prevents deadlocks.  Returns
 * false if two writes are to the same item.
 */
extern bool writes_sort(List *writes);

#endif
