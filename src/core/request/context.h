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

#include "core/util/str.h"

typedef struct RequestContext
{
	/* The address at which an HTTP client reached us.  In SQL, data is NULL.
	 */
	Str endpoint;

	/*
	 * The front end repeats a request that fails with lock_not_available, and
	 * serves others meanwhile.  So raise that error instead of sleeping.
	 */
	bool is_retried;

	/* Set if the request reads one of several pages that share a snapshot. */
	struct PageSeries *series;

	/* Set if the request is metered.  Only then are its tables listed. */
	struct Usage *usage;
	List *tables; /* the OIDs of those that it has opened, in memory */
	MemoryContext memory;
} RequestContext;

/* Outside any request, this returns a context of zeros. */
extern RequestContext *request_current(void);

/* Returns a context for a request that starts now, perhaps inside another. */
extern RequestContext request_context_new(void);

/* Makes the context current, and returns the one to restore afterwards. */
extern RequestContext *request_switch_to(RequestContext *context);

extern void request_note_table(Oid relid);

#endif
