/* Signed requests to a remote service, and when to send them again. */
#ifndef DYNAMO_REMOTE_REQUEST_H
#define DYNAMO_REMOTE_REQUEST_H

#include "core/net/outbound.h"
#include "core/net/signature.h"
#include "core/util/compat.h"
#include "features/remote/remote.h"

#define REMOTE_MAX_HEADERS 4

typedef struct RemoteRequest
{
	const Remote *remote;
	const char *service;
	const char *endpoint;
	const char *method;
	const char *path;  /* not encoded */
	const char *query; /* encoded, and sorted by name; or NULL */
	Header headers[REMOTE_MAX_HEADERS]; /* named in lower case */
	Str body;
	int max_reply_bytes;
	const char *action; /* completes "could not ..." */
	int attempts;		/* so far */

	/* The last attempt's.  Without a key, the request goes unsigned. */
	RemoteCredentials credentials;
	const char *body_secret; /* kept out of messages too; or NULL */
	bool has_renewed;
} RemoteRequest;

/* Starts an attempt, with the current credentials and a new signature. */
extern Outbound *remote_request_send(RemoteRequest *request);

/*
 * Starts an attempt with the credentials that the request already has.  This
 * needs no transaction.
 */
extern Outbound *remote_request_start(const RemoteRequest *request,
									  int timeout_ms);

/*
 * Makes one short attempt that cannot be interrupted, for a memory context's
 * callback.  Returns whether it succeeded.
 */
extern bool remote_request_in_cleanup(const RemoteRequest *request);

/*
 * Might another attempt succeed?  It might after no reply, or a fault of the
 * service.
 */
extern bool remote_reply_is_transient(const OutboundReply *reply);

/* Does the code say that the credentials have expired or are unknown? */
extern bool remote_code_rejects_token(Str code);

/*
 * Drops the credentials that the service has just rejected.  Returns whether
 * to send the request again: a request that uses a role gets one such chance.
 */
extern bool remote_request_renew(RemoteRequest *request);

/* Returns the pause before another attempt in ms, or -1 if none are left. */
extern int64 remote_request_pause(const RemoteRequest *request);

/* Pauses before another attempt.  Returns false if no attempts are left. */
extern bool remote_request_back_off(const RemoteRequest *request);

/*
 * Raises the request's error.  The SQLSTATE is of class 08 if the failure is
 * transient, and otherwise HV000.  code and message are the service's, and may
 * be empty.
 */
extern NORETURN void remote_request_fail(const RemoteRequest *request,
										 const OutboundReply *reply, Str code,
										 Str message);

/* Returns the cause that remote_request_fail() would give. */
extern const char *remote_request_cause(const RemoteRequest *request,
										const OutboundReply *reply, Str code,
										Str message);

/*
 * Returns a service's text in a form that is safe for a message and for the
 * log.
 */
extern char *remote_quote(const RemoteRequest *request, Str text);

/* The list of names ends with NULL. */
extern bool remote_is_one_of(Str name, const char *const *names);

#endif
