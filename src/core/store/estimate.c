/*
 * How much a table holds, at a cost that hardly grows with it.
 *
 * Items are counted on a sample of pages.  A page can point at many megabytes
 * of toasted items, so only a sample of those is opened and measured.
 */
#include "postgres.h"

#include <math.h>

#include "access/detoast.h"
#include "common/pg_prng.h"
#include "utils/memutils.h"

#include "core/durability/durability.h"
#include "core/item/stored.h"
#include "core/store/estimate.h"
#include "core/table/distribution.h"
#include "core/table/index_entry.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/statement.h"

#define SAMPLE_BYTES (8 * 1024 * 1024)

/* Past SAMPLE_BYTES, an item's chance of being opened halves at each step. */
#define STEP_BYTES (1024 * 1024)

/* How long an estimate is reused, unless it was exact. */
#define KEEP_MILLISECONDS 10000

typedef struct KeptEstimate
{
	TableEstimate estimate;
	int64 until;
} KeptEstimate;

typedef struct Sample
{
	const Table *table;
	MemoryContext item_memory;
	pg_prng_state random;

	/* These three count bytes of jsonb, which are known without detoasting. */
	Estimate seen;
	Estimate represented; /* by those that were opened */
	int64 opened_bytes;

	int64 weight; /* how many items an opened one now stands for */
	TableEstimate measured;
} Sample;

static void
count(Estimate *estimate, int64 bytes, int64 weight)
{
	estimate->items += weight;
	estimate->bytes += weight * bytes;
}

static void
measure(Sample *sample, const Jsonb *item)
{
	const ListCell *cell;

	count(&sample->represented, VARSIZE(item), sample->weight);
	count(&sample->measured.table, stored_item_size(item), sample->weight);
	foreach(cell, sample->table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (entry_locate(sample->table, index, item) != NULL)
			count(&sample->measured.indexes[index->number],
				  stored_item_size(entry_project(index, item)),
				  sample->weight);
	}

	sample->opened_bytes += VARSIZE(item);
	if (sample->opened_bytes > SAMPLE_BYTES)
	{
		sample->weight *= 2;
		sample->opened_bytes -= STEP_BYTES;
	}
}

static bool
visit_item(TupleTableSlot *row, void *context)
{
	Sample *sample = context;
	MemoryContext outer = MemoryContextSwitchTo(sample->item_memory);

	count(&sample->seen, (int64) toast_raw_datum_size(row->tts_values[0]), 1);
	if (pg_prng_uint64_range(&sample->random, 1, sample->weight) == 1)
		measure(sample, DatumGetJsonbP(row->tts_values[0]));
	MemoryContextSwitchTo(outer);
	MemoryContextReset(sample->item_memory);
	return true;
}

static int64
scale(int64 part, int64 seen, int64 represented, double fraction)
{
	return llround((double) part * (double) seen / (double) represented /
				   fraction);
}

static void
scale_up(Estimate *estimate, const Sample *sample, double fraction)
{
	if (estimate->items == 0)
		return;
	estimate->items = scale(estimate->items, sample->seen.items,
							sample->represented.items, fraction);
	estimate->bytes = scale(estimate->bytes, sample->seen.bytes,
							sample->represented.bytes, fraction);
}

static int64
sum_over_partitions(const Table *table, const char *size)
{
	Arguments arguments = {0};
	RoleSwitch outer = role_enter(table->owner);
	int64 sum = 0;

	argument_add_text(&arguments, table->relation);
	statement_run(psprintf("SELECT sum(%s)::int8 "
						   "FROM pg_partition_tree($1::regclass) WHERE isleaf",
						   size),
				  &arguments, collect_int64, &sum);
	role_leave(outer);
	return sum;
}

int64
estimate_disk_bytes(const Table *table)
{
	return sum_over_partitions(table, table->distributed ?
										  distribution->partition_size_sql() :
										  "pg_table_size(relid)");
}

static double
fraction_to_sample(const Table *table)
{
	int64 bytes = sum_over_partitions(table, "pg_relation_size(relid)");

	return SAMPLE_BYTES / (double) Max(bytes, SAMPLE_BYTES);
}

/* These two return the fraction of the pages that the sample has seen. */
static double
sample_partitions(Sample *sample)
{
	double fraction = fraction_to_sample(sample->table);

	statement_run(psprintf("SELECT item FROM %s TABLESAMPLE SYSTEM (%g) "
						   "REPEATABLE (0)",
						   sample->table->relation, 100 * fraction),
				  NULL, visit_item, sample);
	return fraction;
}

static double
sample_shards(Sample *sample)
{
	ShardSample found = distribution->sample(sample->table, SAMPLE_BYTES,
											 visit_item, sample);

	if (found.fraction < 1 || found.share < 1)
	{
		sample->seen = (Estimate){found.items, found.bytes};
		sample->weight = Max(sample->weight, llround(ceil(1 / found.share)));
	}
	return found.fraction;
}

TableEstimate
estimate_table(Table *table)
{
	static TablePrivate kept_estimate = {sizeof(KeptEstimate)};
	KeptEstimate *kept = table_private(table, &kept_estimate);
	Sample sample = {table, .weight = 1};
	RoleSwitch outer;
	double fraction;

	durability_note_read_of_all();
	if (monotonic_now() < kept->until)
		return kept->estimate;
	if (journal_shuts_out(table, table->owner))
		return (TableEstimate){.unknown = true};

	sample.item_memory = AllocSetContextCreate(CurrentMemoryContext,
											   "dynamo sample",
											   ALLOCSET_DEFAULT_SIZES);
	pg_prng_seed(&sample.random, 0);
	outer = role_enter(table->owner);
	fraction = table->distributed ? sample_shards(&sample) :
									sample_partitions(&sample);
	role_leave(outer);
	MemoryContextDelete(sample.item_memory);

	scale_up(&sample.measured.table, &sample, fraction);
	for (int i = 0; i < MAX_INDEXES; i++)
		scale_up(&sample.measured.indexes[i], &sample, fraction);
	if (fraction < 1 || sample.weight > 1)
		*kept = (KeptEstimate){sample.measured,
							   monotonic_now() + KEEP_MILLISECONDS};
	return sample.measured;
}

void
estimate_describe(Json *description, const char *bytes_member,
				  const Estimate *estimate)
{
	if (estimate == NULL)
		return;
	json_put(description, "ItemCount", json_new_integer(estimate->items));
	json_put(description, bytes_member, json_new_integer(estimate->bytes));
}
