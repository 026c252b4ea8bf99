/*
 * Reads and writes one item by its key, as the current user or as the owner.
 */
#ifndef DYNAMO_STORE_ROW_H
#define DYNAMO_STORE_ROW_H

#include "core/table/keys.h"
#include "core/util/catch.h"

/* These return NULL if the item is absent. */
extern const Jsonb *storage_fetch(Table *table, const Key *key);
extern const Jsonb *storage_fetch_for_update(Table *table, const Key *key);

/* Like storage_fetch(), but reads with the active snapshot. */
extern const Jsonb *storage_fetch_in_snapshot(Table *table, const Key *key);

/* Like storage_fetch_for_update(), but an absent item gets ABSENCE_KEEP. */
extern const Jsonb *storage_lock_item(Table *table, const Key *key);

/*
 * Returns false if the key is taken.  The row that has the key is then locked,
 * so a second try cannot lose the race again.
 */
extern bool storage_insert(Table *table, const Key *key, const Jsonb *item);

extern void storage_upsert(Table *table, const Key *key, const Jsonb *item);
extern void storage_update(Table *table, const Key *key, const Jsonb *item);
extern void storage_delete(Table *table, const Key *key);
extern const Jsonb *storage_delete_returning(Table *table, const Key *key);

extern NORETURN void storage_write_prevented(const Table *table);

/*
 * Returns true if the work fails in a deadlock, or with or_timeout by
 * lock_timeout.  Nothing is rolled back, so the caller must raise an error.
 */
extern bool storage_catch_conflict(Callback work, void *context,
								   bool or_timeout);

#endif
