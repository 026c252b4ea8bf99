/*
 * The shards of a remote table's stream, and their lineage.
 *
 * A RemoteStream's state has an object for each shard, under its id, with
 * these members and those that stream.c adds:
 *
 * - parent: its id, until that shard has been read to its end
 * - first: its first sequence number, when it was first listed
 * - listed: it was in the latest listing
 * - closed: it takes no more records
 * - predates: it was closed before our start, and so is not read
 * - finished: it predates our start, or has been read to its end
 * - has_child: a shard that continues it has been listed
 * - needs_child: it was closed while the stream was still enabled
 * - synced_to: the time up to which its records have been read
 */
#ifndef DYNAMO_TRANSFER_REMOTE_STREAM_SHARDS_H
#define DYNAMO_TRANSFER_REMOTE_STREAM_SHARDS_H

#include "core/util/compat.h"
#include "features/transfer/remote/stream.h"

#define STREAM_RETENTION_MS (INT64CONST(24) * 60 * 60 * 1000)

static inline bool
shard_is(const Json *shard, const char *flag)
{
	return json_get_bool(shard, flag, false);
}

static inline void
shard_mark(Json *shard, const char *flag)
{
	json_set(shard, flag, json_new_bool(true));
}

static inline int64
shard_synced_to(const Json *shard)
{
	return json_get_integer(shard, "synced_to", 0);
}

static inline Json *
stream_shards(const RemoteStream *stream)
{
	return json_ensure(stream->state, "shards", JSON_OBJECT);
}

/*
 * Returns NULL if the shard has no parent, or if the parent has not been
 * listed.
 */
extern Json *shard_parent(const Json *shards, const Json *shard);

/*
 * Lists the shards into the state, and sets its status, listed_at and
 * enabled_at.
 */
extern void stream_list_shards(const RemoteStream *stream);

/* Is the stream disabled, and has every shard been listed? */
extern bool stream_listing_is_final(const RemoteStream *stream);

/* Notes that all of a shard's ancestors, listed or not, predate our start. */
extern void shard_pass_over_ancestors(const RemoteStream *stream, Json *shard);

/* Records why changes may have been missed. */
extern void stream_note_gap(const RemoteStream *stream, const char *reason);

extern NORETURN void stream_raise_trimmed(const RemoteStream *stream,
										  Str shard_id);

#endif
