/* The duty that keeps global indexes in step with their tables. */
#ifndef DYNAMO_INDEX_TASK_H
#define DYNAMO_INDEX_TASK_H

extern int64 indexes_duty(void);

#endif
