/*
 * Bounds the WAL that waits for the stream task, by slowing the API's writers
 * to the tables that wrote it.  README.md explains the rule.
 */
#ifndef DYNAMO_STREAM_BACKLOG_H
#define DYNAMO_STREAM_BACKLOG_H

#include "access/xlogdefs.h"

#include "core/table/table.h"

extern void stream_backlog_init(void);

/*
 * Call these before and after writing a table's changes.  The WAL that this
 * process wrote in between joins the table's backlog at commit.
 */
extern void stream_backlog_begin_write(void);
extern void stream_backlog_end_write(Oid relid);

/* No commit up to the position waits for the stream task any longer. */
extern void stream_backlog_release(XLogRecPtr position);

extern bool stream_backlog_is_full(Oid relid);
extern void stream_backlog_hold_back(const Table *table, int writes);

#endif
