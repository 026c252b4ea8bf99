/* What follows from a row's being written, by whatever route. */
#ifndef DYNAMO_STORE_CHANGE_H
#define DYNAMO_STORE_CHANGE_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

#include "core/table/keys.h"

/* The table, if any, whose new items only need entries_check_kept(). */
extern Oid change_keeps_unindexed;

/* Told of each write to a global table.  One of the items may be NULL. */
extern void (*change_replicate_hook)(Table *table, const Jsonb *old,
									 const Jsonb *new);

/* After the write.  An insert has no old_row, and a delete no new_row. */
extern void change_record(Relation partition, ItemPointer old_row,
						  TupleTableSlot *new_row);
extern void change_record_inserts(Relation partition, TupleTableSlot **rows,
								  int count);

/* Queues what the table's indexes need.  One of the items may be NULL. */
extern void change_queue_tasks(Table *table, const Jsonb *old,
							   const Jsonb *new);

/*
 * Runs a write of one item, and returns a copy of what that replaced or
 * deleted, or NULL.  No privilege is checked, so it is not for the user's
 * eyes.
 */
extern const Jsonb *change_catch_old(const Table *table, const Key *key,
									 void (*work)(void *context),
									 void *context);

/* Says that the reply depends on the rows with this value in pk. */
extern void durable_read_note(const Table *table, Datum pk);

/* In SQL, after reading those rows, waits until what was read is durable. */
extern void durable_read_await(const Table *table, Datum pk);

#endif
