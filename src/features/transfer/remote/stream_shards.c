/*
 * Lists the shards of a remote table's stream.
 *
 * A listing is no snapshot: it comes in pages, and may lag.  So a shard can
 * show before its parent does, or as open beside its children.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "core/util/wall_clock.h"
#include "features/remote/call.h"
#include "features/remote/reply.h"
#include "features/transfer/remote/stream_shards.h"

/* DynamoDB allows 10 calls of DescribeStream a second. */
#define DESCRIBE_INTERVAL_MS 100

/*
 * We allow a shard this many listings, and this long, to appear after its
 * child or its sibling.
 */
#define LAG_LISTINGS 10
#define LAG_MS 10000

static Json *
find_shard(const Json *shards, const Json *id)
{
	return id ? json_get(shards, str_to_cstring(id->text)) : NULL;
}

Json *
shard_parent(const Json *shards, const Json *shard)
{
	return find_shard(shards, json_get(shard, "parent"));
}

void
stream_note_gap(const RemoteStream *stream, const char *reason)
{
	json_set(stream->state, "gap", json_new_cstring(reason));
}

void
stream_raise_trimmed(const RemoteStream *stream, Str shard_id)
{
	ereport(ERROR,
			errexception(EXC_TRIMMED_DATA,
						 "The source's stream was trimmed before shard %s was "
						 "read, so changes may be lost",
						 exception_excerpt(shard_id)),
			errhint("Delete the local table, and migrate from server \"%s\" "
					"again.",
					stream->remote->server));
}

static const Json *
describe_page(const RemoteStream *stream, const Json *request)
{
	int64 due = json_get_integer(stream->state, "described_at", 0) +
				DESCRIBE_INTERVAL_MS;
	int64 latest = wall_clock() + DESCRIBE_INTERVAL_MS;
	const Json *reply;

	/* The clock may have been set back. */
	due = Min(due, latest);
	for (int64 left; (left = due - wall_clock()) > 0;)
		monotonic_sleep(left);
	reply = remote_call(stream->remote, "DescribeStream", request);
	json_set_integer(stream->state, "described_at", wall_clock());
	return remote_required(reply, "StreamDescription", JSON_OBJECT);
}

/*
 * Returns the descriptions of all shards, and notes the stream's status in the
 * state.
 */
static const Json *
describe_shards(const RemoteStream *stream)
{
	Json *request = json_new(JSON_OBJECT);
	Json *all = json_new(JSON_ARRAY);

	json_put(request, "StreamArn", stream->arn);
	do
	{
		const Json *page = describe_page(stream, request);
		const Json *shards = remote_optional(page, "Shards", JSON_ARRAY);

		for (int i = 0; shards != NULL && i < shards->count; i++)
			json_append(all, shards->elements[i]);
		json_set(stream->state, "status",
				 remote_required(page, "StreamStatus", JSON_STRING));
		json_set(request, "ExclusiveStartShardId",
				 remote_optional(page, "LastEvaluatedShardId", JSON_STRING));
	} while (request->count > 1);
	return all;
}

/*
 * Shards are kept well past the retention, since one forgotten too soon might
 * be listed again and taken for new.
 */
static void
forget_old_shards(Json *shards)
{
	int64 cutoff = wall_clock() - 3 * STREAM_RETENTION_MS;
	int kept = 0;

	for (int i = 0; i < shards->count; i++)
	{
		const Json *shard = shards->members[i].value;

		if (shard_is(shard, "listed") || !shard_is(shard, "finished") ||
			!shard_is(shard, "has_child") || shard_synced_to(shard) > cutoff)
			shards->members[kept++] = shards->members[i];
	}
	shards->count = kept;
}

static Json *
add_shard(Json *shards, const Json *id)
{
	Json *shard = json_put_str(shards, id->text, json_new(JSON_OBJECT));

	json_set_integer(shard, "synced_to", wall_clock());
	return shard;
}

/*
 * If an ancestor were listed later and then read, its old items would replace
 * newer ones.
 */
void
shard_pass_over_ancestors(const RemoteStream *stream, Json *shard)
{
	Json *shards = stream_shards(stream);
	const Json *id;

	while ((id = json_get(shard, "parent")) != NULL)
	{
		json_set(shard, "parent", NULL);
		shard = find_shard(shards, id);
		if (shard == NULL)
			shard = add_shard(shards, id);

		/*
		 * We have read this ancestor, because the shards that link it to ours
		 * were listed after it.
		 */
		if (json_get(shard, "after") != NULL)
			stream_note_gap(stream, "an old shard was read out of order");
		shard_mark(shard, "closed");
		shard_mark(shard, "predates");
		shard_mark(shard, "finished");
		shard_mark(shard, "has_child");
	}
}

static void
note_shard(const RemoteStream *stream, const Json *description)
{
	const Json *id = remote_required(description, "ShardId", JSON_STRING);
	const Json *range = json_get(description, "SequenceNumberRange");
	Json *shards = stream_shards(stream);
	Json *shard = find_shard(shards, id);

	if (shard == NULL || shard_is(shard, "predates"))
		json_set(shard ? shard : add_shard(shards, id), "parent",
				 remote_optional(description, "ParentShardId", JSON_STRING));
	if (shard == NULL)
	{
		shard = find_shard(shards, id);
		json_set(shard, "first",
				 remote_optional(range, "StartingSequenceNumber",
								 JSON_STRING));
		json_set(stream->state, "same_listings", NULL);
		if (json_get(shard, "parent") != NULL)
			json_set_integer(stream->state, "child_listed_at", wall_clock());
	}

	shard_mark(shard, "listed");
	if (json_get(range, "EndingSequenceNumber") == NULL)
		return;
	shard_mark(shard, "closed");
	if (json_member_is(stream->state, "status", "ENABLED"))
		shard_mark(shard, "needs_child");
}

static void
wait_for_parent(const RemoteStream *stream, Json *orphan)
{
	int64 listings = json_get_integer(orphan, "orphan_listings", 0) + 1;

	/*
	 * The orphan has not been read, so its synced_to is still the time when it
	 * was first listed.
	 */
	if (listings > LAG_LISTINGS &&
		wall_clock() - shard_synced_to(orphan) > LAG_MS)
		stream_raise_trimmed(stream, json_get(orphan, "parent")->text);
	json_set_integer(orphan, "orphan_listings", listings);
}

static void
link_to_parent(const RemoteStream *stream, Json *shard)
{
	Json *parent = shard_parent(stream_shards(stream), shard);

	if (parent != NULL)
		shard_mark(parent, "has_child");
	else if (json_get(shard, "parent") != NULL)
		wait_for_parent(stream, shard);

	/*
	 * The parent has been trimmed from the stream, and so may some of this
	 * shard's records.
	 */
	if (parent != NULL && !shard_is(parent, "listed"))
		stream_note_gap(stream, "a shard may have been trimmed before it was "
								"read");
}

static void
count_listing(Json *state, const char *name)
{
	json_set_integer(state, name, json_get_integer(state, name, 0) + 1);
}

static void
note_status(const RemoteStream *stream, int64 asked_at)
{
	Json *state = stream->state;

	if (json_member_is(state, "status", "ENABLED"))
		json_set_integer(state, "enabled_at", asked_at);
	if (json_member_is(state, "status", "DISABLED"))
		count_listing(state, "disabled_listings");
	count_listing(state, "same_listings");
	json_set_integer(state, "listed_at", wall_clock());
}

void
stream_list_shards(const RemoteStream *stream)
{
	int64 asked_at = wall_clock();
	const Json *listed = describe_shards(stream);
	Json *shards = stream_shards(stream);

	for (int i = 0; i < shards->count; i++)
		json_set(shards->members[i].value, "listed", NULL);
	for (int i = 0; i < listed->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		note_shard(stream, listed->elements[i]);
	}
	for (int i = 0; i < shards->count; i++)
	{
		if (shard_is(shards->members[i].value, "predates"))
			shard_pass_over_ancestors(stream, shards->members[i].value);
	}
	for (int i = 0; i < shards->count; i++)
		link_to_parent(stream, shards->members[i].value);
	forget_old_shards(shards);
	note_status(stream, asked_at);
}

/*
 * The second DISABLED listing is sure to have begun after the stream was
 * disabled.  A missing parent or only child shows in the lineage, but nothing
 * says how many children a shard has, so a sibling must be given time to be
 * listed.
 */
bool
stream_listing_is_final(const RemoteStream *stream)
{
	const Json *state = stream->state;

	return json_get_integer(state, "disabled_listings", 0) >= 2 &&
		   json_get_integer(state, "same_listings", 0) >= LAG_LISTINGS &&
		   json_get_integer(state, "listed_at", 0) >=
			   json_get_integer(state, "child_listed_at", 0) + LAG_MS;
}
