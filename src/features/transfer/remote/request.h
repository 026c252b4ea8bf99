/* Signed requests to a remote service, and when to send them again. */
#ifndef DYNAMO_TRANSFER_REMOTE_REQUEST_H
#define DYNAMO_TRANSFER_REMOTE_REQUEST_H

#include "core/net/outbound.h"
#include "core/net/signature.h"
#include "core/util/compat.h"
#include "features/transfer/remote/remote.h"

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
} RemoteRequest;

/* Starts an attempt, with a new signature. */
extern Outbound *remote_request_send(RemoteRequest *request);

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

/*
 * Returns a service's text in a form that is safe for a message and for the
 * log.
 */
extern char *remote_quote(const Remote *remote, Str text);

#endif
