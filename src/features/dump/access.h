/* Keeps a restore from widening access to the tables that were there. */
#ifndef DYNAMO_DUMP_ACCESS_H
#define DYNAMO_DUMP_ACCESS_H

extern void restored_access_init(void);

/* Tells the user of a row that was not loaded.  what completes "left out". */
extern void restored_access_report(const char *what);

#endif
