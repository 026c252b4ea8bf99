/* Finds the subscription that a SQL function's first two arguments name. */
#ifndef DYNAMO_SUBSCRIPTION_REFERENCE_H
#define DYNAMO_SUBSCRIPTION_REFERENCE_H

#include "fmgr.h"

#include "features/subscription/subscription.h"

typedef struct Reference
{
	const char *table_name;
	const char *stream_label; /* NULL unless the table is given by a stream */
	const char *name;
} Reference;

extern Reference reference_read(FunctionCallInfo fcinfo);

/*
 * Returns the first subscription of that name that belongs to the caller or,
 * with or_owner, is on the caller's table.  The subscription may have outlived
 * its table.
 */
extern Subscription *reference_open(const Reference *reference, bool or_owner);

/*
 * The same for a caller that will change it.  Sets *table to the table that
 * now has the name, or NULL.
 */
extern Subscription *reference_open_to_change(const Reference *reference,
											  bool or_owner,
											  const Table **table);

#endif
