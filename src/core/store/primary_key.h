/*
 * Dropping and adding a table's primary key, as a restore does.
 *
 * Without its key a table is closed to the API, and may be taken apart.
 */
#ifndef DYNAMO_STORE_PRIMARY_KEY_H
#define DYNAMO_STORE_PRIMARY_KEY_H

#include "nodes/parsenodes.h"

#include "core/table/table.h"

/*
 * Call these before ALTER TABLE drops or adds a constraint on a table or a
 * partition.  They ignore all constraints but the primary key.
 */
extern void primary_key_check_drop(const Table *table, const char *constraint);
extern void primary_key_check_add(const Table *table,
								  const Constraint *constraint);

extern bool primary_key_is_named(Oid relid, const char *name);

#endif
