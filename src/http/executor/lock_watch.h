/* Limits and observes an executor's waits for locks. */
#ifndef DYNAMO_HTTP_EXECUTOR_LOCK_WATCH_H
#define DYNAMO_HTTP_EXECUTOR_LOCK_WATCH_H

/* The watch could miss a wait of fewer milliseconds than this. */
#define LOCK_WATCH_LEAST_PATIENCE 25

/* Makes the waits time out once they add up to so many milliseconds. */
extern void lock_watch_begin(int patience);

/* Returns what lock_awaited() gave for the last wait that was seen, or 0. */
extern uint32 lock_watch_end(void);

#endif
