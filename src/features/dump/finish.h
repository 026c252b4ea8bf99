/* Makes a table ready for use once it has a definition and a primary key. */
#ifndef DYNAMO_DUMP_FINISH_H
#define DYNAMO_DUMP_FINISH_H

extern void finish_init(void);

/*
 * Take this lock before looking for a table's definition or primary key, after
 * supplying the other.  Then the later of two parallel restore jobs finds
 * both.
 */
extern void finish_lock(Oid relid);

/*
 * Does nothing unless the relation has both a definition and a primary key.
 * The caller must have called finish_lock().
 */
extern void finish_table(Oid relid);

#endif
