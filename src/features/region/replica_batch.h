/*
 * The regions worker's turns at one table, in transactions of their own.  Each
 * is short, so that no table holds up another.
 */
#ifndef DYNAMO_REGION_REPLICA_BATCH_H
#define DYNAMO_REGION_REPLICA_BATCH_H

#include "nodes/pg_list.h"

/* Clears the errors of the tables that went through the last without any. */
extern void turns_begin_interval(const List *table_names);

/* Takes from the inbox.  The table need not exist.  False if it is stuck. */
extern bool turn_receive(const char *table_name, const List *links);

/* Sends reports, and follows what the others have asked for. */
extern void turn_report(const char *table_name, const List *links,
						int64 promised);

/* Fills, rejects and old versions.  True if more could follow at once. */
extern bool turn_catch_up(const char *table_name, const List *links);

#endif
