/* Asks a remote STS for a role's credentials. */
#ifndef DYNAMO_REMOTE_STS_H
#define DYNAMO_REMOTE_STS_H

#include "features/remote/request.h"

typedef struct AssumeRoleCall
{
	RemoteRequest request;
	int64 started_at;	/* of the last attempt, on the monotonic clock */
	Outbound *outbound; /* NULL unless a request is under way */

	/* These describe the last attempt, if it succeeded. */
	RemoteCredentials credentials;
	int64 lifetime_ms;

	/* These describe it if it failed. */
	OutboundReply reply;
	Str code;
	Str message;
} AssumeRoleCall;

/* The remote must have a role.  This sends nothing yet. */
extern AssumeRoleCall assume_role_begin(const Remote *remote);

/*
 * These start an attempt, and wait for it and return whether it got
 * credentials.  They need no transaction, and a failure raises no error.
 */
extern void assume_role_start(AssumeRoleCall *call, int timeout_ms);
extern bool assume_role_finish(AssumeRoleCall *call);

/* Would assume_role_finish() return at once? */
static inline bool
assume_role_is_done(const AssumeRoleCall *call)
{
	return call->outbound == NULL || outbound_is_done(call->outbound);
}

#endif
