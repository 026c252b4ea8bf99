/*
 * The hold on a server that was restored from a backup.
 *
 * Such a server may be a copy beside the live one, with the same webhooks,
 * regions and jobs.  So it contacts nobody until a superuser releases it.
 */
#ifndef DYNAMO_TASK_HOLD_H
#define DYNAMO_TASK_HOLD_H

/* Notes how the server is being started.  Only the postmaster can tell. */
extern void hold_init(void);

/* The rest concern the current database, and need a transaction. */
extern bool hold_is_on(void);

/* Raises an error if the hold is on.  Its class is 08, so a job retries. */
extern void hold_check(void);

/* Does the same in a background worker, and nothing in a session. */
extern void hold_check_in_background(void);

/* Stores a hold in the database, and logs it once after each start. */
extern void hold_record(void);

extern void hold_release(void);

/* Returns the timeline history's last recovery to a target, or NULL. */
extern const char *hold_last_target(void);

#endif
