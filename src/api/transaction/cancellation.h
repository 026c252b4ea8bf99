/* Why a transaction is cancelled: one reason for each of its actions. */
#ifndef DYNAMO_API_TRANSACTION_CANCELLATION_H
#define DYNAMO_API_TRANSACTION_CANCELLATION_H

#include "features/capacity/throttle.h"

typedef struct Reason
{
	const char *code; /* NULL if the action is not at fault */
	const char *message;
	const CompactItem *item;
} Reason;

typedef struct Cancellation
{
	int count;
	Reason *reasons;
} Cancellation;

extern Cancellation cancellation_new(int count);
extern Reason reason_invalid(const char *message);

/* Returns the reason for a throttle, or all zeros if throttle is NULL. */
extern Reason reason_throttled(const Throttle *throttle);

extern bool cancellation_has_reason(const Cancellation *cancellation);

/* Raises TransactionCanceledException if any action has a reason. */
extern void cancellation_raise_if_any(const Cancellation *cancellation);

/*
 * Raises TransactionCanceledException for an action that could not get a lock.
 */
extern NORETURN void cancellation_raise_conflict(int count, int position);

/*
 * Runs work, and returns its error as an action's reason, or all zeros if it
 * succeeds.  Errors that are not such reasons are raised again.  Nothing is
 * rolled back, so if work may fail inside a SQL statement, the caller must
 * raise an error straight afterwards.
 */
extern Reason catch_reason(void (*work)(void *context), void *context);

/*
 * Runs work that reads no data.  Returns the text of its ValidationException,
 * or NULL if it succeeds.
 */
static inline const char *
catch_invalid(void (*work)(void *context), void *context)
{
	return catch_reason(work, context).message;
}

#endif
