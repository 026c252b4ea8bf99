/*
 * Remote services that speak AWS's protocols.
 *
 * A foreign server of the wrapper "dynamo" gives the address, and a user
 * mapping holds the credentials.  Neither is ever taken from anywhere else.
 */
#ifndef DYNAMO_TRANSFER_REMOTE_REMOTE_H
#define DYNAMO_TRANSFER_REMOTE_REMOTE_H

#include "nodes/pg_list.h"

typedef struct Remote
{
	const char *server;
	const char *region;
	const char *endpoint; /* scheme://host[:port], or NULL for AWS's own */
	const char *streams_endpoint;
	const char *ca_file; /* or NULL */
	int timeout_ms;		 /* for each attempt */
	int max_attempts;

	/* Keep these out of messages and tables. */
	const char *access_key_id;
	const char *secret_access_key;
	const char *session_token; /* or NULL */
} Remote;

/*
 * Checks that the current user has USAGE on the server, and a mapping.  A job
 * calls this at every step, so that it notices renewed credentials.
 */
extern Remote *remote_open(const char *server);

/* Returns https://PREFIX.REGION.amazonaws.com, with ".cn" added for China. */
extern char *remote_aws_endpoint(const Remote *remote, const char *prefix);

/*
 * Validates the options of a foreign server or a user mapping, as catalog
 * says.
 */
extern void remote_check_options(List *options, Oid catalog);

#endif
