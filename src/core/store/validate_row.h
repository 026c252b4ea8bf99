/* What every row must satisfy, however it is written. */
#ifndef DYNAMO_STORE_VALIDATE_ROW_H
#define DYNAMO_STORE_VALIDATE_ROW_H

#include "executor/tuptable.h"
#include "utils/jsonb.h"
#include "utils/relcache.h"

/*
 * Refuses a row that is no valid item or disagrees with its key columns, and
 * makes a valid item canonical.
 */
extern void validate_row(Relation partition, TupleTableSlot *row);
extern void validate_deletion(Relation partition);

/*
 * Declares that these bytes are a valid, canonical item, so that row
 * validation need not parse them again.  The key is still checked against the
 * row.
 */
extern void validate_trust_item(const Jsonb *item);

/* Frees the copy of that item, which can take 20 MB. */
extern void validate_forget_item(void);

/*
 * Like validate_trust_item(), for items that will be written in this order.
 * The items are not copied, so afterwards the caller must call this again with
 * a count of 0, even after an error.
 */
extern void validate_trust_items(const Datum *items, int count);

#endif
