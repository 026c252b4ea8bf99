/* One HTTP request and its reply. */
#ifndef DYNAMO_HTTP_EXCHANGE_H
#define DYNAMO_HTTP_EXCHANGE_H

#include <microhttpd.h>

#include "access/xlogdefs.h"
#include "lib/ilist.h"

#include "core/net/signature.h"
#include "core/util/exception.h"
#include "features/capacity/usage.h"

#define BODY_MAX_BYTES (16 * 1024 * 1024)

/* A health check that needs a transaction. */
typedef enum Probe
{
	PROBE_NONE,
	PROBE_PRIMARY,
	PROBE_STANDBY
} Probe;

typedef struct Exchange
{
	struct MHD_Connection *connection;
	MemoryContext memory; /* holds all of this */
	int64 buffered;		  /* its share of the worker's buffered bytes */

	SignedRequest request;
	StringInfoData body;
	Probe probe; /* its every failure is a 503, in plain text */

	int status; /* 0 until there is a reply */
	StringInfoData reply;
	bool compressed;
	bool misdirected;	 /* a retry should go to another server */
	XLogRecPtr needed;	 /* to be durable before the reply is sent */
	ErrorData *conflict; /* the reply if a lock is never freed, or NULL */
	Exception exception; /* of a reply whose status is not 200 */
	RequestContext context;
	Usage usage;

	/* Only parking.c uses these fields. */
	dlist_node node;
	bool must_park;
	int attempts;
	int64 due;
	int64 deadline;
} Exchange;

/* Takes the request's head, whose strings must outlive the exchange. */
extern Exchange *exchange_new(struct MHD_Connection *connection,
							  const char *method, const char *path);
extern void exchange_free(Exchange *exchange);

/* Adds the request to the statistics, once its reply is settled. */
extern void exchange_count(Exchange *exchange);

static inline Str
exchange_header(const Exchange *exchange, const char *name)
{
	return header_find(&exchange->request, str_from_cstring(name));
}

/* Is this a request for /metrics, on a server that allows those? */
extern bool exchange_wants_metrics(const Exchange *exchange);

/* Adds to the body; past a limit, refuses the request instead. */
extern void exchange_receive(Exchange *exchange, Str bytes);

extern void exchange_clear_reply(Exchange *exchange);

/*
 * Counts the exchange's buffered bytes again.  Returns false if they are too
 * many to keep.
 */
extern bool exchange_account(Exchange *exchange);

#define BUSY_MESSAGE "Too many bytes are in transit; try again"
#define TOO_LARGE_MESSAGE "The request is larger than 16 MB"

/* These replace any reply.  They raise no error. */
extern void exchange_refuse(Exchange *exchange, Exception exception,
							const char *message);
extern void exchange_fail(Exchange *exchange, const ErrorData *error);

/*
 * Call the first after an attempt that met a lock, and the second when no more
 * attempts will be made.
 */
extern void exchange_note_contention(Exchange *exchange,
									 const ErrorData *error);
extern void exchange_give_up(Exchange *exchange);

#endif
