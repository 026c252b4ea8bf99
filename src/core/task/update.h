/* Updates a database to the library's version: see update_task. */
#ifndef DYNAMO_TASK_UPDATE_H
#define DYNAMO_TASK_UPDATE_H

extern void update_init(void);

#endif
