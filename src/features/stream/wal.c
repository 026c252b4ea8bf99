/* Reading the WAL that a slot needs. */
#include "postgres.h"

#include <unistd.h>

#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/standbydefs.h"

#include "core/util/catch.h"
#include "features/stream/wal.h"

typedef struct WalRead
{
	XLogReaderState *reader;
	bool found;
} WalRead;

static void
read_record(void *context)
{
	WalRead *read = context;
	char *problem;

	read->found = XLogReadRecord(read->reader, &problem) != NULL;
}

bool
wal_try_read(XLogReaderState *reader)
{
	WalRead read = {reader};
	ErrorData *error = catch_error(read_record, &read);

	if (error != NULL && error->sqlerrcode != ERRCODE_UNDEFINED_FILE)
		ReThrowError(error);
	return read.found;
}

bool
wal_is_running_xacts(XLogReaderState *reader)
{
	return XLogRecGetRmid(reader) == RM_STANDBY_ID &&
		   (XLogRecGetInfo(reader) & ~XLR_INFO_MASK) == XLOG_RUNNING_XACTS;
}

bool
wal_has_no_running_xacts(XLogReaderState *reader)
{
	const xl_running_xacts *running = (void *) XLogRecGetData(reader);

	return wal_is_running_xacts(reader) &&
		   running->oldestRunningXid == running->nextXid;
}

static bool
has_saved_snapshot(XLogRecPtr position)
{
	char path[MAXPGPATH];

	snprintf(path, sizeof(path), "pg_logical/snapshots/%X-%X.snap",
			 LSN_FORMAT_ARGS(position));
	return access(path, F_OK) == 0;
}

/*
 * PostgreSQL's snapbuild.c gets a snapshot at once from an empty list of
 * running transactions, or from a saved snapshot.  Its slow way needs no test
 * here, since it saves a snapshot soon after it has succeeded.
 */
bool
wal_gives_snapshot(XLogRecPtr restart, XLogRecPtr position)
{
	XLogReaderState *reader = XLogReaderAllocate(wal_segment_size, NULL,
												 WAL_READER, NULL);
	volatile bool found = false;

	if (reader == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("out of memory"));
	XLogBeginRead(reader, restart);
	PG_TRY();
	{
		while (!found && wal_try_read(reader))
		{
			XLogRecPtr start = reader->ReadRecPtr;

			CHECK_FOR_INTERRUPTS();
			found = wal_has_no_running_xacts(reader) ||
					((start == restart || wal_is_running_xacts(reader)) &&
					 has_saved_snapshot(start));
			if (reader->EndRecPtr >= position)
				break;
		}
	}
	PG_FINALLY();
	{
		XLogReaderFree(reader); /* an abort would not close its file */
	}
	PG_END_TRY();
	return found;
}
