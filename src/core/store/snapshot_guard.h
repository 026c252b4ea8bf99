/* Keeps a table's rows in place while a held snapshot has yet to read them. */
#ifndef DYNAMO_STORE_SNAPSHOT_GUARD_H
#define DYNAMO_STORE_SNAPSHOT_GUARD_H

extern void snapshot_guard_init(void);

/*
 * Raises ResourceInUseException if a snapshot is held of this table, or of the
 * table that this partition belongs to.
 */
extern void snapshot_guard_check(Oid relid);

/* Waits for exports.  DeleteTable and the like call it before they lock. */
extern void snapshot_guard_await_exports(Oid table);

#endif
