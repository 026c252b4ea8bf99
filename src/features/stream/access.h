/* Who may read a stream, and how much of it. */
#ifndef DYNAMO_STREAM_ACCESS_H
#define DYNAMO_STREAM_ACCESS_H

#include "core/table/table.h"
#include "features/stream/record.h"

/*
 * The caller checks that the user owns the table.  The privilege covers all
 * the table's streams.
 */
extern void access_grant(const Table *table, Oid role);
extern void access_revoke(const Table *table, Oid role);

/*
 * Raises an error unless the current user owns the table, was granted its
 * streams, or is allowed the IAM action.  Row-level security applies in every
 * case.
 */
extern void access_check(const Stream *stream, const char *action);

/*
 * Raises an error if an IAM policy denies the current user the action for any
 * item.  table is NULL if it was deleted, and part is NULL for the table.
 */
extern void access_check_denial(const Table *table, const Stream *stream,
								const char *action, const char *part);

/* The table's row-level security policies, as they apply to a reader. */
typedef struct Policies Policies;

/*
 * Returns the policies for the current user and transaction, or NULL if none
 * apply.
 */
extern Policies *access_policies(const Stream *stream);

/*
 * Returns false if the policies hide the record.  A change that makes an item
 * visible is turned into an INSERT, and one that hides it into a REMOVE.
 */
extern bool access_filter(const Policies *policies, Record *record);

/* This is for resource_stream_exists. */
extern bool access_stream_exists(const Table *table, const char *label);

#endif
