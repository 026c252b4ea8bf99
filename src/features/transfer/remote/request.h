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

/* Signs it afresh. */
extern Outbound *remote_request_send(RemoteRequest *request);

/*
 * For a memory context's callback: one short attempt, which no interrupt ends.
 * Returns whether it succeeded.
 */
extern bool remote_request_in_cleanup(const RemoteRequest *request);

/* No reply, or a fault of the service: another attempt might succeed. */
extern bool remote_reply_is_transient(const OutboundReply *reply);

/* Pauses before another attempt.  False if there are to be no more. */
extern bool remote_request_back_off(const RemoteRequest *request);

/*
 * The SQLSTATE is of class 08 for what is transient, and otherwise HV000. code
 * and message are the service's, and may be empty.
 */
extern NORETURN void remote_request_fail(const RemoteRequest *request,
										 const OutboundReply *reply, Str code,
										 Str message);

/* A service's text, made fit for a message and for the log. */
extern char *remote_quote(const Remote *remote, Str text);

#endif
