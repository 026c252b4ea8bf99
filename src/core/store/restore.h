/* Tells whether a session is still restoring a table from a dump. */
#ifndef DYNAMO_STORE_RESTORE_H
#define DYNAMO_STORE_RESTORE_H

/*
 * Is this session running a dump's script, through pg_restore or psql?  It is
 * known by the settings that every such script begins with.  Any role can set
 * those, so the answer must confer no privilege.
 */
extern bool restore_is_running(void);

/*
 * Adds a hint to ereport() on how to dump a whole table.  prefix is what the
 * names of the table's derived relations begin with.
 */
extern int restore_errhint_whole(const char *relation, const char *prefix);

/* Marks the table as being restored, until this session ends. */
extern void restore_note(const char *table_name);

/*
 * Once one of these succeeds, no session can start restoring the table until
 * this transaction ends.
 */
extern bool restore_is_finished(const char *table_name);
extern void restore_require_finished(const char *table_name);

#endif
