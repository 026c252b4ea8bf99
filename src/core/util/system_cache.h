/* Keeps PostgreSQL's own caches from growing with every table that is used. */
#ifndef DYNAMO_UTIL_SYSTEM_CACHE_H
#define DYNAMO_UTIL_SYSTEM_CACHE_H

/* The caches hold about this much for a relation and its primary key. */
#define SYSTEM_CACHE_RELATION_BYTES ((Size) 12 * 1024)

/* Notes that the caches hold this many more bytes that are no longer used. */
extern void system_cache_note_unused(Size bytes);

/*
 * Empties the caches if enough of them is unused.  Call this in a transaction,
 * and only where taking a lock, which may also empty them, would be safe.
 */
extern void system_cache_trim(void);

#endif
