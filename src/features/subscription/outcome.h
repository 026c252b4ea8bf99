/* What became of a batch, and what the subscription does about it. */
#ifndef DYNAMO_SUBSCRIPTION_OUTCOME_H
#define DYNAMO_SUBSCRIPTION_OUTCOME_H

#include "features/subscription/batch.h"

typedef enum OutcomeKind
{
	OUTCOME_ACCEPTED,
	OUTCOME_REJECTED, /* the handler failed, perhaps because of a record */
	OUTCOME_UNREACHED /* no record is to blame, so no attempt is used up */
} OutcomeKind;

typedef struct DeliveryOutcome
{
	OutcomeKind kind;
	const char *error;

	/* The handler named the first record that failed, by this index. */
	bool has_culprit;
	int culprit;

	int kept; /* how many records, from the first, stay delivered anyway */
} DeliveryOutcome;

static inline DeliveryOutcome
outcome_failure(OutcomeKind kind, const char *error)
{
	return (DeliveryOutcome){kind, error};
}

/*
 * Judges a handler's reply, which must be terminated, by its
 * batchItemFailures.  The records before the first failure are kept.
 */
extern DeliveryOutcome outcome_of_reply(Str reply, const Batch *batch);

/*
 * Applies the outcome to the subscription's row, which the caller has locked
 * and read as now.  before is the subscription from which the lane's batch was
 * gathered.  Returns false if the records are no longer the lane's to deliver.
 */
extern bool outcome_apply(const DeliveryOutcome *outcome, const Batch *batch,
						  int lane, const Subscription *before,
						  Subscription *now);

#endif
