/* Lambda's Invoke API, and what its replies mean. */
#ifndef DYNAMO_SUBSCRIPTION_LAMBDA_H
#define DYNAMO_SUBSCRIPTION_LAMBDA_H

#include "features/remote/request.h"
#include "features/subscription/outcome.h"

#define LAMBDA_ROUTE "/2015-03-31/functions/"

/* Lambda's own limit is 6 MB and 100 bytes. */
#define LAMBDA_MAX_REPLY_BYTES (7 * 1024 * 1024)

/* Checks a function's name or ARN, and that the role may use its server. */
extern void lambda_check(const BatchReceiver *receiver, Oid role);

/* Returns a request with no timeout, to send once credentials are ready. */
extern RemoteRequest *lambda_request(const Remote *remote, const char *name,
									 Str event);

extern DeliveryOutcome lambda_outcome(RemoteRequest *request,
									  const OutboundReply *reply,
									  const Batch *batch);

/* These are for a URL too, which may be that of an emulator. */
extern bool lambda_has_error_header(const OutboundReply *reply);
extern bool lambda_body_is_error(Str body);
extern DeliveryOutcome lambda_handler_failure(const OutboundReply *reply);

#endif
