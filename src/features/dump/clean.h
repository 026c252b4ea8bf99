/* Makes a restore with --clean replace each table whole, or not at all. */
#ifndef DYNAMO_DUMP_CLEAN_H
#define DYNAMO_DUMP_CLEAN_H

extern void clean_init(void);

#endif
