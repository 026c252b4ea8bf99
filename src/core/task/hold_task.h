/* The duty that records and logs the hold on a restored server. */
#ifndef DYNAMO_TASK_HOLD_TASK_H
#define DYNAMO_TASK_HOLD_TASK_H

extern int64 hold_duty(void);

#endif
