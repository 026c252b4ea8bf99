/* Which policies are attached to which roles, and on whose authority. */
#ifndef DYNAMO_AUTH_ATTACHMENTS_H
#define DYNAMO_AUTH_ATTACHMENTS_H

#include "core/table/definition.h"
#include "core/table/table.h"

typedef struct Attachment
{
	Oid role;
	const char *name;
	const Json *document;
	List *statements; /* only from attachments_of_user() */

	/*
	 * The TableId that each table in it had when it was attached, by name.
	 * NULL if a superuser attached it, and then there is no grantor.
	 */
	const Json *tables;
	Oid grantor; /* InvalidOid if that role has been dropped */
} Attachment;

extern void attachments_init(void);

/*
 * Those of the current user, and of the roles that it inherits from; none for
 * a superuser.  The list lasts until the next call.
 */
extern const List *attachments_of_user(void);

/* NULL if there is none. */
extern const Attachment *attachment_find(Oid role, const char *name);

/* Has its grantor the right, today, to give away a table of this owner? */
extern bool attachment_may_allow(const Attachment *attachment, Oid owner);

/* A Deny also outlasts that right, on the tables that it was attached for. */
extern bool attachment_may_deny(const Attachment *attachment, Oid owner,
								Str table_name, Str table_id);

/* May the current user replace or detach it? */
extern bool attachment_is_managed_by_user(const Attachment *attachment);

/*
 * For a new table.  The policies that name it, and that its owner stands
 * behind, then keep their Denies on it if they lose their grantor.
 */
extern void attachments_bind_table(const Table *table);

/* Replaces any policy of that name. */
extern void policy_attach(Oid role, const char *name, const Jsonb *document);
extern void policy_detach(Oid role, const char *name);

#endif
