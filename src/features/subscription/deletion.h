/* Whether a table can be deleted without costing a subscriber any records. */
#ifndef DYNAMO_SUBSCRIPTION_DELETION_H
#define DYNAMO_SUBSCRIPTION_DELETION_H

#include "core/table/table.h"

/*
 * For each relation of a table that is being dropped, with writers locked out.
 * Raises ResourceInUseException if a subscription still needs its policies.
 */
extern void deletion_check_subscribers(const Table *table, Oid relid);

/* For an HTTP worker: it gives up soon, with an error that causes a retry. */
extern bool deletion_is_retried;

#endif
