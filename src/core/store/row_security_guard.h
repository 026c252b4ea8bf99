/* Keeps a role from going around a table's row-level security. */
#ifndef DYNAMO_STORE_ROW_SECURITY_GUARD_H
#define DYNAMO_STORE_ROW_SECURITY_GUARD_H

extern void row_security_guard_init(void);

/*
 * Could row-level security hide from the current user some of the values that
 * ANALYZE has sampled from this relation?
 */
extern bool row_security_hides_samples(Oid relid);

#endif
