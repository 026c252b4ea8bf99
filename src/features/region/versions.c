/*
 * The stamp of each item's last write.
 *
 * Versions are written from inside the access method, where SQL cannot run, so
 * this uses the relation directly.  A short lock on the key covers each lookup
 * and the change that follows it; nobody waits for anything while holding that
 * lock.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/item/binary.h"
#include "core/util/digest.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "features/region/clock.h"
#include "features/region/versions.h"

#define FORGET_STEP_ROWS 5000

enum
{
	COLUMN_REPLICA,
	COLUMN_DIGEST,
	COLUMN_STAMP,
	COLUMN_WRITTEN_AT,
	COLUMN_AUTHOR,
	COLUMN_KEY,
	COLUMN_COUNT
};

typedef struct Row
{
	bool found;
	ItemPointerData place;
	Datum values[COLUMN_COUNT];
} Row;

/* The right to change one version. */
typedef struct Claim
{
	Versions versions;
	Relation relation;
	Str digest;
	Row row;
} Claim;

typedef bool (*RowStep)(const Row *row, void *context);

Versions
versions_of(int64 replica)
{
	return (Versions){replica, internal_relid("replica_versions"),
					  internal_relid("replica_versions_key")};
}

Str
version_digest(const Jsonb *key)
{
	return digest_bytes((Str){VARDATA(key), (int) VARSIZE(key) - VARHDRSZ});
}

static Row
row_of(Relation relation, HeapTuple tuple)
{
	Row row = {tuple != NULL};
	bool nulls[COLUMN_COUNT];

	if (tuple == NULL)
		return row;
	row.place = tuple->t_self;
	heap_deform_tuple(heap_copytuple(tuple), RelationGetDescr(relation),
					  row.values, nulls);
	return row;
}

static Version
version_of(const Row *row)
{
	return (Version){DatumGetInt64(row->values[COLUMN_STAMP]),
					 TextDatumGetCString(row->values[COLUMN_AUTHOR])};
}

static void
match(ScanKey keys, Versions versions, StrategyNumber strategy, Str digest)
{
	ScanKeyInit(&keys[0], COLUMN_REPLICA + 1, BTEqualStrategyNumber, F_INT8EQ,
				Int64GetDatum(versions.replica));
	ScanKeyInit(&keys[1], COLUMN_DIGEST + 1, strategy,
				strategy == BTEqualStrategyNumber ? F_BYTEAEQ : F_BYTEAGT,
				bytes_to_datum(digest));
}

/*
 * Finds the version's row.  Sets *command to the command that wrote it, if
 * this transaction did.
 */
static Row
find(const Claim *claim, Snapshot snapshot, CommandId *command)
{
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;
	Row row;

	match(keys, claim->versions, BTEqualStrategyNumber, claim->digest);
	scan = systable_beginscan(claim->relation, claim->versions.index, true,
							  snapshot, lengthof(keys), keys);
	tuple = systable_getnext(scan);
	*command = InvalidCommandId;
	if (tuple != NULL && TransactionIdIsCurrentTransactionId(
							 HeapTupleHeaderGetXmin(tuple->t_data)))
		*command = HeapTupleHeaderGetCmin(tuple->t_data);
	row = row_of(claim->relation, tuple);
	systable_endscan(scan);
	return row;
}

static LockId
claim_lock(const Claim *claim)
{
	return lock_id(LOCK_ITEM_VERSION, claim->digest, claim->versions.replica);
}

static void
release(const Claim *claim)
{
	lock_release(claim_lock(claim), ExclusiveLock);
}

/*
 * Returns InvalidTransactionId, with the key's lock held.  If another running
 * transaction has changed the version, returns that transaction instead,
 * without the lock.
 */
static TransactionId
try_to_claim(Claim *claim)
{
	SnapshotData dirty = {0};
	CommandId command;

	InitDirtySnapshot(dirty);
	lock_acquire(claim_lock(claim), ExclusiveLock);
	claim->row = find(claim, &dirty, &command);
	if (claim->row.found &&
		(TransactionIdIsValid(dirty.xmin) || TransactionIdIsValid(dirty.xmax)))
	{
		release(claim);
		return TransactionIdIsValid(dirty.xmin) ? dirty.xmin : dirty.xmax;
	}

	/* One statement can write a key twice, as when it shifts keys along. */
	if (command == GetCurrentCommandId(false))
		CommandCounterIncrement();
	return InvalidTransactionId;
}

static Claim
claim_begin(Versions versions, const Jsonb *key)
{
	Claim claim = {versions, table_open(versions.relid, RowExclusiveLock),
				   version_digest(key)};
	TransactionId writer;

	while (TransactionIdIsValid(writer = try_to_claim(&claim)))
		XactLockTableWait(writer, NULL, NULL, XLTW_None);
	return claim;
}

static void
claim_store(Claim *claim, const Jsonb *key, Version version)
{
	Datum values[COLUMN_COUNT] = {
		[COLUMN_REPLICA] = Int64GetDatum(claim->versions.replica),
		[COLUMN_DIGEST] = bytes_to_datum(claim->digest),
		[COLUMN_STAMP] = Int64GetDatum(version.stamp),
		[COLUMN_WRITTEN_AT] = TimestampTzGetDatum(GetCurrentTimestamp()),
		[COLUMN_AUTHOR] = CStringGetTextDatum(version.author),
		[COLUMN_KEY] = claim->row.found ? claim->row.values[COLUMN_KEY] :
										  PointerGetDatum(key),
	};
	bool nulls[COLUMN_COUNT] = {0};
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(claim->relation),
									  values, nulls);

	Assert(lock_is_held(claim_lock(claim), ExclusiveLock));

	if (claim->row.found)
		CatalogTupleUpdate(claim->relation, &claim->row.place, tuple);
	else
		CatalogTupleInsert(claim->relation, tuple);
}

static void
claim_end(const Claim *claim)
{
	release(claim);
	table_close(claim->relation, NoLock);
}

Version
version_stamp(Versions versions, const Jsonb *key, const char *region)
{
	Claim claim = claim_begin(versions, key);
	Version version = {.author = region};

	if (claim.row.found)
		clock_observe(version_of(&claim.row).stamp);
	version.stamp = clock_tick();
	claim_store(&claim, key, version);
	claim_end(&claim);
	return version;
}

static int
compare(Version a, Version b)
{
	if (a.stamp != b.stamp)
		return a.stamp > b.stamp ? 1 : -1;
	return strcmp(a.author, b.author);
}

int
version_offer(Versions versions, const Jsonb *key, Version offered)
{
	Claim claim = claim_begin(versions, key);
	int order = claim.row.found ? compare(offered, version_of(&claim.row)) : 1;

	clock_observe(offered.stamp);
	if (order > 0)
		claim_store(&claim, key, offered);
	claim_end(&claim);
	return order;
}

bool
version_exists(Versions versions, const Jsonb *key)
{
	Claim look = {versions, table_open(versions.relid, AccessShareLock),
				  version_digest(key)};
	CommandId command;
	bool found = find(&look, SnapshotSelf, &command).found;

	table_close(look.relation, NoLock);
	return found;
}

static void
walk(Versions versions, const char **after, RowStep step, void *context)
{
	Relation relation = table_open(versions.relid, AccessShareLock);
	Relation index = index_open(versions.index, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	Row row;

	match(keys, versions, BTGreaterStrategyNumber,
		  *after ? binary_from_base64(str_from_cstring(*after)) : STR(""));
	scan = systable_beginscan_ordered(relation, index, GetActiveSnapshot(),
									  lengthof(keys), keys);
	do
	{
		CHECK_FOR_INTERRUPTS();
		row = row_of(relation,
					 systable_getnext_ordered(scan, ForwardScanDirection));
	} while (row.found && step(&row, context));

	*after = row.found ? str_to_cstring(binary_to_base64(
							 bytes_from_datum(row.values[COLUMN_DIGEST]))) :
						 NULL;
	systable_endscan_ordered(scan);
	index_close(index, NoLock);
	table_close(relation, NoLock);
}

typedef struct Reading
{
	VersionVisitor visit;
	void *context;
} Reading;

static bool
read_row(const Row *row, void *context)
{
	const Reading *reading = context;

	return reading->visit(DatumGetJsonbP(row->values[COLUMN_KEY]),
						  version_of(row), reading->context);
}

void
versions_read(Versions versions, const char **after, VersionVisitor visit,
			  void *context)
{
	walk(versions, after, read_row, &(Reading){visit, context});
}

typedef struct Forgetting
{
	Claim claim;
	int64 up_to;
	TimestampTz written_before;
	int rows;
	int64 highest;
} Forgetting;

static bool
forget_row(const Row *row, void *context)
{
	Forgetting *forgetting = context;
	Claim *claim = &forgetting->claim;
	int64 stamp = DatumGetInt64(row->values[COLUMN_STAMP]);

	claim->digest = bytes_from_datum(row->values[COLUMN_DIGEST]);
	if (stamp <= forgetting->up_to &&
		DatumGetTimestampTz(row->values[COLUMN_WRITTEN_AT]) <
			forgetting->written_before &&
		!TransactionIdIsValid(try_to_claim(claim)))
	{
		if (claim->row.found && version_of(&claim->row).stamp == stamp)
		{
			CatalogTupleDelete(claim->relation, &claim->row.place);
			forgetting->highest = Max(forgetting->highest, stamp);
		}
		release(claim);
	}
	return ++forgetting->rows < FORGET_STEP_ROWS;
}

int64
versions_forget(Versions versions, const char **after, int64 up_to,
				TimestampTz written_before)
{
	Forgetting forgetting = {
		{versions, table_open(versions.relid, RowExclusiveLock)},
		up_to,
		written_before,
	};

	walk(versions, after, forget_row, &forgetting);
	table_close(forgetting.claim.relation, NoLock);
	return forgetting.highest;
}
