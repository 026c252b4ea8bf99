/*
 * Stops an access key or a subscription when one of its roles is locked out.
 */
#ifndef DYNAMO_AUTH_LOCKOUT_H
#define DYNAMO_AUTH_LOCKOUT_H

#include "core/util/statement.h"

/*
 * The roles that a key or a subscription depends on, as they were when it was
 * made.
 */
typedef struct Principals
{
	Oid role;
	bool had_login;

	/*
	 * The member of the role who made the key or subscription, or else
	 * InvalidOid.
	 */
	Oid creator;
	bool creator_had_login;
} Principals;

/*
 * Returns why the principals' key or subscription does not work at present, or
 * NULL if it works.
 */
extern const char *lockout_reason(const Principals *principals);

/* This is what to record as had_login. */
extern bool lockout_role_has_login(Oid role);

/* May the member SET ROLE to the role, and is that not locked out? */
extern bool lockout_allows_assuming(Oid member, Oid role, bool had_login);

/*
 * Returns the principals of a key or subscription that this session makes for
 * the role.  Refuses a session that is locked out, whose key or subscription
 * would otherwise outlast it.
 */
extern Principals lockout_new_principals(Oid role);

/* Adds two arguments, for the columns creator and creator_had_login. */
extern void lockout_add_creator(Arguments *arguments,
								const Principals *principals);

#endif
