/* Compares a table with one in a remote DynamoDB, key by key. */
#ifndef DYNAMO_TRANSFER_MIGRATION_COMPARISON_H
#define DYNAMO_TRANSFER_MIGRATION_COMPARISON_H

#include "core/table/table.h"

/* Either item may be NULL.  The arguments last only for the call. */
typedef void (*DifferenceVisitor)(const Jsonb *key, const Jsonb *source_item,
								  const Jsonb *local_item, void *context);

/*
 * The options are named as in dynamo_compare().  Returns the number of items
 * in the source.
 */
extern int64 comparison_run(Json *options, DifferenceVisitor visit,
							void *context);

/*
 * The functions below are the parts of comparison_run(), for a job, which has
 * a Comparison for each step.  A Comparison lasts as long as the current
 * memory context and transaction.
 */
typedef struct Comparison Comparison;

/* Raises an error unless the current user sees every item. */
extern void comparison_check_privileges(const Table *table);

extern Comparison *comparison_begin(Table *table, DifferenceVisitor visit,
									void *context);

/*
 * This visitor for a RemoteScan reports an item that is missing or different
 * here.
 */
extern void comparison_check_item(const Json *typed, void *comparison);

/*
 * Returns the digests of the keys checked since the last call.  They are valid
 * until the next item is checked.
 */
extern Str comparison_take_keys(Comparison *comparison);

/*
 * Pass back all the digests that were taken.  Then comparison_find_extras()
 * reports the items that only the local table has.
 */
extern void comparison_add_keys(Comparison *comparison, Str digests);
extern void comparison_find_extras(Comparison *comparison);

#endif
