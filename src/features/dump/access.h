/* Keeps a restore from widening access to the tables that already exist. */
#ifndef DYNAMO_DUMP_ACCESS_H
#define DYNAMO_DUMP_ACCESS_H

extern void restored_access_init(void);

/*
 * Reports that a row was not loaded.  what completes "the restore left out".
 */
extern void restored_access_report(const char *what);

#endif
