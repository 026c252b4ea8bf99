/*
 * The seam behind which a table's rows can be on other nodes.
 *
 * A distributed table is the same relation to SQL, so most code need not know.
 * Code that must, tests table->distributed and then calls through this seam.
 * features/citus/README.md explains the other side.
 */
#ifndef DYNAMO_TABLE_DISTRIBUTION_H
#define DYNAMO_TABLE_DISTRIBUTION_H

#include "core/table/keys.h"
#include "core/task/held_snapshot.h"
#include "core/util/lock.h"
#include "core/util/statement.h"

struct RangeChunk;
struct RowRange;

/* See core/store/write_mode.h. */
typedef enum WriteMode
{
	WRITE_MODE_EXPIRY,	  /* the rows that are deleted have expired */
	WRITE_MODE_UNINDEXED, /* new items need only pass entries_check_kept() */
	WRITE_MODE_MIGRATION, /* the migration that fills the table is writing */
	WRITE_MODE_COUNT
} WriteMode;

/* No snapshot spans the nodes, so requests lock keys instead. */
typedef enum KeyLock
{
	/* Until commit, these keep out transactional operations on the items. */
	KEY_LOCK_WRITE,
	KEY_LOCK_WRITE_IF_FREE, /* never waits; for a few hundred keys at most */
	KEY_LOCK_BULK_WRITE,	/* takes no key, and stands for any */

	/* Until commit, this keeps out every API write too. */
	KEY_LOCK_TRANSACTION,

	/* The first keeps out API writes, until the second. */
	KEY_LOCK_READ,
	KEY_UNLOCK_READ
} KeyLock;

/* The items that the nodes found on a fraction of their pages. */
typedef struct ShardSample
{
	double fraction;
	int64 items;
	int64 bytes;
	double share; /* of those items, that were sent to the visitor */
} ShardSample;

/* A held snapshot on each node, all with one id and of the same moment. */
typedef struct DistributedSnapshots
{
	/*
	 * Raises lock_not_available if it cannot pause the table's commits; with
	 * may_retry, only after some seconds of trying.
	 */
	void (*take)(uint64 id, SnapshotUse use, const Table *table,
				 bool may_retry);

	/*
	 * Between these, the nodes read with that snapshot.  The caller makes
	 * held_snapshot_open() the active snapshot here, and passes the first's
	 * result to the second.  An error needs no second call.
	 */
	bool (*begin_reading)(uint64 id);
	void (*end_reading)(bool began);

	/* Acts on the other nodes, at once, passing over any that is down. */
	void (*release)(uint64 id);

	/* Changes when a shard moves, as its rows are then too new to be read. */
	int64 (*hash_placements)(const Table *table);
} DistributedSnapshots;

typedef struct Distribution
{
	/*
	 * These six may be called at any time.  The rest are only for a table that
	 * is distributed, or is a shard.
	 */
	bool (*is_installed)(void);
	void (*table_loaded)(Table *table, const char *relation);
	bool (*ended_deadlock)(const ErrorData *error);
	Table *(*shard_written)(Relation partition); /* NULL unless it is one */
	void (*rows_indexed)(void); /* those written so far are in their indexes */
	bool (*keeps_items)(Relation truncated); /* as they are on its shards */

	/* A table is about to be used under that lock, or has a new definition. */
	void (*table_opened)(const Table *table, LOCKMODE lock);
	void (*table_changed)(const Table *before, const Table *after);

	/* Returns false only if KEY_LOCK_WRITE_IF_FREE would have had to wait. */
	bool (*lock_key)(const Table *table, const Key *key, KeyLock lock);

	/* Calls storage_read_chunk() as often as it needs to. */
	void (*read_range)(Table *table, struct RowRange range,
					   struct RangeChunk whole);

	/*
	 * Put these around statements that lock or write rows, and pass the
	 * first's result to the second.  An error needs no second call.  A
	 * background task that has taken the table's owner's role passes in_task.
	 */
	bool (*begin_write)(bool in_task);
	void (*end_write)(bool began);

	void (*pass_write_mode)(WriteMode mode, bool on);
	bool (*has_write_mode)(WriteMode mode);

	/* Runs a statement as the extension's owner, here and on every shard. */
	void (*run_ddl)(const char *sql);

	/* Names the stream that changes belong to from now on, or 0. */
	void (*set_stream)(const Table *table, int64 stream_id);

	/*
	 * Waits until a journal's committed changes have reached the index queue
	 * and the stream's WAL.  Returns false if the deadline comes first.
	 */
	bool (*await_changes)(Oid journal, int64 deadline);

	/* Misses our own changes, and must not follow journal_is_being_altered().
	 */
	bool (*has_changes)(Oid journal);

	/* The visitor gets about max_bytes of items. */
	ShardSample (*sample)(const Table *table, int64 max_bytes,
						  RowVisitor visit, void *context);

	/* Returns SQL for the size on disk of the partition "relid". */
	const char *(*partition_size_sql)(void);

	DistributedSnapshots snapshots;
} Distribution;

/* Until a feature provides one, this says that nothing is distributed. */
extern const Distribution *distribution;
extern void distribution_provide(const Distribution *provided);

/*
 * Has this transaction created the table or changed its definition?  It did so
 * as the extension's owner, and no other role can then reach the shards.
 */
static inline bool
journal_is_being_altered(Oid journal)
{
	return relation_lock_is_held(journal, AccessExclusiveLock);
}

/* Does that keep the role from this table?  Never if it is not distributed. */
extern bool journal_shuts_out(const Table *table, Oid role);

#endif
