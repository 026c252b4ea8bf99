/*
 * Undoes a cut-over, by listing the writes that bring the source up to date.
 */
#ifndef DYNAMO_TRANSFER_MIGRATION_REVERSE_H
#define DYNAMO_TRANSFER_MIGRATION_REVERSE_H

/* The request is JSON text as DynamoDB takes it, and lasts for the call. */
typedef void (*RequestVisitor)(const char *operation, const char *request,
							   void *context);

/* Lists the requests that would make the job's source equal to its table. */
extern void migration_reverse(int64 job_id, RequestVisitor visit,
							  void *context);

#endif
