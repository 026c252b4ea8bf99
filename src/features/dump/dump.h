/* The hooks that follow pg_dump, and the script that restores a dump. */
#ifndef DYNAMO_DUMP_DUMP_H
#define DYNAMO_DUMP_DUMP_H

/* Call it after the other modules' hooks, so that it goes around them. */
extern void dump_init(void);

#endif
