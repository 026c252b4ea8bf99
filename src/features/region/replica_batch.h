/*
 * The batches that the regions task runs for one table, which is the work's
 * subject.  Each is short, so that no table holds up another.
 */
#ifndef DYNAMO_REGION_REPLICA_BATCH_H
#define DYNAMO_REGION_REPLICA_BATCH_H

#include "core/task/task.h"

/*
 * Applies messages from the inbox.  The table need not exist.  Returns false
 * after a failure.
 */
extern bool replica_batch_receive(Work *work, const List *links);

/* Sends reports, and follows what the other regions have asked for. */
extern void replica_batch_report(Work *work, const List *links,
								 int64 watermark);

/*
 * Resyncs, retries rejects and forgets versions.  Returns true if there is
 * more to do.
 */
extern bool replica_batch_catch_up(Work *work, const List *links);

#endif
