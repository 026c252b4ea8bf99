/* Work whose failure is reported, while the request goes on. */
#ifndef DYNAMO_UTIL_CATCH_H
#define DYNAMO_UTIL_CATCH_H

/*
 * Runs work in a subtransaction, in the current memory context.  Returns NULL,
 * or the error that undid it.  Contention, cancellation and faults of the
 * server are raised again, since they concern the whole request.
 */
extern ErrorData *catch_refusal(void (*work)(void *context), void *context);

#endif
