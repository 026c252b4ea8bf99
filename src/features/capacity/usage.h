/*
 * What a request uses, kept in its own memory until it is over.
 *
 * So an attempt that will be repeated leaves no trace.
 */
#ifndef DYNAMO_CAPACITY_USAGE_H
#define DYNAMO_CAPACITY_USAGE_H

#include "nodes/pg_list.h"

#include "core/request/context.h"
#include "core/util/exception.h"
#include "features/capacity/charge.h"

typedef struct Usage
{
	const char *operation; /* NULL unless there is something to record */
	RequestContext *request;
	int64 started;
	Oid role; /* whose request it is; InvalidOid until that is known */
	List *charges;
	int recorded; /* how many of the charges shared memory has been told of */
} Usage;

typedef struct PendingUnits
{
	double of_relation;
	double of_slice;
} PendingUnits;

/* Returns the running request's usage, or NULL if it is not metered. */
static inline Usage *
usage_current(void)
{
	return request_current()->usage;
}

extern void usage_init(void);

/*
 * Call this for each attempt.  The first call needs a zeroed Usage.  The
 * request is counted under the current user of the first call that runs as its
 * role.
 */
extern void usage_begin(Usage *usage, RequestContext *request,
						const char *operation);

/* These three raise no error. */
extern void usage_discard_charges(Usage *usage);
extern void usage_record_charges(Usage *usage);

/*
 * These carry what one process has recorded for a request to another, which
 * will count the request.
 */
extern Str usage_export(const Usage *usage);
extern void usage_import(Usage *usage, Str exported);

/* Counts the request, and any charges left.  A second call does nothing. */
extern void usage_end(Usage *usage, Exception exception);

/*
 * The remaining functions act on the running request.  This one adds a copy of
 * the charge.
 */
extern void usage_add(const Charge *charge);

/*
 * Returns the request's units that count towards the same limits as the next
 * charge, and are not yet in shared memory.
 */
extern PendingUnits usage_pending(const Charge *next);

/* Keeps the request from being counted towards a table that it drops. */
extern void usage_leave_table(Oid relid);

#endif
