/*
 * Bounds each journal, by slowing the API's writers to its table.  README.md
 * explains how.
 */
#ifndef DYNAMO_CITUS_BACKLOG_H
#define DYNAMO_CITUS_BACKLOG_H

#include "features/citus/journal.h"

extern void journal_backlog_init(void);

/* The journal task calls this once it has committed a batch. */
extern void journal_backlog_note_batch(Oid journal, JournalTaken taken);

/* Replaces the estimate of the journal's size.  Call this in a transaction. */
extern void journal_backlog_measure(Oid journal);

#endif
