/* Running our own SQL as another role. */
#ifndef DYNAMO_UTIL_ROLE_H
#define DYNAMO_UTIL_ROLE_H

#define TABLE_SCHEMA "dynamo"
#define INTERNAL_SCHEMA "dynamo_internal"

typedef struct RoleSwitch
{
	Oid user;
	int security_context;
	int guc_level;
} RoleSwitch;

/*
 * Becomes the role, as a security-restricted operation with a safe
 * search_path.  A table's owner then sees all its rows, even under FORCE ROW
 * LEVEL SECURITY, so no saved plan may be used both inside and outside.  An
 * error undoes this, so callers need no PG_TRY.
 */
extern RoleSwitch role_enter(Oid role);
extern void role_leave(RoleSwitch outer);

extern bool extension_is_installed(void);

/* Returns the OID of a relation in dynamo_internal, or InvalidOid. */
extern Oid internal_relid(const char *name);
extern bool relation_is_internal(Oid relid);

/*
 * Returns the owner of our catalog, usually a superuser.  Never act as that
 * role on a relation to which a user could have attached a trigger, rule or
 * expression.
 */
extern Oid extension_owner(void);

#endif
