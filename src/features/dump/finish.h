/* Makes a table ready for use once it has a definition and a primary key. */
#ifndef DYNAMO_DUMP_FINISH_H
#define DYNAMO_DUMP_FINISH_H

extern void finish_init(void);

/*
 * Whoever supplies either takes this lock before it looks for the other, so
 * that the later of two jobs of a parallel restore finds both.
 */
extern void finish_lock(Oid relid);

/* Does nothing unless the relation has both.  The caller holds that lock. */
extern void finish_table(Oid relid);

#endif
