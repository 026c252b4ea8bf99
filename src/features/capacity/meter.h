/*
 * Admits reads and writes, and charges them to the running request.
 *
 * The functions that admit return NULL if the access may go ahead, or else why
 * it must not.  They count what the request has been charged so far, so a
 * batch can be cut short; a request that is all or nothing must be admitted
 * whole first.
 */
#ifndef DYNAMO_CAPACITY_METER_H
#define DYNAMO_CAPACITY_METER_H

#include "core/table/keys.h"
#include "features/capacity/throttle.h"

/* A transaction costs its tables so many times the usual units. */
#define TRANSACTION_COST 2

/* Where a page is read.  index may be NULL; partition is NULL for a Scan. */
typedef struct PageSource
{
	Table *table;
	const SecondaryIndex *index;
	const Value *const *partition;
} PageSource;

extern Throttle *meter_admit_read(Table *table, const Key *key);
extern Throttle *meter_admit_page(PageSource source);

/* "new" is the item to be written, or NULL if that is not known yet. */
extern Throttle *meter_admit_write(Table *table, const Key *key,
								   const Jsonb *new);

/*
 * Admits a write to its global indexes' partitions, if meter_admit_write() was
 * not given the item.
 */
extern Throttle *meter_admit_entries(Table *table, const Jsonb *old,
									 const Jsonb *new);

/* Any item may be NULL.  cost is 1, or TRANSACTION_COST. */
extern void meter_read(Table *table, const Key *key, const Jsonb *item,
					   bool consistent, int cost);
extern void meter_write(Table *table, const Key *key, const Jsonb *old,
						const Jsonb *new, int cost);
extern void meter_page(PageSource source, double units);

/* Has the current user any privilege on the relation, or on a column? */
extern bool meter_user_has_privilege(Oid relid);

/* Returns whether the current user may see the table's statistics. */
extern bool meter_may_see_counts(Oid table);

#endif
