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
	/* The caller may set these while nothing is pending. */
	const char *path; /* for messages; NULL if there is no file */
	bool skips_bad_items;

	/* Puts and skips are counted in the job's progress. */
	int64 deleted;
	int64 unindexed;

	Job *job;
	Table *table;
	bool one_by_one;
	bool may_delete; /* that has been checked */
	struct LoaderBatch *batch;
} Loader;

/* An item that is checked and ready. */
typedef struct LoadedItem
{
	const Jsonb *item; /* or the key to delete */
	bool deletes;
	bool is_unindexed;
} LoadedItem;

/* The job's table, unless another has taken its name. */
extern Table *loader_open_target(const Job *job);

/* Checks that the current user may put items, by grants and policies. */
extern void loader_check_privileges(const Table *table);
extern Loader *loader_new(Job *job, Table *table);

/*
 * Raises an error for a bad item, and holds nothing but memory.  An item that
 * was_stored may have a bad key for a global index that came later, and is
 * then kept out of that index.
 */
extern LoadedItem load_prepare(const Table *table, const Json *typed,
							   bool deletes, bool was_stored);

/* Copies the load.  Loads of one key take effect in order. */
extern void loader_add(Loader *loader, LoadedItem load, int64 line);

/* Lists the item as skipped, or else raises its error. */
extern void loader_reject(Loader *loader, int64 line, ErrorData *error);

extern void loader_flush(Loader *loader);

#endif
