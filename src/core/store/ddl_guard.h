/* Refuses DDL that would go around the access method or the catalog. */
#ifndef DYNAMO_STORE_DDL_GUARD_H
#define DYNAMO_STORE_DDL_GUARD_H

extern void ddl_guard_init(void);

#endif
