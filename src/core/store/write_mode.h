/*
 * Marks on a table's writes, which tell its change consumers who is writing.
 *
 * A statement lies between the writer and the access method, and for a
 * distributed table a network too, so these cannot be arguments.
 */
#ifndef DYNAMO_STORE_WRITE_MODE_H
#define DYNAMO_STORE_WRITE_MODE_H

#include "replication/origin.h"

#include "core/table/distribution.h"

/*
 * An expiry's WAL record has this replication origin.  PostgreSQL hands out
 * origins from 1 upward, and SQL can assume only one that has been handed out.
 */
#define ORIGIN_EXPIRY (DoNotReplicateId - 1)

extern void write_mode_init(void);

/* A rollback, or the end of the transaction, also ends the mode. */
extern void write_mode_begin(const Table *table, WriteMode mode);
extern void write_mode_end(const Table *table, WriteMode mode);

extern bool write_mode_is_on(const Table *table, WriteMode mode);

/* Returns true if the row is being deleted by expiry, and not by a trigger. */
extern bool write_mode_is_expiring(Relation partition);

extern bool write_is_by_trigger(void);

#endif
