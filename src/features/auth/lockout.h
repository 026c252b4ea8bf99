/* When a key or a subscription stops, because a role is locked out. */
#ifndef DYNAMO_AUTH_LOCKOUT_H
#define DYNAMO_AUTH_LOCKOUT_H

#include "core/util/statement.h"

/* The roles that it stands or falls with, as they were when it was made. */
typedef struct Principals
{
	Oid role;
	bool had_login;

	/* The member of the role who made it, or else InvalidOid. */
	Oid creator;
	bool creator_had_login;
} Principals;

/* Why what they hold does not work at present, or NULL. */
extern const char *lockout_reason(const Principals *principals);

/*
 * The principals of what this session makes for the role.  It refuses a
 * session that is locked out, whose work would otherwise outlast it.
 */
extern Principals lockout_new_principals(Oid role);

/* Adds two arguments, for the columns creator and creator_had_login. */
extern void lockout_add_creator(Arguments *arguments,
								const Principals *principals);

#endif
