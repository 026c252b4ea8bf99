/* The table access method "dynamo". */
#ifndef DYNAMO_STORE_ACCESS_METHOD_H
#define DYNAMO_STORE_ACCESS_METHOD_H

#include "utils/relcache.h"

/*
 * Counts the rows that this backend tried to lock or delete, and found deleted
 * by a concurrent transaction.
 */
extern uint64 access_method_rows_found_deleted(void);

extern void access_method_init(void);
extern bool access_method_is_ours(Relation relation);

#endif
