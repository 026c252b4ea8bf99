/* Who may read a stream, and how much of it. */
#ifndef DYNAMO_STREAM_ACCESS_H
#define DYNAMO_STREAM_ACCESS_H

#include "core/table/table.h"
#include "features/stream/record.h"

/* For the table's owner.  The privilege covers all the table's streams. */
extern void access_grant(const Table *table, Oid role);
extern void access_revoke(const Table *table, Oid role);

/*
 * Refuses the current user, unless they own the table, were granted it, or are
 * allowed the IAM action.  Row-level security applies in every case.
 */
extern void access_check(const Stream *stream, const char *action);

/* The table's row-level security policies, as they apply to a reader. */
typedef struct Policies Policies;

/* For the current user and transaction.  NULL if none apply. */
extern Policies *access_policies(const Stream *stream);

/*
 * False if the record is hidden.  An item that comes into sight is turned into
 * an INSERT, and one that goes out of sight into a REMOVE.
 */
extern bool access_filter(const Policies *policies, Record *record);

#endif
