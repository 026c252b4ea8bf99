/* What a request uses, kept in its own memory until it is over. */
#include "postgres.h"

#include "core/table/table.h"
#include "core/util/settings.h"
#include "features/capacity/forget.h"
#include "features/capacity/load.h"
#include "features/capacity/sketch.h"
#include "features/capacity/tally.h"
#include "features/capacity/usage.h"

typedef struct TableUse
{
	Oid relid;
	Spending spending;
} TableUse;

Usage *current_usage;

static TableUse *
find_use(const Usage *usage, Oid relid)
{
	const ListCell *cell;

	foreach(cell, usage->tables)
	{
		if (((TableUse *) lfirst(cell))->relid == relid)
			return lfirst(cell);
	}
	return NULL;
}

static void
note_table(const Table *table)
{
	MemoryContext outer;
	TableUse *use;

	if (current_usage == NULL || find_use(current_usage, table->relid) != NULL)
		return;
	outer = MemoryContextSwitchTo(current_usage->memory);
	use = palloc(sizeof(TableUse));
	*use = (TableUse){table->relid};
	current_usage->tables = lappend(current_usage->tables, use);
	MemoryContextSwitchTo(outer);
}

void
usage_init(void)
{
	static Pool *const pools[] = {&tally_pool, &load_pool, &sketch_pool, NULL};

	pools_init(pools);
	forget_init();
	catalog_find_hook = note_table;
}

void
usage_begin(Usage *usage, const char *operation, MemoryContext memory)
{
	if (usage->operation == NULL &&
		(setting_track_requests || setting_enforce_capacity))
		*usage = (Usage){operation, memory, pool_clock()};
}

void
usage_add(const Charge *charge)
{
	MemoryContext outer = MemoryContextSwitchTo(current_usage->memory);
	Charge *copy = palloc(sizeof(Charge));

	*copy = *charge;
	if (charge->key.data != NULL)
		copy->key = str_copy(charge->key);
	current_usage->charges = lappend(current_usage->charges, copy);
	MemoryContextSwitchTo(outer);
}

double
usage_pending(Oid relid, Flow flow)
{
	const ListCell *cell;
	double units = 0;

	foreach(cell, current_usage->charges)
	{
		const Charge *charge = lfirst(cell);

		if (charge->flow == flow &&
			(charge->relation == relid || charge->partition == relid))
			units += charge->units;
	}
	return units;
}

void
usage_leave_table(Oid relid)
{
	if (current_usage != NULL)
		current_usage->tables = list_delete_ptr(current_usage->tables,
												find_use(current_usage,
														 relid));
}

void
usage_discard_charges(Usage *usage)
{
	list_free_deep(usage->charges);
	usage->charges = NIL;
}

static void
record_charges(Usage *usage, int64 now)
{
	const ListCell *cell;

	foreach(cell, usage->charges)
	{
		const Charge *charge = lfirst(cell);
		TableUse *use = find_use(usage, charge->table);

		if (use == NULL)
			continue;
		use->spending.units[charge->flow] += charge->units;
		use->spending.throttled[charge->flow] += charge->throttled;
		load_record(charge, now);
		if (charge->key.data != NULL)
			sketch_record(charge, now);
	}
	usage->charges = NIL;
}

void
usage_record_charges(Usage *usage)
{
	if (usage->charges != NIL)
		record_charges(usage, pool_clock());
}

void
usage_end(Usage *usage, Exception exception)
{
	Outcome outcome = {usage->operation, exception, usage->started};
	const ListCell *cell;

	if (usage->operation == NULL)
		return;
	usage->operation = NULL;
	outcome.ended = pool_clock();
	record_charges(usage, outcome.ended);

	if (usage->tables == NIL)
		tally_record(InvalidOid, &outcome, &(Spending){0});
	foreach(cell, usage->tables)
	{
		const TableUse *use = lfirst(cell);

		tally_record(use->relid, &outcome, &use->spending);
	}
}
