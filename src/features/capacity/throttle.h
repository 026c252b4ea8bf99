/* Why a read or a write is refused, in DynamoDB's words. */
#ifndef DYNAMO_CAPACITY_THROTTLE_H
#define DYNAMO_CAPACITY_THROTTLE_H

#include "core/table/index_definition.h"
#include "core/util/exception.h"
#include "features/capacity/charge.h"

typedef struct Throttle
{
	/* The first reason decides these three fields. */
	Exception exception;
	const char *code; /* of a cancellation reason */
	const char *message;

	Json *reasons;
} Throttle;

/*
 * Adds a reason to the throttle and returns it, or a new throttle if it was
 * NULL.  The index is NULL for a table.
 */
extern Throttle *throttle_add(Throttle *throttle, const Table *table,
							  const SecondaryIndex *index, Flow flow,
							  bool by_partition);

/* Adds the second's reasons to the first.  Either may be NULL. */
extern Throttle *throttle_merge(Throttle *throttle, Throttle *other);

extern void throttle_raise_if_any(const Throttle *throttle);

#endif
