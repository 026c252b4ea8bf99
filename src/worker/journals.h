/* The duty that collects distributed tables' changes. */
#ifndef DYNAMO_WORKER_JOURNALS_H
#define DYNAMO_WORKER_JOURNALS_H

extern int64 journals_duty(void);

#endif
