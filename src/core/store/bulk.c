/* Writes many items at once. */
#include "postgres.h"

#include "utils/array.h"
#include "utils/lsyscache.h"

#include "core/store/bulk.h"
#include "core/store/plan.h"
#include "core/store/row.h"
#include "core/store/validate_row.h"
#include "core/store/write_mode.h"

/* Adds an array of text, numeric, bytea or jsonb, all int-aligned varlenas. */
static void
add_array(Arguments *arguments, Oid type, Datum *values, int count)
{
	argument_add(arguments, get_array_type(type),
				 PointerGetDatum(construct_array(values, count, type, -1,
												 false, TYPALIGN_INT)));
}

static void
put_many(Table *table, Datum *pks, Datum *sks, Datum *items, int count)
{
	bool sorted = table_has_sort_key(table);
	const char *columns = sorted ? "pk, sk" : "pk";
	Arguments arguments = {0};
	SPIPlanPtr plan;

	add_array(&arguments, JSONBOID, items, count);
	add_array(&arguments, key_column_type(table->key.attributes[0].type), pks,
			  count);
	if (sorted)
		add_array(&arguments, key_column_type(table->key.attributes[1].type),
				  sks, count);

	/* In FROM, unnest() would copy the rows to a tuplestore. */
	plan = plan_get(table, (PlanId){PLAN_UPSERT_MANY}, &arguments,
					"INSERT INTO %s (item, %s) SELECT pg_catalog.unnest($1), "
					"pg_catalog.unnest($2)%s ON CONFLICT (%s) "
					"DO UPDATE SET item = excluded.item",
					table->relation, columns,
					sorted ? ", pg_catalog.unnest($3)" : "", columns);
	(void) distribution_lock_key(table, NULL, KEY_LOCK_BULK_WRITE);
	validate_trust_items(items, count);
	if (statement_run_plan(plan, &arguments, NULL, NULL) != (uint64) count)
		storage_write_prevented(table);
}

static void
write_all(Table *table, const BulkWrite *writes, int count)
{
	Datum *pks = palloc(3 * sizeof(Datum) * count);
	Datum *sks = pks + count;
	Datum *items = sks + count;
	int puts = 0;

	for (int i = 0; i < count; i++)
	{
		const BulkWrite *write = &writes[i];

		if (write->item == NULL)
			storage_delete(table, &write->key);
		else if (count == 1)
			storage_upsert(table, &write->key, write->item);
		else
		{
			pks[puts] = write->key.pk;
			sks[puts] = write->key.sk;
			items[puts++] = PointerGetDatum(write->item);
		}
	}
	if (puts > 0)
		put_many(table, pks, sks, items, puts);
}

void
storage_write_many(Table *table, const BulkWrite *writes, int count)
{
	bool began = distribution_begin_write(table, false);
	bool any_unindexed = false;

	for (int i = 0; i < count; i++)
		any_unindexed |= writes[i].is_unindexed;
	if (any_unindexed)
		write_mode_begin(table, WRITE_MODE_UNINDEXED);
	PG_TRY();
	{
		write_all(table, writes, count);
	}
	PG_FINALLY();
	{
		validate_trust_items(NULL, 0);
	}
	PG_END_TRY();
	if (any_unindexed)
		write_mode_end(table, WRITE_MODE_UNINDEXED);
	distribution_end_write(table, began);
}
