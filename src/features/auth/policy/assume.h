/* Decides whether the current user's policies let it assume a role. */
#ifndef DYNAMO_POLICY_ASSUME_H
#define DYNAMO_POLICY_ASSUME_H

#include "nodes/pg_list.h"

#include "core/item/json.h"

typedef struct AssumeRequest
{
	const char *role_name; /* without a path */
	const char *session_name;
	const char *external_id; /* or NULL */
	const Json *tags;		 /* an object of the strings that the call sets */

	/* The OIDs of the roles through which the caller's session has come. */
	const List *earlier_roles;
} AssumeRequest;

/*
 * Returns the action that is refused, "sts:AssumeRole" or "sts:TagSession", or
 * else NULL.  The caller checks membership, which no Allow replaces.
 */
extern const char *policy_assume_refusal(const AssumeRequest *request);

#endif
