/*
 * Exports one snapshot of a table, in the layout of DynamoDB's export to S3.
 */
#ifndef DYNAMO_TRANSFER_EXPORT_EXPORT_H
#define DYNAMO_TRANSFER_EXPORT_EXPORT_H

#include "features/transfer/job/job.h"

extern const JobKind export_job;

/*
 * Checks that the current user may write to the destination.  The table comes
 * from snapshot_open_table().  server and api_request may be NULL.
 */
extern Job *export_start(const Table *table, const char *destination,
						 const char *server, const Json *api_request,
						 bool background);

/*
 * Returns the key of manifest-summary.json, relative to the bucket or to the
 * destination path.
 */
extern char *export_summary_key(const Job *job);

#endif
