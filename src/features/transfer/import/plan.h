/* Which files an import reads, and how far exports have brought a table. */
#ifndef DYNAMO_TRANSFER_IMPORT_PLAN_H
#define DYNAMO_TRANSFER_IMPORT_PLAN_H

#include "core/table/table.h"
#include "features/transfer/files/store.h"

typedef struct ImportPlan
{
	List *files;   /* of DataFile */
	List *exports; /* that they belong to, the oldest first; or NIL */
} ImportPlan;

/* With is_prefix, the files whose paths start with the store's location. */
extern ImportPlan import_plan_make(const Store *store, bool is_prefix);

/* Refuses exports that do not follow on from what the table has. */
extern void import_plan_begin(const ImportPlan *plan, const Table *table,
							  bool allow_gaps);
extern void import_plan_end(const ImportPlan *plan, const Table *table);

#endif
