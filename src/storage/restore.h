/* Tells whether a session is still restoring a table from a dump. */
#ifndef DYNAMO_RESTORE_H
#define DYNAMO_RESTORE_H

/* This session is restoring the table, until it ends. */
extern void restore_note(const char *table_name);

/* Once one of these succeeds, no restore starts in this transaction. */
extern bool restore_is_finished(const char *table_name);
extern void restore_require_finished(const char *table_name);

#endif
