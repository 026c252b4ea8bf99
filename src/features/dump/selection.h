/* Makes pg_dump fail if its options select only a part of a table. */
#ifndef DYNAMO_DUMP_SELECTION_H
#define DYNAMO_DUMP_SELECTION_H

extern void selection_init(void);

#endif
