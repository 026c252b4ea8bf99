/*
 * The worker that makes HTTP requests' commits durable, many at a time.  It
 * also keeps track of lag, which is its only work on a standby.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "pgstat.h"

#include "core/durability/durability.h"
#include "core/durability/flusher.h"
#include "core/durability/lag.h"
#include "core/durability/standby_wait.h"
#include "core/util/background.h"

PGDLLEXPORT void dynamo_flusher_main(Datum unused);

void
flusher_register(void)
{
	BackgroundWorker worker = background_describe("dynamo flusher",
												  "dynamo_flusher_main", 0);

	worker.bgw_start_time = BgWorkerStart_ConsistentState;
	RegisterBackgroundWorker(&worker);
}

void
dynamo_flusher_main(Datum unused)
{
	pqsignal(SIGINT, SIG_IGN);
	background_start();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	background_set("synchronous_commit", "on");
	durability_serve();

	for (;;)
	{
		long timeout = lag_update();
		XLogRecPtr position = durability_requested();

		if (position <= durability_reached())
		{
			(void) pgstat_report_stat(false);
			background_wait(timeout);
			continue;
		}

		if (position > durability_end_of_wal())
			position = durability_extend_wal();
		XLogFlush(position);
		position = GetFlushRecPtr(NULL);
		standbys_await(position);
		durability_publish(position);
		background_handle_signals();
	}
}
