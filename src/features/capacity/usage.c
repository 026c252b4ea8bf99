/* What a request uses, kept in its own memory until it is over. */
#include "postgres.h"

#include "common/hashfn.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "features/capacity/feature.h"
#include "features/capacity/forget.h"
#include "features/capacity/insights/rule.h"
#include "features/capacity/load.h"
#include "features/capacity/sketch.h"
#include "features/capacity/tally.h"
#include "features/capacity/usage.h"

void
usage_init(void)
{
	static Pool *const pools[] = {&tally_pool,		&load_pool,
								  &sketch_pool,		&ranking_pool,
								  &role_tally_pool, NULL};

	pools_init(pools);
	forget_init();
}

/*
 * An HTTP request, which alone may park, begins as the worker's superuser.  It
 * becomes lenient only once it has taken its role.
 */
static bool
runs_as_its_role(const RequestContext *request)
{
	return !request->may_park || request->is_lenient;
}

void
usage_begin(Usage *usage, RequestContext *request, const char *operation)
{
	if (usage->operation == NULL)
	{
		if (!(setting_track_requests || setting_enforce_capacity))
			return;
		*usage = (Usage){operation, request, pool_clock()};
		request->usage = usage;
	}
	if (!OidIsValid(usage->role) && runs_as_its_role(request))
		usage->role = GetUserId();
}

static const Contribution *
copy_contribution(const Contribution *contribution)
{
	Contribution *copy = palloc(sizeof(Contribution));

	*copy = *contribution;
	if (contribution->sort_key.data != NULL)
		copy->sort_key = str_copy(contribution->sort_key);
	return copy;
}

void
usage_add(const Charge *charge)
{
	Usage *usage = usage_current();
	MemoryContext outer = MemoryContextSwitchTo(usage->request->memory);
	Charge *copy = palloc(sizeof(Charge));

	*copy = *charge;
	if (charge->key.data != NULL)
		copy->key = str_copy(charge->key);
	if (charge->contribution != NULL)
		copy->contribution = copy_contribution(charge->contribution);
	usage->charges = lappend(usage->charges, copy);
	MemoryContextSwitchTo(outer);
}

PendingUnits
usage_pending(const Charge *next)
{
	const Usage *usage = usage_current();
	const ListCell *cell;
	PendingUnits units = {0};

	for_each_from(cell, usage->charges, usage->recorded)
	{
		const Charge *charge = lfirst(cell);

		if (charge->flow != next->flow || charge->relation != next->relation)
			continue;
		units.of_relation += charge->units;
		if (charge->partition == next->partition &&
			charge->slice == next->slice)
			units.of_slice += charge->units;
	}
	return units;
}

void
usage_leave_table(Oid relid)
{
	RequestContext *request = request_current();

	request->tables = list_delete_oid(request->tables, relid);
}

void
usage_discard_charges(Usage *usage)
{
	while (list_length(usage->charges) > usage->recorded)
	{
		pfree(llast(usage->charges));
		usage->charges = list_delete_last(usage->charges);
	}
}

static void
record_charges(Usage *usage, int64 now)
{
	const ListCell *cell;

	for_each_from(cell, usage->charges, usage->recorded)
	{
		const Charge *charge = lfirst(cell);

		if (!list_member_oid(usage->request->tables, charge->table))
			continue;
		load_record(charge, now);
		if (charge->key.data != NULL)
			sketch_record(charge, now);
		if (charge->contribution != NULL)
			rules_record(charge, now);
	}
	usage->recorded = list_length(usage->charges);
}

void
usage_record_charges(Usage *usage)
{
	if (list_length(usage->charges) > usage->recorded)
		record_charges(usage, pool_clock());
}

/* This writes the role, the number of tables, their OIDs, and the charges. */
Str
usage_export(const Usage *usage)
{
	StringInfoData bytes;
	const ListCell *cell;

	if (usage->operation == NULL)
		return STR("");
	Assert(usage->recorded == list_length(usage->charges));
	initStringInfo(&bytes);
	pq_sendint32(&bytes, usage->role);
	pq_sendint32(&bytes, list_length(usage->request->tables));
	foreach(cell, usage->request->tables)
		pq_sendint32(&bytes, lfirst_oid(cell));
	foreach(cell, usage->charges)
		appendBinaryStringInfo(&bytes, lfirst(cell), sizeof(Charge));
	return (Str){bytes.data, bytes.len};
}

void
usage_import(Usage *usage, Str exported)
{
	StringInfoData bytes = {(char *) exported.data, exported.len};
	MemoryContext outer;
	Oid role;

	if (usage->operation == NULL || exported.len == 0)
		return;
	role = pq_getmsgint(&bytes, sizeof(Oid));
	if (OidIsValid(role))
		usage->role = role;
	outer = MemoryContextSwitchTo(usage->request->memory);
	usage->request->tables = NIL;
	for (uint32 left = pq_getmsgint(&bytes, sizeof(uint32)); left > 0; left--)
		usage->request->tables = lappend_oid(usage->request->tables,
											 pq_getmsgint(&bytes,
														  sizeof(Oid)));
	while (bytes.cursor < bytes.len)
	{
		Charge *charge = palloc(sizeof(Charge));

		pq_copymsgbytes(&bytes, (char *) charge, sizeof(Charge));
		charge->key = (Str){0};
		charge->contribution = NULL;
		usage->charges = lappend(usage->charges, charge);
	}
	usage->recorded = list_length(usage->charges);
	MemoryContextSwitchTo(outer);
}

/* Returns what was spent on one table, or on all for InvalidOid. */
static Spending
spending_on(const Usage *usage, Oid relid)
{
	Spending spending = {0};
	const ListCell *cell;

	foreach(cell, usage->charges)
	{
		const Charge *charge = lfirst(cell);

		if (OidIsValid(relid) && charge->table != relid)
			continue;
		spending.units[charge->flow] += charge->units;
		spending.throttled[charge->flow] += charge->throttled;
	}
	return spending;
}

void
usage_end(Usage *usage, Exception exception)
{
	Outcome outcome = {usage->operation, .exception = exception,
					   .started = usage->started};
	const ListCell *cell;

	if (usage->operation == NULL)
		return;
	usage->operation = NULL;
	outcome.operation_hash = string_hash(outcome.operation, NAMEDATALEN);
	outcome.ended = pool_clock();
	record_charges(usage, outcome.ended);
	if (usage->request->tables == NIL)
		tally_record(InvalidOid, &outcome, &(Spending){0});
	foreach(cell, usage->request->tables)
	{
		Spending spending = spending_on(usage, lfirst_oid(cell));

		tally_record(lfirst_oid(cell), &outcome, &spending);
	}
	if (OidIsValid(usage->role))
	{
		Spending spending = spending_on(usage, InvalidOid);

		tally_record_role(usage->role, &outcome, &spending);
	}
}
