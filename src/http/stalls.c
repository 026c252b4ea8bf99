/*
 * Which kinds of request have lately held up this HTTP worker.
 *
 * Nothing in a request shows that its item is not in memory, or that its Query
 * will be long.  But its like usually come in numbers.  So each stall adds to
 * a debt, each request pays a little off, and while the debt is high the
 * requests go straight to executors.  A lone stall changes nothing.  However
 * many there are, they cost the worker only that little for each request, and
 * the requests that still try the fast path find out when the trouble is over.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "http/stalls.h"

/* Kinds of request may share a record, which costs only hand-overs. */
#define RECORD_COUNT 1024

/* These are in microseconds. */
#define PAYMENT 10
#define TOLERATED_DEBT 5000
#define LARGEST_STALL 2500

/* A request that keeps an executor for so long is not a short one. */
#define LONG_RUN_MILLISECONDS 100

struct Stalls
{
	int debt;
	Workload workload;
	bool ran_long; /* the last time that an executor had one */
};

static Stalls records[RECORD_COUNT];

Stalls *
stalls_find(const Operation *operation, const Json *request)
{
	const Json *table = request->kind == JSON_OBJECT ?
							json_get(request, "TableName") :
							NULL;
	uint32 hash = murmurhash32((uint32) (uintptr_t) operation);

	if (table != NULL && table->kind == JSON_STRING)
		hash ^= hash_bytes((const unsigned char *) table->text.data,
						   table->text.len);
	return &records[hash % RECORD_COUNT];
}

bool
stalls_divert(Stalls *stalls, Workload *workload)
{
	stalls->debt = Max(0, stalls->debt - PAYMENT);
	if (stalls->debt <= TOLERATED_DEBT)
		return false;
	*workload = stalls->workload;
	return true;
}

void
stalls_add(Stalls *stalls, int64 microseconds, Workload workload)
{
	stalls->debt += (int) Max(0, Min(microseconds, LARGEST_STALL));
	stalls->workload = workload;
}

void
stalls_note_run(Stalls *stalls, int64 milliseconds)
{
	stalls->ran_long = milliseconds >= LONG_RUN_MILLISECONDS;
}

bool
stalls_ran_long(const Stalls *stalls)
{
	return stalls->ran_long;
}
