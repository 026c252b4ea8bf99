/* Notices when a process is about to run code that a user has supplied. */
#ifndef DYNAMO_TASK_USER_CODE_H
#define DYNAMO_TASK_USER_CODE_H

/* Neither includes functions in SQL, or immutable ones in C. */
typedef enum UserCode
{
	USER_CODE_ANY,

	/* This also leaves out PL/pgSQL, but not the functions that it calls. */
	USER_CODE_STATEFUL
} UserCode;

/*
 * From now on, calls back whenever this process looks up such a function.  If
 * the callback raises an error, the function does not run.
 */
extern void user_code_watch(UserCode kind, void (*callback)(void));

#endif
