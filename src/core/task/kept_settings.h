/* A session's custom settings and search_path, kept for work in a worker. */
#ifndef DYNAMO_TASK_KEPT_SETTINGS_H
#define DYNAMO_TASK_KEPT_SETTINGS_H

/*
 * Returns those that this session has set, as text to store as a secret, or
 * NULL if none.  The current user will work on the table under them.
 */
extern char *kept_settings_capture(Oid table);

/* Applies them, or NULL, until commit.  Call it after session_become(). */
extern void kept_settings_apply(const char *kept);

#endif
