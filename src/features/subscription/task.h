/* The duties that deliver stream records to subscribers. */
#ifndef DYNAMO_SUBSCRIPTION_TASK_H
#define DYNAMO_SUBSCRIPTION_TASK_H

/* For the quick worker. */
extern int64 subscriptions_duty(void);
extern int64 subscriptions_replies_duty(void);
extern void subscriptions_await_replies(void);

extern int64 subscriptions_slow_duty(void);

#endif
