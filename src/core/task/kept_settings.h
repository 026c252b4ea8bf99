/* A session's custom settings and search_path, kept for work in a worker. */
#ifndef DYNAMO_TASK_KEPT_SETTINGS_H
#define DYNAMO_TASK_KEPT_SETTINGS_H

/*
 * Those that this session has set, as text to store as a secret; or NULL if
 * there are none.  The current user will work on the table under them.
 */
extern char *kept_settings_capture(Oid table);

/* After session_become(), for the rest of the transaction.  It takes NULL. */
extern void kept_settings_apply(const char *kept);

#endif
