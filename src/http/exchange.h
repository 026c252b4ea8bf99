/* One HTTP request and its reply. */
#ifndef DYNAMO_HTTP_EXCHANGE_H
#define DYNAMO_HTTP_EXCHANGE_H

#include <microhttpd.h>

#include "access/xlogdefs.h"
#include "lib/ilist.h"

#include "core/net/signature.h"
#include "core/request/fast_path.h"
#include "core/request/operation.h"
#include "core/util/digest.h"
#include "core/util/exception.h"
#include "features/audit/sender.h"
#include "features/audit/subject.h"
#include "features/auth/caller.h"
#include "features/auth/lockout.h"
#include "features/auth/sts/operations.h"
#include "features/capacity/usage.h"

#define BODY_MAX_BYTES (16 * 1024 * 1024)
#define REQUEST_ID_LENGTH 52

/* A health check that needs a transaction. */
typedef enum Probe
{
	PROBE_NONE,
	PROBE_PRIMARY,
	PROBE_STANDBY
} Probe;

typedef enum Compression
{
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_DEFLATE,
	COMPRESSION_COUNT
} Compression;

/* What the request log needs, and could not find out at the end. */
typedef struct LogNotes
{
	AuditSender sender;
	AuditSubject subject; /* of a body that will not be read again */
	TimestampTz began;	  /* 0 until the first attempt */
	bool has_ended;
	dlist_node node;
} LogNotes;

typedef struct Exchange
{
	struct MHD_Connection *connection; /* NULL in an executor */
	MemoryContext memory;			   /* holds all of this */
	int64 buffered; /* its share of the worker's buffered bytes */
	int64 reserved; /* and of the room that is set aside for bodies */

	char request_id[REQUEST_ID_LENGTH + 1];
	Transport transport;
	SignedRequest request;
	StringInfoData body;
	DigestStream *digest; /* of a long body, while it arrives */
	Probe probe;		  /* its every failure is a 503, in plain text */
	bool is_sts;		  /* see sts.h */

	/* See admission.h. */
	bool is_admitted;
	const Operation *operation; /* NULL for /metrics */
	Str key_id;					/* as the signature claims it */
	bool is_verified;	   /* it was checked, and is to be checked again */
	Principals principals; /* with no role for AssumeRoleWithWebIdentity */
	const RoleSession *session; /* good only in the attempt that set it */
	bool has_session;			/* its token and its signature were right */

	int status; /* 0 until there is a reply */
	StringInfoData reply;
	Compression compression; /* of the reply */
	bool is_xml;
	bool has_checksum;
	uint32 checksum;
	bool misdirected;	 /* a retry should go to another server */
	XLogRecPtr needed;	 /* to be durable before the reply is sent */
	Exception exception; /* of a reply whose status is not 200 */
	RequestContext context;
	Usage usage;
	LogNotes log;
	Issuance *issuance; /* NULL unless it has asked STS for credentials */

	/* The attempts so far have shown these. */
	bool is_on_fast_path;
	struct Stalls *stalls; /* of its like, if it has tried the fast path */
	Workload workload;
	bool has_written; /* and been rolled back */
	bool met_user_code;

	/* These are about locks, and their times are in milliseconds. */
	int lock_patience; /* how long an executor may wait */
	bool may_requeue;  /* it may give up early, and wait as a locked request */
	bool met_lock;	   /* the last attempt did, and was rolled back */
	int lock_wait;	   /* how long it had waited */
	uint32 awaited_lock; /* see lock_awaited() */
	Str conflict_reply;	 /* is sent if a lock is never freed; may be empty */
	Exception conflict;

	/* Only parking.c changes these. */
	dlist_node node;
	bool must_park;
	int lockouts; /* attempts that have met a lock */
	int64 due;
	int64 deadline;
} Exchange;

extern Exchange *exchange_new(void);

/* The same with a request's head, whose strings must outlive the exchange. */
extern Exchange *exchange_begin(struct MHD_Connection *connection,
								const char *method, const char *path);
extern void exchange_free(Exchange *exchange);

/* Counts and logs the request, once its reply is settled. */
extern void exchange_count(Exchange *exchange);

static inline Str
exchange_header(const Exchange *exchange, const char *name)
{
	return header_find(&exchange->request, str_from_cstring(name));
}

/* A header's bytes need not be text, so this returns as much of it as is. */
extern Str exchange_header_text(const Exchange *exchange, const char *name);

/* Does its Content-Type say that the body is a form? */
extern bool exchange_has_form(const Exchange *exchange);

/* Returns the Content-Length, or 0 if there is none. */
extern uint64 exchange_announced_length(const Exchange *exchange);

/* Is the body so long that the request must take a while? */
static inline bool
exchange_is_large(const Exchange *exchange)
{
	return exchange->body.len > 1024 * 1024;
}

/* Is this a request for /metrics, on a server that allows those? */
extern bool exchange_wants_metrics(const Exchange *exchange);

/* Adds to the body; past a limit, refuses the request instead. */
extern void exchange_receive(Exchange *exchange, Str bytes);
extern void exchange_end_body(Exchange *exchange);

extern void exchange_clear_reply(Exchange *exchange);

/* Returns the reply's CRC-32. */
extern uint32 exchange_checksum(const Exchange *exchange);

/*
 * Counts the exchange's buffered bytes again.  Returns false if they are too
 * many to keep.
 */
extern bool exchange_account(Exchange *exchange);

/* These let an executor keep to the limit of the request's HTTP worker. */
extern int64 exchange_buffered_by_others(const Exchange *exchange);
extern void exchange_assume_buffered_by_others(int64 bytes);

#define BUSY_MESSAGE "Too many bytes are in transit; try again"
#define TOO_LARGE_MESSAGE "The request is larger than 16 MB"

/* These replace any reply.  They raise no error. */
extern void exchange_refuse(Exchange *exchange, Exception exception,
							const char *message);
extern void exchange_fail(Exchange *exchange, const ErrorData *error);

/*
 * Call one of these after an attempt that was rolled back and may be repeated:
 * the second if it met a lock.
 */
extern void exchange_undo_attempt(Exchange *exchange);
extern void exchange_note_contention(Exchange *exchange,
									 const ErrorData *error);

/* Replies to a request that can wait no longer, for a lock or an executor. */
extern void exchange_give_up(Exchange *exchange);

#endif
