/*
 * The functions behind the dynamo_stat_ views, and the filter on pg_stats.
 *
 * Anyone may call them, so they, and not the views, leave out what the current
 * user may not see.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rls.h"

#include "core/request/arguments.h"
#include "core/store/row_security_guard.h"
#include "features/auth/system_secrets.h"
#include "features/capacity/insights/rule.h"
#include "features/capacity/load.h"
#include "features/capacity/meter.h"
#include "features/capacity/sketch.h"
#include "features/capacity/tally.h"

PG_FUNCTION_INFO_V1(dynamo_may_see_counts);
PG_FUNCTION_INFO_V1(dynamo_may_see_samples);
PG_FUNCTION_INFO_V1(dynamo_request_slots);
PG_FUNCTION_INFO_V1(dynamo_role_slots);
PG_FUNCTION_INFO_V1(dynamo_load_slots);
PG_FUNCTION_INFO_V1(dynamo_hot_key_slots);
PG_FUNCTION_INFO_V1(dynamo_contributor_slots);
PG_FUNCTION_INFO_V1(dynamo_pools);

static bool
may_see_keys(Oid table)
{
	return pg_class_aclcheck_ext(table, GetUserId(), ACL_SELECT,
								 &(bool){false}) == ACLCHECK_OK &&
		   check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

Datum
dynamo_may_see_counts(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(meter_may_see_counts(PG_GETARG_OID(0)));
}

Datum
dynamo_may_see_samples(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);

	PG_RETURN_BOOL(!row_security_hides_samples(relid) &&
				   !system_secrets_hide_samples(relid));
}

static Datum
return_slots(FunctionCallInfo fcinfo, const Pool *pool,
			 void (*return_slot)(FunctionCallInfo, const SlotCopy *))
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, pool_copy(pool))
	{
		const SlotCopy *copy = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (meter_may_see_counts(copy->key.table))
			return_slot(fcinfo, copy);
	}
	return (Datum) 0;
}

static Datum
milliseconds(int64 microseconds)
{
	return Float8GetDatum((double) microseconds / 1000);
}

static Datum
errors_by_name(const Tally *tally, int64 *total)
{
	Json *errors = json_new(JSON_OBJECT);

	for (int i = 0; i < EXCEPTION_COUNT; i++)
	{
		*total += tally->errors[i];
		if (tally->errors[i] > 0)
			json_put(errors, exception_form(i)->name,
					 json_new_integer(tally->errors[i]));
	}
	return JsonbPGetDatum(json_to_jsonb(errors));
}

/*
 * Returns pairs of a bound in microseconds, and how many requests kept within
 * it.
 */
static Datum
histogram(const Tally *tally)
{
	Json *pairs = json_new(JSON_ARRAY);
	int64 within = 0;

	for (int i = 0; i < LATENCY_BUCKETS - 1; i++)
	{
		Json *pair = json_append(pairs, json_new(JSON_ARRAY));

		within += tally->latencies[i];
		json_append(pair, json_new_integer(latency_bound(i)));
		json_append(pair, json_new_integer(within));
	}
	return JsonbPGetDatum(json_to_jsonb(pairs));
}

/* subject is the OID of the table, or the name of the role. */
static void
return_tally(FunctionCallInfo fcinfo, Datum subject, const Tally *tally)
{
	int64 errors = 0;
	Datum by_name = errors_by_name(tally, &errors);
	Datum values[] = {
		subject,
		CStringGetTextDatum(tally->operation),
		Int64GetDatum(tally->requests),
		Int64GetDatum(errors),
		by_name,
		milliseconds(tally->total_time),
		milliseconds(tally_percentile(tally, 0.5)),
		milliseconds(tally_percentile(tally, 0.99)),
		milliseconds(tally->max_time),
		histogram(tally),
		Float8GetDatum(tally->spending.units[FLOW_READ]),
		Float8GetDatum(tally->spending.units[FLOW_WRITE]),
		Int64GetDatum(tally->spending.throttled[FLOW_READ]),
		Int64GetDatum(tally->spending.throttled[FLOW_WRITE]),
	};
	bool nulls[lengthof(values)] = {0};

	result_add_row(fcinfo, values, nulls);
}

static void
return_table_tally(FunctionCallInfo fcinfo, const SlotCopy *copy)
{
	return_tally(fcinfo, ObjectIdGetDatum(copy->key.table), copy->slot);
}

Datum
dynamo_request_slots(PG_FUNCTION_ARGS)
{
	return return_slots(fcinfo, &tally_pool, return_table_tally);
}

Datum
dynamo_role_slots(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, pool_copy(&role_tally_pool))
	{
		const SlotCopy *copy = lfirst(cell);
		const char *role = tally_visible_role(copy);

		CHECK_FOR_INTERRUPTS();
		if (role != NULL)
			return_tally(fcinfo,
						 DirectFunctionCall1(namein, CStringGetDatum(role)),
						 copy->slot);
	}
	return (Datum) 0;
}

static Datum
flow_name(const SlotCopy *copy)
{
	return CStringGetTextDatum(
		copy->key.part % FLOW_COUNT == FLOW_READ ? "read" : "write");
}

static void
return_load(FunctionCallInfo fcinfo, const SlotCopy *copy)
{
	Load *load = copy->slot;
	Datum values[] = {
		ObjectIdGetDatum(copy->key.relation),
		flow_name(copy),
		Float8GetDatum(load->units),
		Float8GetDatum(load_rate(load, pool_clock())),
		Int64GetDatum(load->throttled),
	};
	bool nulls[lengthof(values)] = {0};

	result_add_row(fcinfo, values, nulls);
}

Datum
dynamo_load_slots(PG_FUNCTION_ARGS)
{
	return return_slots(fcinfo, &load_pool, return_load);
}

static Datum
key_text(const KeyText *key)
{
	int kept = pg_encoding_verifymbstr(PG_UTF8, key->bytes,
									   Min(key->length, SKETCH_KEY_BYTES));

	return CStringGetTextDatum(
		psprintf("%.*s%s", kept, key->bytes, kept < key->length ? "..." : ""));
}

static void
return_hot_keys(FunctionCallInfo fcinfo, const SlotCopy *copy)
{
	Sketch *sketch = copy->slot;
	bool hidden = !may_see_keys(copy->key.table);

	sketch_age(sketch, pool_clock());
	for (int i = 0; i < sketch->count; i++)
	{
		const HotKey *key = &sketch->keys[i];
		Datum values[] = {
			ObjectIdGetDatum(copy->key.relation),
			flow_name(copy),
			key_text(&key->text),
			ObjectIdGetDatum(key->partition),
			Float8GetDatum(sketch->weights[i] - key->inherited),
			Float8GetDatum(sketch->weights[i]),
			Float8GetDatum(key->throttled),
		};
		bool nulls[lengthof(values)] = {[2] = hidden};

		result_add_row(fcinfo, values, nulls);
	}
}

Datum
dynamo_hot_key_slots(PG_FUNCTION_ARGS)
{
	return return_slots(fcinfo, &sketch_pool, return_hot_keys);
}

/* Returns NULL if the relation is none of the table's global indexes. */
static const SecondaryIndex *
index_with_relid(const Table *table, Oid relid)
{
	const ListCell *cell;

	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index->kind == INDEX_GLOBAL && index_relid(table, index) == relid)
			return index;
	}
	return NULL;
}

/*
 * Returns the name of the rule that a Ranking is for.  A deleted rule's slot
 * stays until it is reused, and for that this returns NULL.
 */
static const char *
current_rule_name(const SlotCopy *copy)
{
	const Ranking *ranking = copy->slot;
	const Table *table = catalog_find_relation(copy->key.table);
	const SecondaryIndex *index;

	if (table == NULL)
		return NULL;
	index = index_with_relid(table, copy->key.relation);
	if ((index == NULL && copy->key.relation != table->relid) ||
		rule_since(copy->key.part, table, index) != ranking->since)
		return NULL;
	return rule_name(copy->key.part, table, index);
}

static void
return_contributors(FunctionCallInfo fcinfo, const SlotCopy *copy)
{
	Ranking *ranking = copy->slot;
	Sketch *sketch = &ranking->sketch;
	InsightRule rule = copy->key.part;
	const char *name = current_rule_name(copy);
	bool hidden = !may_see_keys(copy->key.table);

	if (name == NULL)
		return;
	sketch_age(sketch, pool_clock());
	for (int i = 0; i < sketch->count; i++)
	{
		Datum values[] = {
			ObjectIdGetDatum(copy->key.relation),
			CStringGetTextDatum(rule_code(rule)),
			key_text(&sketch->keys[i].text),
			key_text(&ranking->sort_keys[i]),
			Float8GetDatum(sketch->weights[i] - sketch->keys[i].inherited),
			Float8GetDatum(sketch->weights[i]),
			CStringGetTextDatum(name),
		};
		bool nulls[lengthof(values)] =
			{[2] = hidden, [3] = hidden || !rule_ranks_items(rule)};

		result_add_row(fcinfo, values, nulls);
	}
}

Datum
dynamo_contributor_slots(PG_FUNCTION_ARGS)
{
	return return_slots(fcinfo, &ranking_pool, return_contributors);
}

Datum
dynamo_pools(PG_FUNCTION_ARGS)
{
	List *fills = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ?
					  pools_fill() :
					  NIL;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, fills)
	{
		const PoolFill *fill = lfirst(cell);
		Datum values[] = {
			CStringGetTextDatum(fill->name),
			Int64GetDatum(fill->slots),
			Int64GetDatum(fill->used),
			Int64GetDatum(fill->replaced),
		};
		bool nulls[lengthof(values)] = {0};

		result_add_row(fcinfo, values, nulls);
	}
	return (Datum) 0;
}
