/* The duties that run jobs in the background. */
#ifndef DYNAMO_TRANSFER_JOB_TASK_H
#define DYNAMO_TRANSFER_JOB_TASK_H

extern int64 jobs_duty(void);

/* For upkeep: calls the job worker to jobs that a restart has left. */
extern int64 jobs_recall_duty(void);

#endif
