/* Updating a database to the library's version. */
#ifndef DYNAMO_WORKER_UPDATE_H
#define DYNAMO_WORKER_UPDATE_H

extern void update_init(void);

/*
 * Runs ALTER EXTENSION UPDATE if the database needs it.  Returns NEVER if it
 * needs no more, and otherwise the time at which to call again.
 */
extern int64 update_if_outdated(void);

#endif
