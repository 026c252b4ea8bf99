/*
 * Shared memory in which a feature keeps track of each table's backlog, so
 * that writers can see it without a query.
 *
 * A pool has a fixed number of entries.  A newcomer replaces the longest
 * unused of those that it may take, so an entry can be lost, but hardly that
 * of a table that is being written.  Nothing needs to remove entries.
 */
#ifndef DYNAMO_TABLE_BACKLOG_POOL_H
#define DYNAMO_TABLE_BACKLOG_POOL_H

typedef struct BacklogPool
{
	Size entry_size;
	char *memory;
} BacklogPool;

/* Call this while the library loads.  The pool must be a static variable. */
extern void backlog_pool_request(BacklogPool *pool, const char *name,
								 Size entry_size);

/*
 * Returns this database's entry for the key, which starts as zeros.  The
 * caller then holds a spinlock, and must release it within a few instructions,
 * before it locks any other entry.
 */
extern void *backlog_pool_lock(const BacklogPool *pool, uint64 key);
extern void backlog_pool_unlock(uint64 key);

#endif
