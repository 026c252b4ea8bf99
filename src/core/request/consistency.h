/* Which requests only the cluster's leader may answer. */
#ifndef DYNAMO_REQUEST_CONSISTENCY_H
#define DYNAMO_REQUEST_CONSISTENCY_H

#include "core/item/json.h"

typedef enum Consistency
{
	/* The default: it writes, or must see every acknowledged write. */
	CONSISTENCY_STRONG,

	/*
	 * It may be behind, but its reply over HTTP must outlast a failover.  A
	 * standby cannot tell what the other standbys have.
	 */
	CONSISTENCY_LASTING,

	/* Any server will do, unless the request asks for more. */
	CONSISTENCY_EVENTUAL
} Consistency;

/*
 * Call these before anything is read or written.  On a standby they raise an
 * error.  Elsewhere, an HTTP reply waits for proof that this server leads.
 */
extern void consistency_require_leader(const char *what);

/* For a request, or a part of one, that may have ConsistentRead. */
extern void consistency_check_read(const Json *request);

extern NORETURN void consistency_refuse(const char *what);

#endif
