/*
 * What the present transaction has done to each of some objects, for a module
 * that acts on that at commit.  A savepoint's rollback undoes none of it.
 */
#ifndef DYNAMO_UTIL_UNCOMMITTED_H
#define DYNAMO_UTIL_UNCOMMITTED_H

#include "access/xact.h"
#include "utils/hsearch.h"

/* This is the first member of an entry's struct. */
typedef struct UncommittedEntry
{
	int64 key;
	struct UncommittedEntry *next;
} UncommittedEntry;

/* Make this a static variable, and set its first two members. */
typedef struct UncommittedSet
{
	const char *name;
	Size entry_size;
	UncommittedEntry *first;
	HTAB *by_key;
} UncommittedSet;

/* Returns the key's entry, whose other members start as zeros. */
extern void *uncommitted_enter(UncommittedSet *set, int64 key);

/*
 * Call this last in the module's transaction callback.  Returns whether the
 * event ends the transaction.
 */
extern bool uncommitted_clear_at_end(UncommittedSet *set, XactEvent event);

#endif
