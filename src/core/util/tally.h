/*
 * What the present transaction has done to each of some objects, for a module
 * that acts on that at commit.  A savepoint's rollback undoes none of it.
 */
#ifndef DYNAMO_UTIL_TALLY_H
#define DYNAMO_UTIL_TALLY_H

#include "access/xact.h"
#include "utils/hsearch.h"

/* This is the first member of an entry's struct. */
typedef struct TallyEntry
{
	int64 key;
	struct TallyEntry *next;
} TallyEntry;

/* Make this a static variable, and set its first two members. */
typedef struct Tally
{
	const char *name;
	Size entry_size;
	TallyEntry *first;
	HTAB *by_key;
} Tally;

/* Returns the key's entry, whose other members start as zeros. */
extern void *tally_enter(Tally *tally, int64 key);

/*
 * Call this last in the module's transaction callback.  Returns whether the
 * event ends the transaction.
 */
extern bool tally_clear_at_end(Tally *tally, XactEvent event);

#endif
