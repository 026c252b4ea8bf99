/* How assignments are numbered and named. */
#include "postgres.h"

#include "core/task/assignment.h"

int
assignment_of(const Task *task)
{
	return task->worker == TASK_SHARES_WORKER ? ASSIGNMENT_UPKEEP :
												task_number(task);
}

int
assignment_of_helper(const Task *task, int place)
{
	return ASSIGNMENT_UPKEEP + 1 + task_number(task) * MAX_HELPERS + place;
}

/* Returns the number of the one task of any assignment but upkeep. */
static int
task_number_of(int assignment)
{
	return assignment_is_helper(assignment) ?
			   (assignment - ASSIGNMENT_UPKEEP - 1) / MAX_HELPERS :
			   assignment;
}

bool
assignment_includes(int assignment, const Task *task)
{
	return assignment_is_helper(assignment) ?
			   task_number_of(assignment) == task_number(task) :
			   assignment_of(task) == assignment;
}

char *
assignment_name(int assignment)
{
	if (assignment_is_helper(assignment))
		return psprintf("dynamo %s helper",
						task_numbered(task_number_of(assignment))->name);
	return psprintf("dynamo %s", assignment == ASSIGNMENT_UPKEEP ?
									 "upkeep" :
									 task_numbered(assignment)->name);
}

bool
assignment_is_valid(int assignment)
{
	return assignment == ASSIGNMENT_UPKEEP ||
		   (assignment >= 0 && task_number_of(assignment) < task_count());
}
