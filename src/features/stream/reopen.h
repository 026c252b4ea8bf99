/* Gives a table a new stream, and holds its writers back until then. */
#ifndef DYNAMO_STREAM_REOPEN_H
#define DYNAMO_STREAM_REOPEN_H

#include "core/table/table.h"

/* The upkeep task calls this.  Returns false if it should try again soon. */
extern bool reopen_stream(const char *table_name);

/* Waits until a write to the table would be in its stream. */
extern void reopen_await(Table *table);

#endif
