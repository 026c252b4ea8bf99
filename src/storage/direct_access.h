/* Keeps a role from going around a table's row-level security. */
#ifndef DYNAMO_DIRECT_ACCESS_H
#define DYNAMO_DIRECT_ACCESS_H

extern void direct_access_init(void);

/*
 * Could row-level security hide from the current user some of the values that
 * ANALYZE has sampled from this relation?
 */
extern bool direct_access_hides_samples(Oid relid);

#endif
