/*
 * Fills a partition's halves, and keeps them in step with it.
 *
 * An internal trigger repeats each write in the writer's own transaction, so
 * every snapshot sees both or neither.  A key's row in a half is written only
 * by whoever has written or locked that key in the source, so nobody ever
 * waits for a row in a half.
 *
 * This file bypasses SQL: the source has already applied the constraints,
 * policies and triggers, and a writer at REPEATABLE READ must find rows that
 * were copied after its snapshot.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/parse_func.h"
#include "partitioning/partbounds.h"
#include "storage/bufmgr.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "core/util/compat.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/partition/mirror.h"

/* A batch is short, because writers may have to wait for its rows. */
#define BATCH_MILLISECONDS 5
#define BATCH_BLOCKS 1024

/* The trigger's arguments, after the OIDs of the halves. */
enum
{
	ARGUMENT_PARENT = HALVES,
	ARGUMENT_MODULUS,
	ARGUMENT_FORMAT,
	ARGUMENT_INDEXES /* and all later arguments */
};

typedef struct Half
{
	Relation relation;
	ResultRelInfo *target;
	TupleTableSlot *row;
} Half;

typedef struct Mirror
{
	Relation source;
	Relation parent;
	Relation primary_key; /* the source's */
	int modulus;		  /* the source's */
	AttrMap *columns;
	EState *executor;
	MemoryContext outer_memory;
	const Trigger *trigger;
	Half halves[HALVES]; /* opened as they are needed */
} Mirror;

AttrMap *
mirror_column_map(Relation source)
{
	TupleDesc columns = RelationGetDescr(source);
	AttrMap *map = make_attrmap(columns->natts);
	AttrNumber live = 0;

	for (int i = 0; i < columns->natts; i++)
	{
		if (!TupleDescAttr(columns, i)->attisdropped)
			map->attnums[i] = ++live;
	}
	return map;
}

/*
 * Returns a string that changes with TRUNCATE, a rewrite, or a new or dropped
 * column.
 */
static char *
format_of(Relation source)
{
	const AttrMap *map = mirror_column_map(source);
	int dropped = 0;

	for (int i = 0; i < map->maplen; i++)
		dropped += map->attnums[i] == InvalidAttrNumber;
	return psprintf("%u %d %d", source->rd_rel->relfilenode, map->maplen,
					dropped);
}

static Oid
trigger_function(void)
{
	return LookupFuncName(list_make2(makeString(INTERNAL_SCHEMA),
									 makeString("mirror")),
						  0, NULL, false);
}

static List *
append_number(List *arguments, uint32 number)
{
	return lappend(arguments, makeString(psprintf("%u", number)));
}

static List *
trigger_arguments(const Split *split, Relation source, const List *indexes)
{
	List *arguments = NIL;
	const ListCell *cell;

	for (int n = 0; n < HALVES; n++)
		arguments = append_number(arguments, half_relid(split, n));
	arguments = append_number(arguments, split->parent);
	arguments = append_number(arguments, split->bound.modulus);
	arguments = lappend(arguments, makeString(format_of(source)));
	foreach(cell, indexes)
		arguments = append_number(arguments, lfirst_oid(cell));
	return arguments;
}

BlockNumber
mirror_start(const Split *split, const List *indexes)
{
	Relation source = table_open(split->source, ShareRowExclusiveLock);
	BlockNumber blocks = RelationGetNumberOfBlocks(source);
	CreateTrigStmt *statement = makeNode(CreateTrigStmt);
	ObjectAddress trigger;

	if (!OidIsValid(relation_primary_key(source)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the partition has no immediate primary key"));

	statement->trigname = "dynamo_mirror";
	statement->args = trigger_arguments(split, source, indexes);
	statement->row = true;
	statement->timing = TRIGGER_TYPE_AFTER;
	statement->events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE |
						TRIGGER_TYPE_DELETE;
	trigger = CreateTriggerFiringOn(statement, NULL, split->source, InvalidOid,
									InvalidOid, InvalidOid, trigger_function(),
									InvalidOid, NULL, true, false,
									TRIGGER_FIRES_ALWAYS);
	for (int n = 0; n < HALVES; n++)
		recordDependencyOn(&trigger,
						   &(ObjectAddress){RelationRelationId,
											half_relid(split, n)},
						   DEPENDENCY_AUTO);
	table_close(source, NoLock);
	CommandCounterIncrement();
	return blocks;
}

/*
 * After some DDL the halves cannot take the source's rows, or might refuse
 * them.  None of that DDL can be reversed to make this function return true
 * again, and the split task notices all of it and starts over, so a skipped
 * write does no harm.
 */
static bool
halves_still_fit(Relation source, const Trigger *trigger)
{
	List *indexes = RelationGetIndexList(source);

	for (int i = ARGUMENT_INDEXES; i < trigger->tgnargs; i++)
	{
		if (!list_member_oid(indexes, atooid(trigger->tgargs[i])))
			return false;
	}
	return strcmp(format_of(source), trigger->tgargs[ARGUMENT_FORMAT]) == 0;
}

static Mirror
open_mirror(Relation source, const Trigger *trigger)
{
	EState *executor = CreateExecutorState();
	MemoryContext outer = MemoryContextSwitchTo(executor->es_query_cxt);

	return (Mirror){
		.source = source,
		.parent = table_open(atooid(trigger->tgargs[ARGUMENT_PARENT]),
							 AccessShareLock),
		.primary_key = index_open(relation_primary_key(source),
								  AccessShareLock),
		.modulus = (int) atooid(trigger->tgargs[ARGUMENT_MODULUS]),
		.columns = mirror_column_map(source),
		.executor = executor,
		.outer_memory = outer,
		.trigger = trigger,
	};
}

static void
close_mirror(Mirror *mirror)
{
	ExecResetTupleTable(mirror->executor->es_tupleTable, false);
	for (int n = 0; n < HALVES; n++)
	{
		if (mirror->halves[n].relation == NULL)
			continue;
		ExecCloseIndices(mirror->halves[n].target);
		table_close(mirror->halves[n].relation, NoLock);
	}
	index_close(mirror->primary_key, NoLock);
	table_close(mirror->parent, NoLock);
	MemoryContextSwitchTo(mirror->outer_memory);
	FreeExecutorState(mirror->executor);
}

static TupleTableSlot *
new_slot(const Mirror *mirror, Relation relation)
{
	return table_slot_create(relation, &mirror->executor->es_tupleTable);
}

static void
open_half(Mirror *mirror, int n)
{
	MemoryContext outer = MemoryContextSwitchTo(
		mirror->executor->es_query_cxt);
	Half *half = &mirror->halves[n];

	half->relation = table_open(atooid(mirror->trigger->tgargs[n]),
								RowExclusiveLock);
	half->row = new_slot(mirror, half->relation);
	half->target = makeNode(ResultRelInfo);
	InitResultRelInfo(half->target, half->relation, 0, NULL, 0);
	ExecOpenIndices(half->target, false);
	MemoryContextSwitchTo(outer);
}

/*
 * Returns the half that the row belongs in.  Here and below, row has the
 * source's column layout.
 */
static const Half *
half_for(Mirror *mirror, TupleTableSlot *row)
{
	PartitionKey rule = RelationGetPartitionKey(mirror->parent);
	const char *column = NameStr(
		TupleDescAttr(RelationGetDescr(mirror->parent), rule->partattrs[0] - 1)
			->attname);
	bool is_null;
	Datum pk =
		slot_getattr(row, get_attnum(RelationGetRelid(mirror->source), column),
					 &is_null);
	uint64 hash = compute_partition_hash_value(1, rule->partsupfunc,
											   rule->partcollation, &pk,
											   &is_null);
	int n = (int) (hash / mirror->modulus % HALVES);

	if (mirror->halves[n].relation == NULL)
		open_half(mirror, n);
	return &mirror->halves[n];
}

/*
 * Returns a copy of the row with the same key in relation, which is the source
 * or a half, or NULL.
 */
static HeapTuple
find(const Mirror *mirror, Relation relation, TupleTableSlot *row,
	 Snapshot snapshot)
{
	const FormData_pg_index *key = mirror->primary_key->rd_index;
	ScanKeyData columns[INDEX_MAX_KEYS];
	SysScanDesc scan;
	HeapTuple found;

	for (int i = 0; i < key->indnkeyatts; i++)
	{
		AttrNumber column = key->indkey.values[i];
		Oid equality = lookup_type_cache(mirror->primary_key->rd_opcintype[i],
										 TYPECACHE_EQ_OPR)
						   ->eq_opr;
		bool is_null;

		ScanKeyInit(&columns[i],
					(AttrNumber) (relation == mirror->source ?
									  column :
									  mirror->columns->attnums[column - 1]),
					BTEqualStrategyNumber, get_opcode(equality),
					slot_getattr(row, column, &is_null));
		columns[i].sk_collation = mirror->primary_key->rd_indcollation[i];
	}
	scan = systable_beginscan(relation, relation_primary_key(relation), true,
							  snapshot, key->indnkeyatts, columns);
	found = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	return found;
}

/* Stores the row in the half, in place of old unless that is NULL. */
static void
store(Mirror *mirror, const Half *half, TupleTableSlot *row, HeapTuple old)
{
	UpdateIndexesResult indexes = UPDATE_ALL_INDEXES;

	slot_getallattrs(row);
	ExecClearTuple(half->row);
	for (int i = 0; i < mirror->columns->maplen; i++)
	{
		int to = mirror->columns->attnums[i] - 1;

		if (to < 0)
			continue;
		half->row->tts_values[to] = row->tts_values[i];
		half->row->tts_isnull[to] = row->tts_isnull[i];
	}
	ExecStoreVirtualTuple(half->row);

	if (old != NULL)
		simple_table_tuple_update(half->relation, &old->t_self, half->row,
								  InvalidSnapshot, &indexes);
	else
		simple_table_tuple_insert(half->relation, half->row);
	if (indexes)
		index_row(half->target, half->row, mirror->executor, old != NULL, true,
				  NULL, indexes);
}

/*
 * Triggers that write can make trigger events fire out of order.  So this
 * takes only the key from an event's row, and copies whatever the source now
 * has for that key.
 */
static void
mirror_key(Mirror *mirror, TupleTableSlot *row)
{
	const Half *half = half_for(mirror, row);
	HeapTuple wanted = find(mirror, mirror->source, row, SnapshotSelf);
	HeapTuple old = find(mirror, half->relation, row, SnapshotSelf);

	/* The current command may have written the half's row. */
	if (old != NULL)
		CommandCounterIncrement();
	if (wanted != NULL)
	{
		TupleTableSlot *current = new_slot(mirror, mirror->source);

		ExecForceStoreHeapTuple(wanted, current, false);
		store(mirror, half, current, old);
	}
	else if (old != NULL)
		simple_table_tuple_delete(half->relation, &old->t_self,
								  InvalidSnapshot);
}

static bool
have_one_key(const Mirror *mirror, TupleTableSlot *a, TupleTableSlot *b)
{
	const FormData_pg_index *key = mirror->primary_key->rd_index;

	for (int i = 0; i < key->indnkeyatts; i++)
	{
		AttrNumber column = key->indkey.values[i];
		const FormData_pg_attribute *type =
			TupleDescAttr(a->tts_tupleDescriptor, column - 1);
		bool is_null;

		if (!datum_image_eq(slot_getattr(a, column, &is_null),
							slot_getattr(b, column, &is_null), type->attbyval,
							type->attlen))
			return false;
	}
	return true;
}

void
mirror_change(const TriggerData *change)
{
	Relation source = change->tg_relation;
	RoleSwitch outer;
	Mirror mirror;

	if (!halves_still_fit(source, change->tg_trigger))
		return;

	/* After a cascade, the current user need not be the one who wrote. */
	outer = role_enter(source->rd_rel->relowner);
	mirror = open_mirror(source, change->tg_trigger);
	mirror_key(&mirror, change->tg_trigslot);
	if (TRIGGER_FIRED_BY_UPDATE(change->tg_event) &&
		!have_one_key(&mirror, change->tg_trigslot, change->tg_newslot))
		mirror_key(&mirror, change->tg_newslot);
	close_mirror(&mirror);
	role_leave(outer);
}

/*
 * Returns the mirror trigger, or NULL unless it is keeping the halves in step.
 */
static const Trigger *
working_trigger(Relation source)
{
	const TriggerDesc *all = CopyTriggerDesc(source->trigdesc);
	Oid function = trigger_function();

	for (int i = 0; all != NULL && i < all->numtriggers; i++)
	{
		if (all->triggers[i].tgfoid == function &&
			halves_still_fit(source, &all->triggers[i]))
			return &all->triggers[i];
	}
	return NULL;
}

typedef enum CopyResult
{
	COPY_DONE,
	COPY_NEEDLESS,
	COPY_MUST_WAIT
} CopyResult;

/*
 * The row lock proves that nobody has changed the row since the snapshot, and
 * keeps it so.  We never wait for it, since waiting while we hold other row
 * locks could deadlock with a user.
 */
static CopyResult
copy_row(Mirror *mirror, TupleTableSlot *row, TupleTableSlot *locked)
{
	const Half *half = half_for(mirror, row);
	TM_FailureData failure;
	TM_Result result;

	if (find(mirror, half->relation, row, GetActiveSnapshot()) != NULL)
		return COPY_NEEDLESS;
	result = table_tuple_lock(mirror->source, &row->tts_tid,
							  GetActiveSnapshot(), locked,
							  GetCurrentCommandId(true), LockTupleShare,
							  LockWaitSkip, 0, &failure);
	if (result == TM_Updated || result == TM_Deleted)
		return COPY_NEEDLESS;
	if (result != TM_Ok)
		return COPY_MUST_WAIT;
	store(mirror, half, row, NULL);
	return COPY_DONE;
}

/*
 * Returns the first block that is unfinished.  Copying a block again is safe.
 */
static BlockNumber
copy_blocks(Mirror *mirror, BlockNumber first, BlockNumber end, bool *copied)
{
	int64 deadline = monotonic_now() + BATCH_MILLISECONDS;
	TupleTableSlot *row = new_slot(mirror, mirror->source);
	TupleTableSlot *locked = new_slot(mirror, mirror->source);
	ItemPointerData from;
	ItemPointerData to;
	TableScanDesc scan;

	ItemPointerSet(&from, first, FirstOffsetNumber);
	ItemPointerSet(&to, end - 1, MaxOffsetNumber);
	scan = table_beginscan_tidrange(mirror->source, GetActiveSnapshot(), &from,
									&to);
	while (table_scan_getnextslot_tidrange(scan, ForwardScanDirection, row))
	{
		BlockNumber block = ItemPointerGetBlockNumber(&row->tts_tid);
		CopyResult result = COPY_MUST_WAIT;

		CHECK_FOR_INTERRUPTS();
		if ((!*copied && block == first) || monotonic_now() < deadline)
			result = copy_row(mirror, row, locked);
		if (result == COPY_MUST_WAIT)
		{
			end = block;
			break;
		}
		*copied |= result == COPY_DONE;
		ResetPerTupleExprContext(mirror->executor);
	}
	table_endscan(scan);
	return end;
}

bool
mirror_copy(const Split *split, BlockNumber *next, BlockNumber end)
{
	Relation source = table_open(split->source, RowShareLock);
	const Trigger *trigger = working_trigger(source);
	BlockNumber first = *next;
	bool copied = false;

	if (trigger != NULL && first < end)
	{
		Mirror mirror = open_mirror(source, trigger);

		PushActiveSnapshot(GetTransactionSnapshot());
		*next = copy_blocks(&mirror, first,
							first + Min(end - first, BATCH_BLOCKS), &copied);
		PopActiveSnapshot();
		close_mirror(&mirror);
	}
	table_close(source, NoLock);
	return copied || *next > first;
}
