/* Roles in the rows of our catalog that a restore loads. */
#ifndef DYNAMO_RESTORED_ROLES_H
#define DYNAMO_RESTORED_ROLES_H

extern void restored_roles_init(void);

/* Reads what regrole prints.  A missing role is a warning, and InvalidOid. */
extern Oid restored_role_find(const char *text);

#endif
