/* Which policies are attached to which roles, and on whose authority. */
#ifndef DYNAMO_POLICY_ATTACHMENTS_H
#define DYNAMO_POLICY_ATTACHMENTS_H

#include "core/table/definition.h"
#include "core/table/table.h"

typedef struct Attachment
{
	Oid role;
	const char *name;
	const Json *document;
	List *statements; /* only from attachments_of_user() */

	/*
	 * Maps the name of each table in the policy to the TableId that it had
	 * when the policy was attached.  It is NULL if a superuser attached the
	 * policy, and then there is no grantor.
	 */
	const Json *tables;
	Oid grantor; /* InvalidOid if that role has been dropped */
} Attachment;

extern void attachments_init(void);

/*
 * Returns the policies of the current user, and of the roles that it inherits
 * from.  A superuser has none.  The list lasts until the next call.
 */
extern const List *attachments_of_user(void);

/* Returns NULL if the role has no policy of that name. */
extern const Attachment *attachment_find(Oid role, const char *name);

/*
 * Does the policy's grantor still have the right to give away a table of this
 * owner?
 */
extern bool attachment_may_allow(const Attachment *attachment, Oid owner);

/*
 * A Deny applies wherever an Allow would.  On the tables that the policy was
 * attached for, it also outlasts the grantor's right.
 */
extern bool attachment_may_deny(const Attachment *attachment, Oid owner,
								Str table_name, Str table_id);

/* May the current user replace or detach the policy? */
extern bool attachment_is_managed_by_user(const Attachment *attachment);

/*
 * Binds a new table to the policies that name it, and whose grantors have its
 * owner's privileges.  Their Denies then stay on the table even if they lose
 * their grantor.
 */
extern void attachments_bind_table(const Table *table);

/* Replaces any policy of that name. */
extern void policy_attach(Oid role, const char *name, const Jsonb *document);
extern void policy_detach(Oid role, const char *name);

#endif
