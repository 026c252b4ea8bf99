/* Asks a remote STS for a role's credentials. */
#ifndef DYNAMO_REMOTE_STS_H
#define DYNAMO_REMOTE_STS_H

#include "features/remote/request.h"

typedef struct AssumeRoleCall
{
	RemoteRequest request;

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
 * Makes one attempt, and returns whether it got credentials.  This needs no
 * transaction, and a failure raises no error.
 */
extern bool assume_role_attempt(AssumeRoleCall *call, int timeout_ms);

#endif
