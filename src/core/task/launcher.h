/* The worker that starts the workers of each database. */
#ifndef DYNAMO_TASK_LAUNCHER_H
#define DYNAMO_TASK_LAUNCHER_H

extern void launcher_register(void);

#endif
