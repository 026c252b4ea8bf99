/* Admits reads and writes, and charges them to the running request. */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "core/item/binary.h"
#include "core/item/stored.h"
#include "core/store/relation.h"
#include "core/table/index_entry.h"
#include "core/table/throughput.h"
#include "features/capacity/consumed.h"
#include "features/capacity/feature.h"
#include "features/capacity/insights/rule.h"
#include "features/capacity/load.h"
#include "features/capacity/meter.h"
#include "features/capacity/placement.h"
#include "features/capacity/usage.h"

/* What has capacity of its own: a table, or a global index. */
typedef struct Resource
{
	Oid relid;
	double limits[FLOW_COUNT];
	int partition_weight;
	int slice_count;
	InsightSetting insights;
} Resource;

/* A charge that is being built, with the table and index that it is for. */
typedef struct Target
{
	Table *table;
	const SecondaryIndex *index;	/* global, or NULL */
	const InsightSetting *insights; /* NULL unless they are enabled */
	Charge charge;
} Target;

/*
 * Returns how many partitions' throughput each partition gets.  A distributed
 * table does not split, but gets the throughput as if it had.
 */
static int
partition_weight(const Table *table, Oid relid, const Json *definition)
{
	int present = table->distributed ?
					  list_length(find_inheritance_children(relid, NoLock)) :
					  0;

	return present > 0 ? Max(partitions_needed(definition) / present, 1) : 1;
}

static Resource
resource_from(const Table *table, const SecondaryIndex *index)
{
	Oid relid = index ? index_relid(table, index) : table->relid;
	const Json *definition = index ? index->definition : table->definition;

	return (Resource){relid,
					  {(double) throughput_limit(definition, false),
					   (double) throughput_limit(definition, true)},
					  partition_weight(table, relid, definition),
					  table->distributed ? 1 : partitions_needed(definition),
					  insights_of(table, index)};
}

/*
 * Returns an array of the table's Resource, and then its indexes' by number.
 */
static Resource *
load_resources(const Table *table)
{
	Resource *resources =
		MemoryContextAllocZero(table->memory,
							   (1 + list_length(table->indexes)) *
								   sizeof(Resource));
	const ListCell *cell;

	resources[0] = resource_from(table, NULL);
	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index->kind == INDEX_GLOBAL)
			resources[1 + index->number] = resource_from(table, index);
	}
	return resources;
}

/* A local index shares its table's capacity and partitions. */
static Target
target_whole(Table *table, const SecondaryIndex *index, Flow flow)
{
	static TablePrivate cached_resources = {sizeof(Resource *)};
	Resource **resources = table_private(table, &cached_resources);
	const Resource *resource;

	if (index != NULL && index->kind != INDEX_GLOBAL)
		index = NULL;
	if (*resources == NULL)
		*resources = load_resources(table);
	resource = &(*resources)[index ? 1 + index->number : 0];
	return (Target){table,
					index,
					insights_are_enabled(&resource->insights) ?
						&resource->insights :
						NULL,
					{.table = table->relid,
					 .relation = resource->relid,
					 .flow = flow,
					 .limit = resource->limits[flow],
					 .enforced = setting_enforce_capacity,
					 .partition_weight = resource->partition_weight,
					 .slice_count = setting_enforce_capacity ?
										resource->slice_count :
										1}};
}

/* Gives the charge the partition and the slice of keys with this hash. */
static void
place(Charge *charge, const Placement *placement, uint64 hash)
{
	charge->partition = placement->partitions[hash % placement->modulus];
	charge->slice = (int) (hash % charge->slice_count);
}

/* Hashes below this number reach every partition and every slice. */
static int
place_count(const Charge *charge, const Placement *placement)
{
	return Max(placement->modulus, charge->slice_count);
}

static void
narrow(Charge *charge, Str key, Oid column_type, Datum pk)
{
	const Placement *placement;

	charge->key = key;
	charge->key_hash = placement_hash(column_type, pk);
	placement = placement_of(charge->relation);
	if (placement != NULL)
		place(charge, placement, charge->key_hash);
}

static Str
joined_text(const Value *const *values, int count)
{
	StringInfoData text;

	if (count == 1)
		return values[0]->text;
	initStringInfo(&text);
	for (int i = 0; i < count; i++)
		appendStringInfo(&text, "%s%.*s", i > 0 ? ", " : "",
						 STR_ARG(values[i]->text));
	return (Str){text.data, text.len};
}

/*
 * Gives the charge what Contributor Insights needs.  count is how many values
 * the sort key has, which is 0 unless the charge is for one item.
 */
static void
contribute(Target *target, const Value *const *sort, int count)
{
	Contribution *contribution = palloc0(sizeof(Contribution));

	contribution->setting = *target->insights;
	if (count > 0)
		contribution->sort_key = joined_text(sort, count);
	for (int i = 0; i < count; i++)
		contribution->sort_hash =
			hash_bytes_extended((const unsigned char *) sort[i]->text.data,
								sort[i]->text.len, contribution->sort_hash);
	target->charge.contribution = contribution;
}

static Target
target_item(Table *table, const Key *key, Flow flow)
{
	Target target = target_whole(table, NULL, flow);

	narrow(&target.charge, key->partition->text,
		   key_column_type(key->partition->type), key->pk);
	if (target.insights != NULL)
		contribute(&target, &key->sort, key->sort != NULL);
	return target;
}

static void
narrow_in_index(Charge *charge, const SecondaryIndex *index,
				const Value *const *partition)
{
	int count = index->key.partition_count;

	narrow(charge, joined_text(partition, count), BYTEAOID,
		   bytes_to_datum(location_partition(partition, count)));
}

/* The item must have an entry in the global index. */
static Target
target_entry(Table *table, const SecondaryIndex *index, const Jsonb *item)
{
	Target target = target_whole(table, index, FLOW_WRITE);
	const KeySchema *key = &index->key;
	const Value *values[KEY_MAX_ATTRIBUTES] = {0};
	int needed = target.insights ? key->count : key->partition_count;

	for (int i = 0; i < needed; i++)
		values[i] = stored_decode(
			stored_attribute(item, key->attributes[i].name));
	narrow_in_index(&target.charge, index, values);
	if (target.insights != NULL)
		contribute(&target, values + key->partition_count,
				   key->count - key->partition_count);
	return target;
}

static Target
target_index_page(PageSource source)
{
	Target target = target_whole(source.table, source.index, FLOW_READ);

	narrow_in_index(&target.charge, source.index, source.partition);
	if (target.insights != NULL)
		contribute(&target, NULL, 0);
	return target;
}

static Target
target_page(PageSource source)
{
	Key key = {0};

	if (source.partition == NULL)
		return target_whole(source.table, source.index, FLOW_READ);
	if (source.index != NULL && source.index->kind == INDEX_GLOBAL)
		return target_index_page(source);
	key.partition = source.partition[0];
	key.pk = key_partition_datum(key.partition);
	return target_item(source.table, &key, FLOW_READ);
}

bool
meter_user_has_privilege(Oid relid)
{
	AclMode on_columns = ACL_SELECT | ACL_INSERT | ACL_UPDATE;

	return pg_class_aclcheck_ext(relid, GetUserId(), on_columns | ACL_DELETE,
								 &(bool){false}) == ACLCHECK_OK ||
		   any_column_aclcheck(relid, GetUserId(), on_columns) == ACLCHECK_OK;
}

bool
meter_may_see_counts(Oid table)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
		   meter_user_has_privilege(table);
}

static bool
is_enforced(void)
{
	return setting_enforce_capacity && usage_current() != NULL;
}

static Throttle *
admit(Throttle *throttle, Target target)
{
	Charge *charge = &target.charge;
	PendingUnits pending = usage_pending(charge);
	bool relation_fits = load_relation_has_room(charge, pending.of_relation);
	bool partition_fits = load_partition_has_room(charge, pending.of_slice);

	if (relation_fits && partition_fits)
		return throttle;

	/*
	 * A role with no privilege on the table is about to be denied, and need
	 * not learn what is busy.
	 */
	if (!target.table->as_owner && !meter_user_has_privilege(charge->table))
		return throttle;

	charge->throttled = true;
	usage_add(charge);
	if (!relation_fits)
		throttle = throttle_add(throttle, target.table, target.index,
								charge->flow, false);
	if (!partition_fits)
		throttle = throttle_add(throttle, target.table, target.index,
								charge->flow, true);
	return throttle;
}

Throttle *
meter_admit_read(Table *table, const Key *key)
{
	return is_enforced() ? admit(NULL, target_item(table, key, FLOW_READ)) :
						   NULL;
}

/*
 * Gives the charge a partition that has no room, or else none.  A Scan merges
 * all partitions, so any of them can hold it up.
 */
static void
place_in_full_partition(Charge *charge)
{
	const Placement *placement = placement_of(charge->relation);

	for (int i = 0; placement != NULL && i < place_count(charge, placement);
		 i++)
	{
		place(charge, placement, i);
		if (!load_partition_has_room(charge, 0))
			return;
	}
	charge->partition = InvalidOid;
}

Throttle *
meter_admit_page(PageSource source)
{
	Target target;

	if (!is_enforced())
		return NULL;
	target = target_page(source);
	if (source.partition == NULL)
		place_in_full_partition(&target.charge);
	return admit(NULL, target);
}

/* As in DynamoDB, every global index must have room, touched or not. */
Throttle *
meter_admit_write(Table *table, const Key *key, const Jsonb *new)
{
	Throttle *throttle;
	const ListCell *cell;

	if (!is_enforced())
		return NULL;
	throttle = admit(NULL, target_item(table, key, FLOW_WRITE));
	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index->kind == INDEX_GLOBAL)
			throttle = admit(throttle,
							 entry_locate(table, index, new) ?
								 target_entry(table, index, new) :
								 target_whole(table, index, FLOW_WRITE));
	}
	return throttle;
}

Throttle *
meter_admit_entries(Table *table, const Jsonb *old, const Jsonb *new)
{
	Throttle *throttle = NULL;
	const ListCell *cell;

	if (!is_enforced())
		return NULL;
	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index->kind == INDEX_GLOBAL &&
			entry_change(table, index, old, new).to != NULL)
			throttle = admit(throttle, target_entry(table, index, new));
	}
	return throttle;
}

static void
spend(Target target, double units)
{
	target.charge.units = units;
	usage_add(&target.charge);
}

void
meter_read(Table *table, const Key *key, const Jsonb *item, bool consistent,
		   int cost)
{
	if (usage_current() != NULL)
		spend(target_item(table, key, FLOW_READ),
			  cost * consumed_by_item_read(item, consistent));
}

void
meter_write(Table *table, const Key *key, const Jsonb *old, const Jsonb *new,
			int cost)
{
	const ListCell *cell;
	double units;

	if (usage_current() == NULL)
		return;
	units = cost * consumed_by_item_write(old, new);
	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);
		EntryUnits entry = consumed_by_entry(table, index, old, new);

		if (index->kind == INDEX_LOCAL)
		{
			units += entry.removal + entry.put;
			continue;
		}
		if (entry.removal > 0)
			spend(target_entry(table, index, old), entry.removal);
		if (entry.put > 0)
			spend(target_entry(table, index, new), entry.put);
	}
	spend(target_item(table, key, FLOW_WRITE), units);
}

/* A Scan is spread over the partitions as the keys' hashes are. */
void
meter_page(PageSource source, double units)
{
	const Placement *placement = NULL;
	Target target;
	int count;

	if (usage_current() == NULL)
		return;
	target = target_page(source);
	if (source.partition == NULL)
		placement = placement_of(target.charge.relation);
	if (placement == NULL)
	{
		spend(target, units);
		return;
	}
	count = place_count(&target.charge, placement);
	for (int i = 0; i < count; i++)
	{
		place(&target.charge, placement, i);
		spend(target, units / count);
	}
}
