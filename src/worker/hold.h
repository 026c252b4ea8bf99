/* The duty that records and logs the hold on a restored server. */
#ifndef DYNAMO_WORKER_HOLD_H
#define DYNAMO_WORKER_HOLD_H

extern int64 hold_duty(void);

#endif
