/*
 * Who is behind the running request, beyond its role.
 *
 * Only the HTTP front end can set this, so SQL can neither forge nor shed it.
 * It holds for everything that the request runs, triggers included.
 */
#ifndef DYNAMO_AUTH_CALLER_H
#define DYNAMO_AUTH_CALLER_H

#include "datatype/timestamp.h"
#include "libpq/pqcomm.h"
#include "nodes/pg_list.h"

#include "core/item/json.h"

#define SESSION_NAME_MAX 64

/* What a set of temporary credentials carries. */
typedef struct RoleSession
{
	Oid role;
	const char *name;	   /* NULL if GetSessionToken issued them */
	TimestampTz issued_at; /* of the first session, if this followed another */
	TimestampTz expires_at;
	const Json *tags; /* an object of strings, perhaps empty */

	/* Each is from session_policy_parse(), and each must allow a request. */
	List *policies;

	/* These are NULL unless a web identity token began the session. */
	const char *issuer;
	const char *subject;
} RoleSession;

/* How a client is connected. */
typedef struct Transport
{
	SockAddr address; /* salen is 0 unless it is an IP address */
	bool is_secure;
} Transport;

/* All must last until caller_clear().  session is NULL for an access key. */
extern void caller_set(const Transport *transport, Str key_id,
					   const RoleSession *session);
extern void caller_clear(void);

/* Returns the id of the credentials that signed the HTTP request. */
extern Str caller_key_id(void);

/* Returns NULL unless the request was signed with temporary credentials. */
extern const RoleSession *caller_session(void);

/*
 * Returns a session tag, whose key ignores case as in IAM.  The result's data
 * is NULL if there is no such tag.
 */
extern Str caller_tag(Str key);

/*
 * Returns the HTTP client's transport, or else the SQL client's.  A Unix
 * socket and background work have no address, and count as secure.
 */
extern Transport caller_transport(void);

#endif
