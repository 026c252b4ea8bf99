/*
 * Reaching a table with its owner's privileges, for a role that an IAM policy
 * has admitted.  Row-level security applies to that role all the same.
 *
 * The right is held by a twin of the Table, and the role changes only for the
 * length of each statement on that twin.  So one request can mix admitted and
 * granted tables, a nested request inherits nothing, and no plan is shared.
 */
#ifndef DYNAMO_STORE_AS_OWNER_H
#define DYNAMO_STORE_AS_OWNER_H

#include "core/table/table.h"
#include "core/util/role.h"

typedef struct OwnerSwitch
{
	RoleSwitch outer;
	ErrorContextCallback on_error;
} OwnerSwitch;

/* The twin.  It lasts as long as the table. */
extern Table *table_as_owner(Table *table);

/* An error undoes this, so callers need no PG_TRY. */
extern void owner_switch_enter(OwnerSwitch *owner_switch, Oid role);
extern void owner_switch_leave(const OwnerSwitch *owner_switch);

/* These do nothing unless the table is a twin. */
extern void as_owner_begin(OwnerSwitch *owner_switch, const Table *table,
						   bool writes);
extern void as_owner_end(const OwnerSwitch *owner_switch, const Table *table);

#endif
