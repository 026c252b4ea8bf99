/*
 * Operations on a remote DynamoDB, or on its Streams.
 *
 * A call is tried again, with growing pauses, while it is throttled or the
 * service cannot be reached; so it should be one that is safe to repeat. After
 * the server's max_attempts, it raises ThrottlingException or an error of
 * class 08.  Everything is allocated in the current memory context.
 */
#ifndef DYNAMO_REMOTE_CALL_H
#define DYNAMO_REMOTE_CALL_H

#include "core/item/json.h"
#include "features/remote/remote.h"

typedef struct RemoteCall RemoteCall;

typedef struct RemoteResult
{
	Json *reply;		   /* NULL if the service refused */
	const char *exception; /* why, as in "TrimmedDataAccessException" */
	int bytes;			   /* of the reply's text */
	bool is_throttled;
} RemoteResult;

/* Returns the reply.  A refusal is an error with SQLSTATE HV000. */
extern Json *remote_call(const Remote *remote, const char *operation,
						 const Json *request);

/* Calls that have been started all advance while any is being finished. */
extern RemoteCall *remote_call_start(const Remote *remote,
									 const char *operation,
									 const Json *request);
extern RemoteResult remote_call_finish(RemoteCall *call);

/*
 * Like remote_call_finish(), but returns throttling as a result at once, for a
 * caller that can do better than ask again.
 */
extern RemoteResult remote_call_finish_unless_throttled(RemoteCall *call);

/* Raises the refusal of a finished call, as remote_call() does. */
extern NORETURN void remote_call_raise(const RemoteCall *call);

#endif
