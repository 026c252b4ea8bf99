/*
 * Reaching a table with its owner's privileges, for a role that an IAM policy
 * has admitted.  Row-level security applies to that role all the same.
 *
 * The privileges belong to an as-owner copy of the Table, and the role changes
 * only during each statement on that copy.  So one request can mix tables that
 * a policy allows with tables that are granted, a nested request inherits
 * nothing, and no plan is shared.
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

/* Returns the table's as-owner copy, which lasts as long as the table. */
extern Table *table_as_owner(Table *table);

/* Switches to the role.  An error undoes that, so callers need no PG_TRY. */
extern void owner_switch_enter(OwnerSwitch *owner_switch, Oid role);
extern void owner_switch_leave(const OwnerSwitch *owner_switch);

/* These do nothing unless the table came from table_as_owner(). */
extern void as_owner_begin(OwnerSwitch *owner_switch, const Table *table,
						   bool writes);
extern void as_owner_end(const OwnerSwitch *owner_switch, const Table *table);

#endif
