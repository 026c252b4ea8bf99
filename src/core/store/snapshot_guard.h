/* Keeps a table's rows in place while a held snapshot has yet to read them. */
#ifndef DYNAMO_STORE_SNAPSHOT_GUARD_H
#define DYNAMO_STORE_SNAPSHOT_GUARD_H

extern void snapshot_guard_init(void);

/* Raises ResourceInUseException if the table, or a partition's, has one. */
extern void snapshot_guard_check(Oid relid);

/* For DeleteTable and the like, before they lock the table. */
extern void snapshot_guard_await_exports(Oid table);

#endif
