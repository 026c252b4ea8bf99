/*
 * Which partition of a table or a global index holds a key.
 *
 * The relcache knows, but asking it takes a lock, and a write must not wait
 * for a lock on a global index.  So each backend keeps copies.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "storage/lmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/util/invalidation.h"
#include "features/capacity/placement.h"

typedef struct PlacementEntry
{
	Oid parent;
	Placement *placement;
} PlacementEntry;

static HTAB *entries;

uint64
placement_hash(Oid column_type, Datum pk)
{
	/* Text in the collation "C" hashes as its bytes. */
	PGFunction hash = column_type == NUMERICOID ? hash_numeric_extended :
												  hashvarlenaextended;

	return hash_combine64(0,
						  DatumGetUInt64(DirectFunctionCall2(
							  hash, pk, UInt64GetDatum(HASH_PARTITION_SEED))));
}

static void
evict(PlacementEntry *entry)
{
	if (entry == NULL)
		return;
	pfree(entry->placement);
	hash_search(entries, &entry->parent, HASH_REMOVE, NULL);
}

static void
on_invalidation(Oid relid)
{
	HASH_SEQ_STATUS scan;
	PlacementEntry *entry;

	if (OidIsValid(relid))
	{
		evict(hash_search(entries, &relid, HASH_FIND, NULL));
		return;
	}
	hash_seq_init(&scan, entries);
	while ((entry = hash_seq_search(&scan)) != NULL)
		evict(entry);
}

static void
create_cache(void)
{
	HASHCTL control = {.keysize = sizeof(Oid),
					   .entrysize = sizeof(PlacementEntry)};

	entries = hash_create("dynamo placements", 16, &control,
						  HASH_ELEM | HASH_BLOBS);
	invalidation_watch(on_invalidation);
}

static const Placement *
remember(Oid parent, PartitionDesc parts)
{
	int modulus = parts->boundinfo->nindexes;
	Placement *placement = MemoryContextAlloc(CacheMemoryContext,
											  sizeof(Placement) +
												  modulus * sizeof(Oid));

	placement->modulus = modulus;
	for (int i = 0; i < modulus; i++)
	{
		int part = parts->boundinfo->indexes[i];

		placement->partitions[i] = part >= 0 ? parts->oids[part] : InvalidOid;
	}
	((PlacementEntry *) hash_search(entries, &parent, HASH_ENTER, NULL))
		->placement = placement;
	return placement;
}

static const Placement *
load(Oid parent)
{
	const Placement *placement = NULL;
	Relation relation;

	if (!ConditionalLockRelationOid(parent, AccessShareLock))
		return NULL;
	relation = try_relation_open(parent, NoLock);
	if (relation != NULL)
	{
		PartitionDesc parts = RelationGetPartitionDesc(relation, true);

		if (parts->nparts > 0)
			placement = remember(parent, parts);
		relation_close(relation, NoLock);
	}
	UnlockRelationOid(parent, AccessShareLock);
	return placement;
}

const Placement *
placement_of(Oid parent)
{
	const PlacementEntry *entry;

	if (entries == NULL)
		create_cache();
	entry = hash_search(entries, &parent, HASH_FIND, NULL);
	return entry ? entry->placement : load(parent);
}
