/* What streams need besides the worker: starting it, reopening, trimming. */
#ifndef DYNAMO_STREAM_UPKEEP_H
#define DYNAMO_STREAM_UPKEEP_H

/* A Duty: see core/task/runner.c. */
extern int64 stream_upkeep_duty(void);

/* For a database without the extension: drops the slot that it left. */
extern void stream_clean_up(void);

#endif
