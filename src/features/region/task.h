/* The duties that keep global tables in step. */
#ifndef DYNAMO_REGION_TASK_H
#define DYNAMO_REGION_TASK_H

extern int64 regions_duty(void);

/* For the upkeep worker: starts the regions worker after a restart. */
extern int64 regions_recall_duty(void);

#endif
