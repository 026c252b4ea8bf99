/*
 * Writes a job's items in batches, as the current user, and says which one is
 * at fault when one is refused.
 *
 * A loader lasts for one step at most, in the memory context that made it.
 */
#ifndef DYNAMO_TRANSFER_LOADER_H
#define DYNAMO_TRANSFER_LOADER_H

#include "features/transfer/job/job.h"

typedef struct Loader
{
	/* The caller may set these two while no write is pending. */
	const char *path; /* for messages; NULL if there is no file */
	bool skips_bad_items;

	/* Puts and skips are not counted here, but in the job's progress. */
	int64 deleted;
	int64 unindexed;

	Job *job;
	Table *table;
	bool one_by_one;
	bool may_delete; /* the DELETE privilege has been checked */
	struct LoaderBatch *batch;
} Loader;

/* An item that is checked and ready. */
typedef struct LoadedItem
{
	const Jsonb *item; /* or the key to delete */
	bool deletes;
	bool is_unindexed;
} LoadedItem;

/* Opens the job's table.  Raises an error if another has taken its name. */
extern Table *loader_open_target(const Job *job);

/* Checks that the current user may put items, by grants and policies. */
extern void loader_check_privileges(const Table *table);
extern Loader *loader_new(Job *job, Table *table);

/*
 * Checks an item, and raises an error if it is bad.  This holds nothing but
 * memory, so the error can be caught without a subtransaction.
 *
 * An item that was_stored in a table may have a bad key for a global index
 * that was added later.  It is then kept out of that index.
 */
extern LoadedItem load_prepare(const Table *table, const Json *typed,
							   bool deletes, bool was_stored);

/* Copies the item into the batch.  Writes to one key take effect in order. */
extern void loader_add(Loader *loader, LoadedItem load, int64 line);

/* With skips_bad_items, lists the item as skipped.  Otherwise raises error. */
extern void loader_reject(Loader *loader, int64 line, ErrorData *error);

extern void loader_flush(Loader *loader);

#endif
