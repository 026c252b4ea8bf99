/* The duty that collects distributed tables' changes. */
#ifndef DYNAMO_CITUS_TASK_H
#define DYNAMO_CITUS_TASK_H

extern int64 journals_duty(void);

#endif
