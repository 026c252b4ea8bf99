/* Errors of work that is tried again and again. */
#ifndef DYNAMO_TASK_LASTING_ERROR_H
#define DYNAMO_TASK_LASTING_ERROR_H

/* Logs it, unless this process has lately done so for the same subject. */
extern void lasting_error_log(const char *subject, const ErrorData *error);

#endif
