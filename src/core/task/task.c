/* The list of background tasks. */
#include "postgres.h"

#include "core/task/task.h"

static const Task *tasks[MAX_TASKS];
static int count;

void
task_register(const Task *task)
{
	Assert(task->name != NULL);
	Assert((task->batch == NULL) != (task->run == NULL));
	Assert(!task->retries_itself || task->run != NULL);
	if (count == MAX_TASKS)
		elog(ERROR, "too many background tasks");
	tasks[count++] = task;
}

int
task_count(void)
{
	return count;
}

const Task *
task_numbered(int number)
{
	Assert(number >= 0 && number < count);
	return tasks[number];
}

int
task_number(const Task *task)
{
	for (int i = 0; i < count; i++)
	{
		if (tasks[i] == task)
			return i;
	}
	elog(ERROR, "task \"%s\" is not in any feature's list", task->name);
}
