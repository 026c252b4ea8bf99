/* Who is waiting for a place under max_worker_processes, and since when. */
#ifndef DYNAMO_TASK_SHORTAGE_H
#define DYNAMO_TASK_SHORTAGE_H

extern void shortage_init(void);

/*
 * The launcher says since when the first assignment in line has been due, or
 * NEVER if none waits.
 */
extern void shortage_set_waiting_since(int64 since);
extern bool shortage_tasks_are_waiting(void);

/*
 * The endpoint calls the first when it cannot start even one executor. Workers
 * then give way, as they do for each other.
 */
extern void shortage_ask_for_process(void);
extern bool shortage_process_is_asked_for(void);

/*
 * Returns since when others have been waiting for a process that this worker's
 * exit would give them, or NEVER.
 */
extern int64 shortage_process_wanted_since(void);

#endif
