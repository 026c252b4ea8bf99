/* Updating a database to the library's version. */
#ifndef DYNAMO_TASK_UPDATE_H
#define DYNAMO_TASK_UPDATE_H

extern void update_init(void);

/*
 * Runs ALTER EXTENSION UPDATE.  Returns the monotonic_now() time at which
 * to look at the format again.
 */
extern int64 update_attempt(void);

#endif
