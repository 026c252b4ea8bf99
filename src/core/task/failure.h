/* Keeps a duty's last error in our catalog, for the status views. */
#ifndef DYNAMO_TASK_FAILURE_H
#define DYNAMO_TASK_FAILURE_H

/*
 * Sets error and failing_since in the row whose column has that key, given as
 * text.  A NULL error clears them.  True if the error is new, and worth
 * logging.
 */
extern bool failure_record(const char *catalog, const char *column,
						   const char *key, const char *error);

#endif
