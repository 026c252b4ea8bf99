/*
 * A worker serves one assignment at a time: either a task that does not share
 * its worker, or all the tasks that do, or a place among one task's helpers.
 */
#ifndef DYNAMO_TASK_ASSIGNMENT_H
#define DYNAMO_TASK_ASSIGNMENT_H

#include "core/task/task.h"

/*
 * An assignment below upkeep is the number of its task.  Helpers' are above.
 */
#define ASSIGNMENT_UPKEEP MAX_TASKS
#define ASSIGNMENT_COUNT (ASSIGNMENT_UPKEEP + 1 + MAX_TASKS * MAX_HELPERS)
#define NO_ASSIGNMENT (-1)

extern int assignment_of(const Task *task);
extern int assignment_of_helper(const Task *task, int place);
extern bool assignment_includes(int assignment, const Task *task);
extern bool assignment_is_valid(int assignment);

/* Returns its worker's application_name. */
extern char *assignment_name(int assignment);

static inline bool
assignment_is_helper(int assignment)
{
	return assignment > ASSIGNMENT_UPKEEP;
}

#endif
