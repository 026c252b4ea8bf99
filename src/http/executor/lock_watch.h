/* Limits and observes an executor's waits for locks. */
#ifndef DYNAMO_HTTP_EXECUTOR_LOCK_WATCH_H
#define DYNAMO_HTTP_EXECUTOR_LOCK_WATCH_H

/*
 * Makes the waits time out once they add up to so many milliseconds.  A brief
 * watch ends them as soon as it has seen one, until lock_watch_persist().
 */
extern void lock_watch_begin(int patience, bool is_brief);
extern void lock_watch_persist(void);

/* Returns what lock_awaited() gave for the last wait that was seen, or 0. */
extern uint32 lock_watch_end(void);

/* May a wait have used up the time that it was allowed? */
extern bool lock_watch_has_run_out(void);

#endif
