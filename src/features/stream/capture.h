/* The stream worker's duty. */
#ifndef DYNAMO_STREAM_CAPTURE_H
#define DYNAMO_STREAM_CAPTURE_H

/* A Duty: see core/task/runner.c.  Waking it asks for the slot to be made. */
extern int64 capture_duty(void);

#endif
