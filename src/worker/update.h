/* Updating a database to the library's version. */
#ifndef DYNAMO_WORKER_UPDATE_H
#define DYNAMO_WORKER_UPDATE_H

extern void update_init(void);

/*
 * Runs ALTER EXTENSION UPDATE.  Returns the background_clock() time at which
 * to look at the format again.
 */
extern int64 update_attempt(void);

#endif
