/* A remote's credentials, which are its mapping's or an assumed role's. */
#ifndef DYNAMO_REMOTE_CREDENTIALS_H
#define DYNAMO_REMOTE_CREDENTIALS_H

#include "features/remote/remote.h"

/*
 * Calls STS if a role's credentials are due for renewal, and raises its error
 * if there are none to use.  A role's are copied to the current memory
 * context.
 */
extern RemoteCredentials credentials_get(const Remote *remote);

/*
 * Does the same with at most one attempt, and needs no transaction.  Instead
 * of raising an error, it returns credentials without a key.
 */
extern RemoteCredentials credentials_get_in_cleanup(const Remote *remote,
													int timeout_ms);

/* Forgets a role's credentials, unless newer ones have replaced them. */
extern void credentials_drop(const Remote *remote,
							 const RemoteCredentials *rejected);

#endif
