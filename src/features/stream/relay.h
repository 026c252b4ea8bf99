/*
 * Passes a distributed table's changes through this server's WAL, so that they
 * reach the log as any others do.
 */
#ifndef DYNAMO_STREAM_RELAY_H
#define DYNAMO_STREAM_RELAY_H

#include "access/htup.h"
#include "utils/relcache.h"

#include "core/item/compact.h"
#include "core/table/definition.h"

/* Either item may be NULL. */
typedef struct RelayedChange
{
	int64 stream_id;
	bool expired;
	const CompactItem *old;
	const CompactItem *new;
} RelayedChange;

/*
 * A journal entry has room for one number, its address, to say which streams
 * were open.  That is 0 for none, and a stream's id for one.  For two, it is
 * minus the newer one's id, from which the other can be found.
 */
extern int64 relay_address(const List *open_streams);

/* Returns those of an address's streams that still take changes. */
extern List *relay_recipients(int64 address);

/* Opens the relation that changes pass through.  The caller closes it. */
extern Relation relay_open(void);

/* The table is NULL if it has been deleted. */
extern void relay_change(Relation relation, const Table *table,
						 const RelayedChange *entry);

/* The output plugin uses these to recognize and read a relayed change. */
extern bool relay_uses(Relation relation);
extern RelayedChange relay_decode(Relation relation, HeapTuple row);

/*
 * Lets the table's closed streams end, or all its streams if the table is
 * gone.  The caller has emptied the journal, under a lock that keeps the
 * streams from changing.
 */
extern void relay_finish(const char *table_id, bool table_is_gone);

#endif
