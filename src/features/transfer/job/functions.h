/* What the SQL functions that start jobs share. */
#ifndef DYNAMO_TRANSFER_JOB_FUNCTIONS_H
#define DYNAMO_TRANSFER_JOB_FUNCTIONS_H

#include "fmgr.h"

#include "features/transfer/job/job.h"

/* Builds the result of a function that returns dynamo_job_result. */
extern Datum job_result(FunctionCallInfo fcinfo, const Job *job);

#endif
