/*
 * Samples a distributed table, for its estimated size.
 *
 * Citus would fetch every item on the sampled pages.  So the nodes count those
 * items, and send only a share of them to be measured.
 */
#include "postgres.h"

#include "core/store/estimate.h"
#include "features/citus/estimate.h"
#include "features/citus/nodes.h"

/* Probes of shards start with this share of the pages, and grow by steps. */
#define FIRST_PROBE (1.0 / (1 << 21))
#define PROBE_STEP 128

/* What the nodes found on a fraction of their pages. */
typedef struct PageProbe
{
	double fraction;
	Estimate seen;
	int64 page_bytes;
} PageProbe;

static bool
read_probe(TupleTableSlot *row, void *context)
{
	PageProbe *probe = context;

	probe->seen.items = DatumGetInt64(row->tts_values[0]);
	if (probe->seen.items > 0)
	{
		probe->seen.bytes = DatumGetInt64(row->tts_values[1]);
		probe->page_bytes = DatumGetInt64(row->tts_values[2]);
	}
	return false;
}

/*
 * The sample is not REPEATABLE, because with one seed every shard would choose
 * the same pages.
 */
static PageProbe
probe_pages(const Table *table, double fraction)
{
	PageProbe probe = {fraction};

	statement_run(psprintf("SELECT count(*), "
						   "sum(dynamo_internal.whole_size(item)), "
						   "sum(dynamo_internal.size_on_page(item)) "
						   "FROM %s TABLESAMPLE SYSTEM (%g)",
						   table->relation, 100 * fraction),
				  NULL, read_probe, &probe);
	return probe;
}

/*
 * Probes ever more pages, until they hold enough bytes.  Citus's own size
 * functions cannot be used, as they refuse a transaction that has written.
 */
static PageProbe
probe_shards(const Table *table, int64 max_bytes)
{
	PageProbe probe;

	nodes_use_one_connection();
	probe = probe_pages(table, FIRST_PROBE);
	while (probe.fraction < 1 && probe.page_bytes < max_bytes / 2)
	{
		double step = (double) max_bytes /
					  (double) Max(probe.page_bytes, max_bytes / PROBE_STEP);

		probe = probe_pages(table, Min(probe.fraction * step, 1));
	}
	return probe;
}

ShardSample
shards_sample(const Table *table, int64 max_bytes, RowVisitor visit,
			  void *context)
{
	PageProbe probe = probe_shards(table, max_bytes);
	double share = (double) max_bytes /
				   (double) Max(probe.seen.bytes, max_bytes);

	statement_run(psprintf("SELECT item FROM %s TABLESAMPLE SYSTEM (%g) "
						   "WHERE random() < %g",
						   table->relation, 100 * probe.fraction, share),
				  NULL, visit, context);
	return (ShardSample){probe.fraction, probe.seen.items, probe.seen.bytes,
						 share};
}

/*
 * Subtracts the page that each shard's TOAST index starts with, which adds up
 * over many shards.
 */
const char *
shards_size_sql(void)
{
	return psprintf("citus_table_size(relid) - %d * "
					"(SELECT count(*) FROM pg_dist_shard "
					"WHERE logicalrelid = relid)",
					BLCKSZ);
}
