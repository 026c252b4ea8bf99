/* Makes an assignment whose worker crashed the server back off afterwards. */
#ifndef DYNAMO_TASK_CRASH_H
#define DYNAMO_TASK_CRASH_H

#include "nodes/pg_list.h"

/* A worker is blamed for a crash only while it is busy. */
extern void crash_set_busy(bool busy);

/* Those of this database that crashed the server, and have not recovered. */
extern List *crash_assignments(void);

/*
 * The schedule calls these: as a worker first attaches, as its memory is set
 * up, and under its lock as the launcher starts.
 */
extern void crash_watch_worker(void);
extern void crash_restore_slots(void);
extern void crash_back_off(void);

#endif
