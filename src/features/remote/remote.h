/*
 * Remote services that speak AWS's protocols.
 *
 * A foreign server of the wrapper "dynamo" gives the address, and a user
 * mapping holds the credentials, or says how to get a role's from STS. Neither
 * is ever taken from anywhere else.
 */
#ifndef DYNAMO_REMOTE_REMOTE_H
#define DYNAMO_REMOTE_REMOTE_H

#include "core/util/str.h"

/* Keep these out of messages and tables. */
typedef struct RemoteCredentials
{
	const char *access_key_id;
	const char *secret_access_key;
	const char *session_token; /* or NULL */
} RemoteCredentials;

/* A role that a user mapping assumes. */
typedef struct RemoteRole
{
	const char *arn;
	const char *session_name;
	const char *external_id; /* or NULL */
	int duration_seconds;	 /* or 0, for STS's default */
	const char *token_file;	 /* or NULL, to use the mapping's key */

	Oid mapping;
	Str fingerprint; /* a digest of the server's and the mapping's options */
} RemoteRole;

typedef struct Remote
{
	const char *server;
	const char *region;
	const char *endpoint; /* scheme://host[:port], or NULL for AWS's own */
	const char *streams_endpoint;
	const char *sts_endpoint;
	const char *ca_file; /* or NULL */
	int timeout_ms;		 /* for each attempt */
	int max_attempts;

	/* Requests are signed with credentials_get(), which looks at both. */
	RemoteCredentials mapping_key; /* all NULL if the role has a token file */
	const RemoteRole *role;		   /* or NULL */
} Remote;

/*
 * Checks that the current user has USAGE on the server, and a mapping.  A job
 * calls this at every step, so that it notices renewed credentials.
 */
extern Remote *remote_open(const char *server);

/* Copies all of it to the current memory context. */
extern Remote *remote_copy(const Remote *remote);
extern RemoteCredentials remote_copy_credentials(
	const RemoteCredentials *credentials);

/* Returns https://PREFIX.REGION.DOMAIN, in the domain of the region's
 * partition. */
extern char *remote_aws_endpoint(const Remote *remote, const char *prefix);

#endif
