/* Decides which of a dump's relations and rows a restore loads. */
#ifndef DYNAMO_DUMP_LOAD_H
#define DYNAMO_DUMP_LOAD_H

extern void load_init(void);

#endif
