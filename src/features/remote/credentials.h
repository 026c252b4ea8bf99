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

/*
 * Returns true if credentials_get() and remote_request_send() would now return
 * without calling STS.  That holds for some seconds, unless credentials are
 * dropped or another mapping's are fetched.  Otherwise this starts or advances
 * a call to STS, and the caller should ask again in some milliseconds, in this
 * transaction or a later one.  It never waits.  If the call has failed for
 * good, one caller gets the error that credentials_get() would raise.
 */
extern bool credentials_are_ready(const Remote *remote);

/* Forgets a role's credentials, unless newer ones have replaced them. */
extern void credentials_drop(const Remote *remote,
							 const RemoteCredentials *rejected);

#endif
