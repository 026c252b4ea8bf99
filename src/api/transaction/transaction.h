/* Several items written, or read, as one. */
#ifndef DYNAMO_API_TRANSACTION_TRANSACTION_H
#define DYNAMO_API_TRANSACTION_TRANSACTION_H

#include "core/request/shape.h"
#include "core/table/keys.h"

#define TRANSACTION_MAX_ACTIONS 100

#define CLIENT_TOKEN_FIELD \
	{ \
		"ClientRequestToken", FIELD_STRING, .min = 1, .max = 36 \
	}

typedef struct Read
{
	Table *table;
	Key key;
	const char *invalid;	 /* as in a Write */
	const CompactItem *item; /* the result; NULL if absent */
} Read;

/*
 * These take a list of Write or Read in the request's order, and raise
 * TransactionCanceledException with a reason for each.  They act on the
 * request's ClientRequestToken, ReturnConsumedCapacity and
 * ReturnItemCollectionMetrics, and return a reply with what those ask for.
 * Each write must have its own memory, and may be suspended.
 */
extern Json *transaction_write(List *writes, const Json *request);
extern Json *transaction_read(List *reads, const Json *request);

/* Refuses more than 4 MB of items, keys and expressions in a request. */
extern void transaction_check_size(int64 bytes);

#endif
