/*
 * Puts requests to the current user's IAM policies.
 *
 * A Deny raises AccessDeniedException.  Otherwise a role that has the grants
 * goes on as itself, and one that only an Allow admits gets table_as_owner()
 * in place of its table.
 */
#ifndef DYNAMO_API_AUTHORIZE_H
#define DYNAMO_API_AUTHORIZE_H

#include "api/item/write.h"
#include "api/query/page.h"
#include "core/request/operation.h"

/* The IAM action, and the transaction that it is part of or NULL. */
typedef struct Intent
{
	const char *action;
	const char *enclosing;
} Intent;

/* Runs an operation for a user who has policies. */
extern Json *authorize_and_run(const Operation *operation,
							   const Json *request);

/* Of the expressions, the projection and the filter count. */
extern Table *authorize_read(Intent intent, Table *table, const Key *key,
							 Expressions expressions);

/* return_values has no data if the action has no such parameter. */
extern void authorize_write(Intent intent, Write *write, Str return_values);

/* PutItem, UpdateItem, DeleteItem or ConditionCheckItem. */
extern const char *write_action(WriteKind kind);

/* For a page of those KeyRanges, or else for a scan. */
extern void authorize_page(const char *action, Page *page, const List *ranges,
						   bool scan);

#endif
