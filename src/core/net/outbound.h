/*
 * Outgoing HTTP requests.
 *
 * Only http and https are spoken, no redirect is followed and no proxy
 * is used. The caller must have checked that the user may reach the URL.
 * Waiting checks for interrupts, and needs no transaction.
 */
#ifndef DYNAMO_NET_OUTBOUND_H
#define DYNAMO_NET_OUTBOUND_H

#include "nodes/pg_list.h"

#include "core/util/str.h"

typedef struct OutboundRequest
{
	const char *method;
	const char *url;
	List *headers;		 /* each a "Name: value" */
	Str body;			 /* not copied: it must outlast the request */
	const char *ca_file; /* NULL for the system's authorities */
	int max_reply_bytes;
	int timeout_ms; /* for all of it, or 0 for none */
} OutboundRequest;

typedef struct OutboundReply
{
	int status;			 /* 0 unless a whole reply came */
	const char *failure; /* why not */
	bool hopeless;		 /* it would fail in the same way again */
	bool was_sent;		 /* the other end may have acted on the request */
	bool timed_out;
	Str headers;
	Str body; /* terminated */
} OutboundReply;

typedef struct Outbound Outbound;

/* Is this an http or https URL, with no user name or password? */
extern bool outbound_url_is_valid(const char *url);

/*
 * Any number of requests may be under way, and all advance while any is waited
 * for.  A request and its reply live in the current memory context, and
 * resetting that abandons the request.
 */
extern Outbound *outbound_start(const OutboundRequest *request);
extern OutboundReply outbound_finish(Outbound *outbound);

/* Advances every request, and waits at most timeout_ms for any activity. */
extern void outbound_poll(int timeout_ms);
extern bool outbound_is_done(const Outbound *outbound);

/* Ends a request as its timeout would, unless it is done. */
extern void outbound_time_out(Outbound *outbound);

static inline OutboundReply
outbound_call(const OutboundRequest *request)
{
	return outbound_finish(outbound_start(request));
}

/* Do two valid URLs have the same scheme, host and port? */
extern bool outbound_same_origin(const char *a, const char *b);

/* Returns a header's value, whose data is NULL if the reply lacks it. */
extern Str outbound_header(const OutboundReply *reply, const char *name);

#endif
