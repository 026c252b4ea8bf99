/*
 * Lets the pages of one SQL call share a snapshot.
 *
 * A local snapshot does not cover other nodes, so a scan of a distributed
 * table takes a snapshot on every shard, as a backup does.  A query does not,
 * because taking those snapshots pauses all the table's commits, and would
 * fail if a node that the query does not need is down.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "common/pg_prng.h"
#include "utils/snapmgr.h"

#include "api/query/page_series.h"
#include "core/table/distribution.h"

void
page_series_start(PageSeries *series, const Table *table, bool scans_table)
{
	if (series->snapshot != InvalidSnapshot)
		return;
	CommandCounterIncrement();

	/* Snapshots on shards need a primary, and a role that may read shards. */
	if (!scans_table || !table->distributed || table->as_owner ||
		RecoveryInProgress())
	{
		series->snapshot = RegisterSnapshot(GetTransactionSnapshot());
		return;
	}
	series->table = table;
	series->shard_snapshot = pg_prng_uint64_range(&pg_global_prng_state, 1,
												  PG_INT64_MAX);
	series->placements = distribution->snapshots.hash_placements(table);
	distribution->snapshots.take(series->shard_snapshot, SNAPSHOT_FOR_SHARDS,
								 table, true);
	series->snapshot = held_snapshot_open(series->shard_snapshot);
}

bool
page_series_begin_reading(const PageSeries *series)
{
	return series->table != NULL &&
		   distribution->snapshots.begin_reading(series->shard_snapshot);
}

void
page_series_end_reading(const PageSeries *series, bool began)
{
	if (series->table != NULL)
		distribution->snapshots.end_reading(began);
}

void
page_series_end(const PageSeries *series)
{
	UnregisterSnapshot(series->snapshot);
	if (series->table == NULL)
		return;
	if (distribution->snapshots.hash_placements(series->table) !=
		series->placements)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("a shard of table \"%s\" moved during the scan",
					   series->table->name),
				errhint("Try again."));
	distribution->snapshots.release(series->shard_snapshot);
	held_snapshot_release(series->shard_snapshot);
}
