/* Kinesis's PutRecords, as a client. */
#ifndef DYNAMO_KINESIS_PUT_RECORDS_H
#define DYNAMO_KINESIS_PUT_RECORDS_H

#include "features/remote/request.h"

typedef struct PutRecords
{
	RemoteRequest request;
	Outbound *outbound;
	int count;
} PutRecords;

typedef struct PutResult
{
	bool *accepted;	   /* for each entry */
	const char *error; /* NULL if all were accepted */
	bool is_invalid;   /* Kinesis will never take the request as it is */
} PutResult;

/*
 * Starts one attempt to send the KinesisEntries.  The call lives in the
 * current memory context.
 */
extern PutRecords *put_records_start(const Remote *remote,
									 const char *stream_arn,
									 const List *entries);

/* Call this once call->outbound is done. */
extern PutResult put_records_finish(PutRecords *call);

#endif
