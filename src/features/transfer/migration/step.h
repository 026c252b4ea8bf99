/* What the parts of a migration share during one step of its job. */
#ifndef DYNAMO_TRANSFER_MIGRATION_STEP_H
#define DYNAMO_TRANSFER_MIGRATION_STEP_H

#include "features/transfer/loader.h"
#include "features/transfer/remote/scan.h"
#include "features/transfer/remote/stream.h"

#define MIGRATION_POLL_MILLISECONDS 250

typedef struct Migration
{
	Job *job;
	Table *table;
	Loader *loader;
	const Remote *remote;
	int64 cut_over_at; /* 0 until a cut-over is requested */

	/* What this step's round of the stream gave. */
	bool has_stream;
	RemoteStreamStatus stream;
	int64 stream_read_at;
	int64 changes;
	bool saw_writer;
	int64 written_at; /* the latest write seen, by the source's clock */

	int64 repairs; /* by this step's part of a comparison */
} Migration;

/*
 * Shows in the job's details what the job is waiting for.  NULL clears that.
 */
static inline void
migration_waits_for(const Migration *migration, const char *what)
{
	json_set(migration->job->details, "waiting_for",
			 what ? json_new_cstring(what) : NULL);
}

/* Reads the scan's next pages, if they are due.  Returns the next pause. */
static inline long
migration_scan(const Migration *migration, const RemoteScan *scan)
{
	long pause;

	if (remote_scan_pause(scan) == 0)
		remote_scan_round(scan);
	loader_flush(migration->loader);
	if (remote_scan_is_starved(scan))
		migration_waits_for(migration, "read capacity at the source");
	pause = remote_scan_is_done(scan) ? 0 : remote_scan_pause(scan);
	return Min(pause, MIGRATION_POLL_MILLISECONDS);
}

#endif
