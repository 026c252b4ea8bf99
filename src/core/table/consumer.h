/*
 * Change consumers: the features that follow, or restrict, a table's writes.
 *
 * The access method calls them, in the writer's transaction, whichever way a
 * row is written.  A callback may raise an error to refuse the write.  It runs
 * in the middle of a statement, so on_change() and on_truncate() cannot run
 * SQL.
 */
#ifndef DYNAMO_TABLE_CONSUMER_H
#define DYNAMO_TABLE_CONSUMER_H

#include "core/table/table.h"

/* core/store/change.h has the functions that read a RowChange. */
typedef struct RowChange RowChange;

/* Any member but wants() may be NULL. */
typedef struct ChangeConsumer
{
	/*
	 * Returns true if the consumer applies to the table.  It is called once,
	 * as the table is loaded, so it must go by the Table alone.  It is also
	 * called for the shards of a distributed table.
	 */
	bool (*wants)(const Table *table);

	/*
	 * Runs before any row is locked, and so may wait: when a request opens the
	 * table to write, and before each row that SQL writes.
	 */
	void (*prepare)(Table *table);

	/*
	 * Runs before a request of the API makes the first of so many writes to
	 * the table.  It may call backpressure_wait().
	 */
	void (*hold_back)(const Table *table, int writes);

	/* Runs before each write of the API, even one that will change no row. */
	void (*admit)(const Table *table);

	/* Runs after each row is written, in memory that is then reset. */
	void (*on_change)(Table *table, RowChange *change);

	/* Runs for each partition that TRUNCATE empties. */
	void (*on_truncate)(Table *table, Relation partition);

	/* Runs for each row that a background worker writes to an index. */
	void (*on_derived_write)(Size bytes);
} ChangeConsumer;

/*
 * Call this while the library loads.  Consumers run in the order of the calls.
 */
extern void consumer_register(const ChangeConsumer *consumer);

/* Returns the consumers that want the table. */
extern List *consumers_of(const Table *table);

/* Each of these calls one member, in all of the table's consumers. */
extern void consumers_prepare(Table *table);
extern void consumers_hold_back(const Table *table, int writes);
extern void consumers_admit(const Table *table);
extern void consumers_note_change(Table *table, RowChange *change);
extern void consumers_note_truncate(Table *table, Relation partition);
extern void consumers_note_derived_write(const Table *table, Size bytes);

#endif
