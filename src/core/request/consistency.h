/* Which requests only the cluster's leader may answer. */
#ifndef DYNAMO_REQUEST_CONSISTENCY_H
#define DYNAMO_REQUEST_CONSISTENCY_H

#include "core/item/json.h"

typedef enum Consistency
{
	/*
	 * The default.  The operation writes, or needs every acknowledged write.
	 */
	CONSISTENCY_STRONG,

	/*
	 * The operation may read stale data, but its HTTP reply must survive a
	 * failover.  A standby cannot tell what the other standbys have.
	 */
	CONSISTENCY_LASTING,

	/* Any server will do, unless the request asks for more. */
	CONSISTENCY_EVENTUAL
} Consistency;

/*
 * Call these before anything is read or written.  On a standby they raise an
 * error.  On a primary they make an HTTP reply wait for proof that this server
 * is still the leader.
 */
extern void consistency_require_leader(const char *what);

/* Requires the leader if the request, or part of one, sets ConsistentRead. */
extern void consistency_check_read(const Json *request);

extern NORETURN void consistency_refuse(const char *what);

#endif
