/* The job that copies a live table from another DynamoDB. */
#ifndef DYNAMO_TRANSFER_MIGRATION_MIGRATION_H
#define DYNAMO_TRANSFER_MIGRATION_MIGRATION_H

#include "features/transfer/job/job.h"

extern const JobKind migration_job;

/*
 * Creates the table and starts the job.  The options are named as in
 * dynamo_migrate().
 */
extern Job *migration_start(Json *options);

/*
 * Tells the job that the source's writers have stopped, so that it can begin
 * the proof in proof.c.
 */
extern void migration_cut_over(int64 id, int quiet_seconds);

/* Opens the table to writers as it is.  Its job can then never be resumed. */
extern void migration_abandon(Str table_name);

/*
 * The update from 1.0 calls this, because migrations in 1.0 did not refuse
 * other writers.
 */
extern void migration_guard_running(Str table_name, Str id);

#endif
