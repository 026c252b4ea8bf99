/*
 * What the code under an operation may need to know about the request that it
 * serves.
 *
 * The access method and PostgreSQL's hooks cannot be given arguments, so the
 * context is found through request_current().  A trigger can make a request
 * inside another, which then has a context of its own.
 */
#ifndef DYNAMO_REQUEST_CONTEXT_H
#define DYNAMO_REQUEST_CONTEXT_H

#include "nodes/pg_list.h"

#include "core/request/pause.h"
#include "core/util/dialect.h"
#include "core/util/str.h"

typedef struct RequestContext
{
	/*
	 * The address at which an HTTP client reached us.  In SQL, data is NULL.
	 */
	Str endpoint;

	/*
	 * This is set for an HTTP request, but not for one inside it.  Its members
	 * are then read as leniently as DynamoDB reads them.
	 */
	bool is_lenient;

	Dialect dialect;

	/*
	 * This is set in an HTTP worker, whose other connections wait for the
	 * request.  Code should then raise lock_not_available instead of sleeping,
	 * and the request is tried again.
	 */
	bool must_not_wait;

	/*
	 * The first is set for an HTTP request itself, but not for one inside it.
	 * The second then says why an attempt ended: see pause.h.
	 */
	bool may_park;
	Pause pause;
	bool has_paused_to_read;

	/* How many statements of a batch were denied access, and failed alone. */
	int denied_parts;

	/* When a backlog first made the request wait, by monotonic_now(), or 0. */
	int64 held_back_since;

	/*
	 * This is set if the request reads one of several pages with one snapshot.
	 */
	struct PageSeries *series;

	/*
	 * This is set if the request is metered.  Only then is tables filled in.
	 */
	struct Usage *usage;
	List *tables; /* OIDs of the opened tables, allocated in memory */
	MemoryContext memory;
} RequestContext;

/* Outside any request, this returns a context of zeros. */
extern RequestContext *request_current(void);

extern bool request_is_running(void);

/* Returns a context for a request that starts now, perhaps inside another. */
extern RequestContext request_context_new(void);

/* Makes the context current, and returns the one to restore afterwards. */
extern RequestContext *request_switch_to(RequestContext *context);

extern void request_note_table(Oid relid);

#endif
