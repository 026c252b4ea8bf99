/* Notices when a process is about to run code that a user has supplied. */
#ifndef DYNAMO_HTTP_USER_CODE_H
#define DYNAMO_HTTP_USER_CODE_H

/*
 * From now on, calls back whenever this process looks up a function that could
 * keep something for a later transaction.  If the callback raises an error,
 * the function does not run.
 */
extern void user_code_watch(void (*callback)(void));

#endif
