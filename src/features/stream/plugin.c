/*
 * The output plugin "dynamo", which turns row changes into stream records.
 *
 * Catalogs are read as they were at each change.  That includes
 * dynamo_internal.streams, so a change goes to the stream that was open then.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "nodes/parsenodes.h"
#include "replication/logical.h"
#include "replication/origin.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/item/json_text.h"
#include "core/item/stored.h"
#include "core/store/access_method.h"
#include "core/store/layout.h"
#include "core/store/write_mode.h"
#include "core/util/invalidation.h"
#include "features/stream/delta.h"
#include "features/stream/plugin.h"
#include "features/stream/relay.h"

#define MAX_CACHED_RELAYED 16

typedef struct CacheEntry
{
	Oid parent;
	List *streams; /* those that are open */
} CacheEntry;

typedef struct Plugin
{
	MemoryContext change_memory;
	MemoryContext cache_memory;
	HTAB *cache;
	List *relayed;	  /* the streams of the latest relayed changes */
	uint64 cached_at; /* invalidation_count when the cache was made */
	uint64 records_in_transaction;
} Plugin;

/* A change in the course of being decoded. */
typedef struct Change
{
	LogicalDecodingContext *decoding;
	const Stream *stream;
	XLogRecPtr commit;
	Record record;
} Change;

/* An item, and the same item as its table stored it. */
typedef struct Image
{
	const Jsonb *item;
	const CompactItem *compact;
} Image;

#define NO_IMAGE ((Image){0})

static RecordSink diversion;
static uint64 invalidation_count;

PGDLLEXPORT void _PG_output_plugin_init(OutputPluginCallbacks *callbacks);

void
plugin_divert(RecordSink sink)
{
	diversion = sink;
}

static void
on_invalidation(Oid relid)
{
	invalidation_count++;
}

/* A user's own slot does not get a private stream's records. */
static bool
is_wanted(const Stream *stream)
{
	return stream != NULL && (!stream->is_private || diversion != NULL);
}

static const List *
open_streams_of(Plugin *plugin, Oid parent)
{
	MemoryContext outer = MemoryContextSwitchTo(plugin->cache_memory);
	CacheEntry *entry;

	if (plugin->cache == NULL || plugin->cached_at != invalidation_count)
	{
		HASHCTL control = {.keysize = sizeof(Oid),
						   .entrysize = sizeof(CacheEntry),
						   .hcxt = plugin->cache_memory};

		MemoryContextReset(plugin->cache_memory);
		plugin->relayed = NIL;
		plugin->cache = hash_create("dynamo open streams", 16, &control,
									HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		plugin->cached_at = invalidation_count;
	}

	entry = hash_search(plugin->cache, &parent, HASH_FIND, NULL);
	if (entry == NULL)
	{
		List *streams = streams_open_of(parent);

		entry = hash_search(plugin->cache, &parent, HASH_ENTER, NULL);
		entry->streams = streams;
	}
	MemoryContextSwitchTo(outer);
	return entry->streams;
}

/*
 * Returns the stream, whether or not it is open.  Its state is never used, so
 * the cached copy needs no invalidation.
 */
static const Stream *
stream_of_relayed(Plugin *plugin, int64 id)
{
	MemoryContext outer;
	const ListCell *cell;
	Stream *stream;

	foreach(cell, plugin->relayed)
	{
		if (((const Stream *) lfirst(cell))->id == id)
			return lfirst(cell);
	}
	if (list_length(plugin->relayed) == MAX_CACHED_RELAYED)
	{
		MemoryContextReset(plugin->cache_memory);
		plugin->cache = NULL;
		plugin->relayed = NIL;
	}
	outer = MemoryContextSwitchTo(plugin->cache_memory);
	if ((stream = stream_find(id)) != NULL)
		plugin->relayed = lappend(plugin->relayed, stream);
	MemoryContextSwitchTo(outer);
	return stream;
}

/*
 * These records have no ordinal from the log, so their sequence numbers are
 * made from the commit's WAL position.
 */
static void
write_json(const Change *change)
{
	LogicalDecodingContext *decoding = change->decoding;
	Plugin *plugin = decoding->output_plugin_private;
	char *number =
		psprintf("1%020llu%012llu", (unsigned long long) change->commit,
				 (unsigned long long) ++plugin->records_in_transaction);
	Json *json;

	if (change->record.keys == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not decode a change to DynamoDB table \"%s\"",
					   change->stream->table_name),
				errdetail("The WAL does not hold the items."));

	json = record_to_json(&change->record, change->stream->view, number);
	json_put(json, "eventSourceARN",
			 json_new_cstring(stream_arn(change->stream)));
	OutputPluginPrepareWrite(decoding, true);
	json_write(decoding->out, json);
	OutputPluginWrite(decoding, true);
}

/* Returns the old image for the log, as a delta if that saves half of it. */
static const CompactItem *
smallest_form(Image old, Image new)
{
	Size bytes = old.compact ? VARSIZE_ANY(old.compact) : 0;
	const Jsonb *delta = NULL;

	if (old.item != NULL && new.item != NULL)
		delta = delta_make(old.item, new.item, bytes / 2);
	return delta ? item_as_compact(delta) : old.compact;
}

/*
 * If both images are absent, this reports a change that could not be decoded.
 */
static void
emit(Change *change, Image old, Image new)
{
	const Stream *stream = change->stream;
	Record *record = &change->record;

	record->stream_id = stream->id;
	record->event = !old.item ? EVENT_INSERT :
					!new.item ? EVENT_REMOVE :
								EVENT_MODIFY;
	record->keys = record_keys_of(stream, new.item ? new.item : old.item);
	if (!(stream->view & VIEW_OLD_IMAGE))
		old = NO_IMAGE;
	if (!(stream->view & VIEW_NEW_IMAGE))
		new = NO_IMAGE;
	record->old_image = old.item;
	record->new_image = new.item;
	if (diversion != NULL)
		diversion(
			&(CompactRecord){*record, smallest_form(old, new), new.compact});
	else
		write_json(change);
}

static void
emit_update(Change *change, Image old, Image new)
{
	const Jsonb *old_keys;
	const Jsonb *new_keys;

	if (stored_equal(old.item, new.item))
		return;

	/* SQL can change an item's key, which DynamoDB cannot. */
	old_keys = record_keys_of(change->stream, old.item);
	new_keys = record_keys_of(change->stream, new.item);
	if (old_keys && new_keys && stored_equal(old_keys, new_keys))
		emit(change, old, new);
	else
	{
		emit(change, old, NO_IMAGE);
		emit(change, NO_IMAGE, new);
	}
}

static Image
image_of(const CompactItem *compact)
{
	return (Image){item_expand(compact), compact};
}

/*
 * Decoding puts a toasted item together again in memory, and points to it from
 * the row.  A toasted item that an update left alone is not in the WAL.
 */
static Image
image_in(Relation relation, HeapTuple row, int column, Image unchanged)
{
	bool is_null = true;
	struct varlena *item = NULL;

	if (row != NULL)
		item = (struct varlena *) DatumGetPointer(
			heap_getattr(row, column, RelationGetDescr(relation), &is_null));
	if (is_null)
		return NO_IMAGE;
	if (VARATT_IS_EXTERNAL_ONDISK(item))
		return unchanged;
	return image_of((const CompactItem *) detoast_external_attr(item));
}

static void
decode_row(Change *change, Relation partition, const ReorderBufferChange *row)
{
	int column = layout_of(partition).item;
	Image old = image_in(partition, decoded_tuple(row->data.tp.oldtuple),
						 column, NO_IMAGE);
	Image new = image_in(partition, decoded_tuple(row->data.tp.newtuple),
						 column, old);

	if (row->action != REORDER_BUFFER_CHANGE_UPDATE)
		emit(change, old, new);
	else if (old.item != NULL && new.item != NULL)
		emit_update(change, old, new);
	else
		emit(change, NO_IMAGE, NO_IMAGE);
}

static void
decode_partition(Change *change, Relation partition,
				 const ReorderBufferChange *row)
{
	const List *streams =
		open_streams_of(change->decoding->output_plugin_private,
						layout_of(partition).parent);
	const ListCell *cell;

	change->record.expired = row->origin_id == ORIGIN_EXPIRY;
	foreach(cell, streams)
	{
		change->stream = lfirst(cell);
		if (!is_wanted(change->stream))
			continue;
		if (row->action == REORDER_BUFFER_CHANGE_TRUNCATE)
			emit(change, NO_IMAGE, NO_IMAGE);
		else
			decode_row(change, partition, row);
	}
}

static void
decode_relayed(Change *change, RelayedChange entry)
{
	change->stream = stream_of_relayed(change->decoding->output_plugin_private,
									   entry.stream_id);
	change->record.expired = entry.expired;
	if (!is_wanted(change->stream))
		return;
	if (entry.old != NULL && entry.new != NULL)
		emit_update(change, image_of(entry.old), image_of(entry.new));
	else
		emit(change, image_of(entry.old), image_of(entry.new));
}

static void
on_change(LogicalDecodingContext *decoding, ReorderBufferTXN *transaction,
		  Relation relation, ReorderBufferChange *row)
{
	Plugin *plugin = decoding->output_plugin_private;
	Change change = {
		decoding,
		.commit = transaction->final_lsn,
		.record = {.xid = transaction->xid,
				   .committed_at = transaction->xact_time.commit_time},
	};
	MemoryContext outer = MemoryContextSwitchTo(plugin->change_memory);

	if (relation->rd_rel->relispartition && access_method_is_ours(relation))
		decode_partition(&change, relation, row);
	else if (row->action == REORDER_BUFFER_CHANGE_INSERT &&
			 relay_uses(relation))
		decode_relayed(&change,
					   relay_decode(relation,
									decoded_tuple(row->data.tp.newtuple)));
	MemoryContextSwitchTo(outer);
	MemoryContextReset(plugin->change_memory);
}

/* TRUNCATE is refused, except while the table is without its primary key. */
static void
on_truncate(LogicalDecodingContext *decoding, ReorderBufferTXN *transaction,
			int count, Relation relations[], ReorderBufferChange *change)
{
	for (int i = 0; i < count; i++)
		on_change(decoding, transaction, relations[i], change);
}

static void
on_begin(LogicalDecodingContext *decoding, ReorderBufferTXN *transaction)
{
	((Plugin *) decoding->output_plugin_private)->records_in_transaction = 0;
}

/* Lets a walsender tell its client of transactions that gave no records. */
static void
on_commit(LogicalDecodingContext *decoding, ReorderBufferTXN *transaction,
		  XLogRecPtr commit)
{
	const Plugin *plugin = decoding->output_plugin_private;

	OutputPluginUpdateProgress(decoding, plugin->records_in_transaction == 0);
}

/*
 * DoNotReplicateId marks housekeeping, such as the writes to the log itself.
 */
static bool
is_filtered(LogicalDecodingContext *decoding, RepOriginId origin)
{
	return origin == DoNotReplicateId;
}

static void
on_startup(LogicalDecodingContext *decoding, OutputPluginOptions *options,
		   bool is_new_slot)
{
	Plugin *plugin = MemoryContextAllocZero(decoding->context, sizeof(Plugin));

	if (decoding->output_plugin_options != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the output plugin \"dynamo\" takes no options"));

	plugin->change_memory = AllocSetContextCreate(decoding->context,
												  "dynamo decoded change",
												  ALLOCSET_DEFAULT_SIZES);
	plugin->cache_memory = AllocSetContextCreate(decoding->context,
												 "dynamo decoding cache",
												 ALLOCSET_SMALL_SIZES);
	decoding->output_plugin_private = plugin;
	options->output_type = OUTPUT_PLUGIN_TEXTUAL_OUTPUT;
	invalidation_watch(on_invalidation);
}

void
_PG_output_plugin_init(OutputPluginCallbacks *callbacks)
{
	callbacks->startup_cb = on_startup;
	callbacks->begin_cb = on_begin;
	callbacks->change_cb = on_change;
	callbacks->truncate_cb = on_truncate;
	callbacks->commit_cb = on_commit;
	callbacks->filter_by_origin_cb = is_filtered;
}
