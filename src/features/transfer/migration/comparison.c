/*
 * Compares a table with one in a remote DynamoDB.
 *
 * Each remote item is looked up in the local table.  To find the items that
 * only the local table has, we use one sort, which spills to disk.  It takes
 * the digest of each remote key, and each local key prefixed with its digest.
 * A local key is in the source only if it comes out right after the bare
 * digest.  Keys are canonical, so comparing their bytes is enough.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/store/range.h"
#include "core/store/row.h"
#include "core/util/compat.h"
#include "core/util/digest.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "features/auth/policy/decision.h"
#include "features/transfer/migration/comparison.h"
#include "features/transfer/remote/scan.h"

#define NAP_MILLISECONDS 10
#define KEY_DIGEST_BYTES 16

struct Comparison
{
	Table *table;
	DifferenceVisitor visit;
	void *context;
	StringInfoData digests;
	Tuplesortstate *keys; /* NULL until it is needed */
	MemoryContext memory;
	MemoryContext scratch;
};

static MemoryContext
new_memory(MemoryContext parent)
{
	return AllocSetContextCreate(parent, "dynamo comparison",
								 ALLOCSET_DEFAULT_SIZES);
}

/*
 * An item hidden by row-level security would seem to be missing from the local
 * table.
 */
void
comparison_check_privileges(const Table *table)
{
	policy_check_denial("Scan", str_from_cstring(table->name));
	if (check_enable_rls(table->relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("row-level security could hide items of table %s from "
					   "its comparison with the source",
					   table->name),
				errhint("Use a role that bypasses row-level security."));
}

Comparison *
comparison_begin(Table *table, DifferenceVisitor visit, void *context)
{
	Comparison *comparison = palloc(sizeof(Comparison));

	comparison_check_privileges(table);
	*comparison = (Comparison){.table = table,
							   .visit = visit,
							   .context = context,
							   .memory = CurrentMemoryContext,
							   .scratch = new_memory(CurrentMemoryContext)};
	initStringInfo(&comparison->digests);
	return comparison;
}

static const char *
digest_of(const Jsonb *key)
{
	return digest_bytes((Str){(const char *) key, VARSIZE(key)}).data;
}

void
comparison_check_item(const Json *typed, void *context)
{
	Comparison *comparison = context;
	MemoryContext outer = MemoryContextSwitchTo(comparison->scratch);
	const Value *item = typed_parse_item(typed);
	Key key = key_from_item(comparison->table, item);
	const Jsonb *source = stored_from_item(item);
	const Jsonb *local = storage_fetch(comparison->table, &key);
	const Jsonb *stored_key = key_of_stored(comparison->table, source);

	appendBinaryStringInfo(&comparison->digests, digest_of(stored_key),
						   KEY_DIGEST_BYTES);
	if (local == NULL || !stored_equal(source, local))
		comparison->visit(stored_key, source, local, comparison->context);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(comparison->scratch);
}

Str
comparison_take_keys(Comparison *comparison)
{
	Str digests = {comparison->digests.data, comparison->digests.len};

	comparison->digests.len = 0;
	return digests;
}

static Tuplesortstate *
sort_of(Comparison *comparison)
{
	if (comparison->keys == NULL)
	{
		Oid less_than = lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr;
		MemoryContext outer = MemoryContextSwitchTo(comparison->memory);

		comparison->keys = tuplesort_begin_datum(BYTEAOID, less_than,
												 InvalidOid, false, work_mem,
												 NULL, TUPLESORT_NONE);
		MemoryContextSwitchTo(outer);
	}
	return comparison->keys;
}

/* key is NULL for a digest that comes from the source. */
static void
add_to_sort(Comparison *comparison, const char *digest, const Jsonb *key)
{
	Size key_bytes = key ? VARSIZE(key) : 0;
	bytea *entry = palloc(VARHDRSZ + KEY_DIGEST_BYTES + key_bytes);

	SET_VARSIZE(entry, VARHDRSZ + KEY_DIGEST_BYTES + key_bytes);
	memcpy(VARDATA(entry), digest, KEY_DIGEST_BYTES);
	if (key != NULL)
		memcpy(VARDATA(entry) + KEY_DIGEST_BYTES, key, key_bytes);
	tuplesort_putdatum(sort_of(comparison), PointerGetDatum(entry), false);
	pfree(entry);
}

void
comparison_add_keys(Comparison *comparison, Str digests)
{
	for (int i = 0; i + KEY_DIGEST_BYTES <= digests.len; i += KEY_DIGEST_BYTES)
		add_to_sort(comparison, digests.data + i, NULL);
}

static bool
add_local_key(const Jsonb *item, void *context)
{
	Comparison *comparison = context;
	MemoryContext outer = MemoryContextSwitchTo(comparison->scratch);
	const Jsonb *key = key_of_stored(comparison->table, item);

	add_to_sort(comparison, digest_of(key), key);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(comparison->scratch);
	pfree(unconstify(Jsonb *, item));
	return true;
}

static void
report_extra(const Comparison *comparison, const bytea *entry)
{
	MemoryContext outer = MemoryContextSwitchTo(comparison->scratch);
	const Jsonb *stored_key = (const Jsonb *) (VARDATA(entry) +
											   KEY_DIGEST_BYTES);
	Key key = key_from_stored(comparison->table, stored_key);
	const Jsonb *local = storage_fetch(comparison->table, &key);

	if (local != NULL)
		comparison->visit(stored_key, NULL, local, comparison->context);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(comparison->scratch);
}

void
comparison_find_extras(Comparison *comparison)
{
	RowSource source = storage_table_source(comparison->table);
	Tuplesortstate *keys = sort_of(comparison);
	char in_source[KEY_DIGEST_BYTES] = {0};
	Datum next;
	bool is_null;

	storage_read_range(comparison->table, &source, &(RowRange){0},
					   add_local_key, comparison);
	tuplesort_performsort(keys);

	while (tuplesort_copy_next_datum(keys, &next, &is_null))
	{
		bytea *entry = (bytea *) DatumGetPointer(next);

		CHECK_FOR_INTERRUPTS();
		if (VARSIZE(entry) == VARHDRSZ + KEY_DIGEST_BYTES)
			memcpy(in_source, VARDATA(entry), KEY_DIGEST_BYTES);
		else if (memcmp(in_source, VARDATA(entry), KEY_DIGEST_BYTES) != 0)
			report_extra(comparison, entry);
		pfree(entry);
	}
	tuplesort_end(keys);
	comparison->keys = NULL;
}

/*
 * Each round has its own memory, which lasts until the scan's state is copied
 * into the next round's.
 */
static int64
compare_source(Comparison *comparison, const Json *options)
{
	const char *server = json_get_cstring(options, "server");
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext memory = new_memory(outer);
	RemoteScan scan = {NULL, options, json_new(JSON_OBJECT),
					   comparison_check_item, comparison};

	while (!remote_scan_is_done(&scan))
	{
		MemoryContext used = memory;

		while (remote_scan_pause(&scan) > 0)
			monotonic_sleep(NAP_MILLISECONDS);
		memory = new_memory(outer);
		MemoryContextSwitchTo(used);
		scan.remote = remote_open(server);
		remote_scan_round(&scan);
		if (remote_scan_is_starved(&scan))
			exception_raise(EXC_THROTTLING,
							"could not call Scan on server \"%s\": even the "
							"smallest pages are throttled",
							server);
		comparison_add_keys(comparison, comparison_take_keys(comparison));

		MemoryContextSwitchTo(memory);
		scan.state = json_copy(scan.state);
		MemoryContextSwitchTo(outer);
		MemoryContextDelete(used);
	}
	return remote_scan_items(&scan);
}

int64
comparison_run(Json *options, DifferenceVisitor visit, void *context)
{
	Comparison *comparison;
	int64 items;

	remote_scan_check_options(options);
	comparison =
		comparison_begin(catalog_open(json_get(options, "table_name")->text,
									  AccessShareLock),
						 visit, context);
	items = compare_source(comparison, options);
	comparison_find_extras(comparison);
	return items;
}
