/*
 * Reaching a table with its owner's privileges, for a role that an IAM policy
 * has admitted.  Row-level security applies to that role all the same.
 *
 * The right is held by a twin of the Table, and the role changes only for the
 * length of each statement on that twin.  So one request can mix admitted and
 * granted tables, a nested request inherits nothing, and no plan is shared.
 */
#ifndef DYNAMO_PROXY_H
#define DYNAMO_PROXY_H

#include "base/role.h"
#include "catalog/table.h"

typedef struct Proxy
{
	RoleSwitch outer;
	ErrorContextCallback on_error;
} Proxy;

/* The twin.  It lasts as long as the table. */
extern Table *table_by_proxy(Table *table);

/* An error undoes this, so callers need no PG_TRY. */
extern void proxy_enter(Proxy *proxy, Oid role);
extern void proxy_leave(const Proxy *proxy);

/* These do nothing unless the table is a twin. */
extern void proxy_begin(Proxy *proxy, const Table *table, bool writes);
extern void proxy_end(const Proxy *proxy, const Table *table);

#endif
