/*
 * The sizes of item collections.
 *
 * Writers queue how much a collection grew, and the index task keeps the sums.
 * If writers kept the sums, all writers of one partition key would wait for
 * each other.  So a size lags as a global index does; DynamoDB's is an
 * estimate too.
 */
#include "postgres.h"

#include "core/item/binary.h"
#include "core/item/stored.h"
#include "core/store/plan.h"
#include "core/util/exception.h"
#include "core/util/role.h"
#include "features/index/collections.h"
#include "features/index/feature.h"
#include "features/index/queue.h"
#include "core/messages/items.h"

#define GIGABYTE (INT64CONST(1) << 30)

static int64
collection_size(Table *table, const Key *key)
{
	Arguments arguments = {0};
	int64 bytes = 0;
	RoleSwitch outer = role_enter(table->owner);

	argument_add(&arguments, BYTEAOID,
				 bytes_to_datum(location_partition(&key->partition, 1)));
	statement_run_plan(plan_get(table, (PlanId){PLAN_COLLECTION_SIZE},
								&arguments,
								"SELECT bytes::int8 FROM %s WHERE pk = $1",
								table->collections->relation),
					   &arguments, collect_int64, &bytes);
	role_leave(outer);
	return bytes;
}

void
collections_check(Table *table, const Key *key, const Jsonb *old,
				  const Jsonb *new)
{
	int64 growth = entries_collection_size(table, new) -
				   entries_collection_size(table, old);

	if (growth > 0 && setting_item_collection_limit > 0 &&
		collection_size(table, key) + growth >
			(int64) setting_item_collection_limit * 1024)
		exception_raise(EXC_COLLECTION_SIZE, MSG_COLLECTION_FULL);
}

Json *
collections_metrics(Table *table, const Key *key)
{
	int64 gigabytes = collection_size(table, key) / GIGABYTE;
	Value *collection = value_new(VALUE_M, 1);
	Json *metrics = json_new(JSON_OBJECT);
	Json *range = json_new(JSON_ARRAY);

	collection->attributes[0] = (NamedValue){table->key.attributes[0].name,
											 key->partition};
	json_put(metrics, "ItemCollectionKey",
			 json_new_stored(stored_from_item(collection)));
	for (int64 bound = gigabytes; bound <= gigabytes + 1; bound++)
		json_append(range, json_new_number(str_from_cstring(
							   psprintf(INT64_FORMAT ".0", bound))));
	json_put(metrics, "SizeEstimateRangeGB", range);
	return metrics;
}

static void
grow(Table *table, Str collection, int64 growth)
{
	const char *relation = table->collections->relation;
	Arguments arguments = {0};
	int64 bytes = 0;

	argument_add(&arguments, BYTEAOID, bytes_to_datum(collection));
	argument_add(&arguments, INT8OID, Int64GetDatum(growth));
	statement_run_plan(plan_get(table, (PlanId){PLAN_COLLECTION_GROW},
								&arguments,
								"INSERT INTO %s AS size (pk, bytes) "
								"VALUES ($1, $2) ON CONFLICT (pk) "
								"DO UPDATE SET bytes = size.bytes + $2 "
								"RETURNING bytes::int8",
								relation),
					   &arguments, collect_int64, &bytes);
	if (bytes == 0)
		statement_run_plan(plan_get(table, (PlanId){PLAN_COLLECTION_DELETE},
									&arguments, "DELETE FROM %s WHERE pk = $1",
									relation),
						   &arguments, NULL, NULL);
}

static Str
collection_of(const ListCell *cell)
{
	return ((const QueueEntry *) lfirst(cell))->stale->pk;
}

static int
compare_collections(const ListCell *a, const ListCell *b)
{
	return str_compare(collection_of(a), collection_of(b));
}

void
collections_apply(Table *table, List *changes)
{
	List *sorted = list_copy(changes);
	const ListCell *cell;
	int64 growth = 0;

	list_sort(sorted, compare_collections);
	foreach(cell, sorted)
	{
		const ListCell *next = lnext(sorted, cell);

		growth += ((const QueueEntry *) lfirst(cell))->amount;
		if (next != NULL && compare_collections(cell, next) == 0)
			continue;
		grow(table, collection_of(cell), growth);
		growth = 0;
	}
}
