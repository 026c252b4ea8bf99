/*
 * Gathers a lane's next batch.
 *
 * Records are read a page at a time, and only the batch's text is kept.  A
 * filter or a policy may reject millions of records, so the reading also stops
 * after a while, to let other subscriptions have their turn.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/timestamp.h"

#include "core/util/monotonic.h"
#include "features/stream/log.h"
#include "features/stream/reader.h"
#include "features/subscription/filter.h"
#include "features/subscription/gather.h"
#include "features/subscription/snapshot.h"

/*
 * How long we read while the batch is empty, while a policy applies or a
 * filter rejects most records, and otherwise.
 */
#define EMPTY_MILLISECONDS 20
#define SPARSE_MILLISECONDS 200
#define DENSE_MILLISECONDS 1000

/* A filter may reject most of a page. */
#define LEAST_FILTERED_PAGE 100

/* A policy may take any time over a record, so its pages grow from this. */
#define FIRST_POLICY_PAGE 4

typedef struct Gathering
{
	const Subscription *subscription;
	const Stream *stream;
	BucketSet buckets;
	const RecordFilter *filter;
	Json *arn;
	bool has_policies;
	int page_limit;
	int64 last; /* the stream's last ordinal */
} Gathering;

/* A bucket is ahead of its lane if the parallelism has changed. */
static bool
is_due(const Gathering *gathering, int bucket, int64 position)
{
	return bucket_is_in(bucket, gathering->buckets) &&
		   position > gathering->subscription->positions[bucket];
}

static bool
is_wanted(const Record *record, void *gathering)
{
	return is_due(gathering, bucket_of(record->keys), record->ordinal);
}

/*
 * A snapshot's records are numbered as those of a stream just before this one,
 * so that they come before its changes.  A later snapshot uses the same
 * numbers, but has other event IDs.
 */
static Json *
snapshot_record_to_json(const Gathering *gathering, const Record *record)
{
	char *number = sequence_number(gathering->stream->id - 1,
								   record->ordinal - SNAPSHOT_START);
	Json *json = record_to_json(record, gathering->stream->view, number);

	json_set(json, "eventID",
			 record_event_id(
				 psprintf("%s %s", gathering->subscription->id, number)));
	return json;
}

static Json *
to_json(const Gathering *gathering, const Record *record)
{
	Json *json = record->ordinal < 0 ?
					 snapshot_record_to_json(gathering, record) :
					 reader_record_to_json(&(StreamReader){gathering->stream},
										   record);

	if (record->expired)
		json_set(json, "userIdentity", record_expiry_identity());
	json_put(json, "eventSourceARN", gathering->arn);
	return json;
}

/* Returns the records after *position, and moves that past them. */
static List *
read_page(Gathering *gathering, int64 *position, int limit)
{
	StreamReader reader = {gathering->stream, *position, .wants = is_wanted,
						   .wants_context = gathering};
	List *page;

	if (*position < 0)
		return snapshot_next_page(gathering->subscription, gathering->stream,
								  gathering->buckets, position, limit);
	page = reader_next_page(&reader, limit);
	*position = reader.after;
	return page;
}

static void
add_page(Gathering *gathering, Batch *batch)
{
	int room = batch->limit - batch->count;
	int wanted = gathering->filter ? Max(room, LEAST_FILTERED_PAGE) : room;
	int64 end = batch->through;
	List *page = read_page(gathering, &end,
						   Min(wanted, gathering->page_limit));
	ListCell *cell;

	gathering->page_limit = Min(2 * gathering->page_limit, PAGE_MAX_RECORDS);
	foreach(cell, page)
	{
		const Record *record = lfirst(cell);
		BatchEntry entry = {record->ordinal, bucket_of(record->keys),
							record->committed_at};
		const Json *json;

		if (!is_due(gathering, entry.bucket, entry.position))
			continue;
		json = to_json(gathering, record);
		if (!filter_matches(gathering->filter, json))
			continue;
		if (batch->is_full || !batch_add(batch, json, entry))
		{
			end = record->ordinal - 1;
			break;
		}
	}
	batch->through = end;
}

/* The batch has gone from position start to where it is now. */
static int
time_allowed(const Gathering *gathering, const Batch *batch, int64 start)
{
	int lanes = gathering->subscription->options.parallelism;

	if (batch->count == 0)
		return EMPTY_MILLISECONDS;
	return gathering->has_policies ||
				   batch->through - start > (int64) 2 * lanes * batch->count ?
			   SPARSE_MILLISECONDS :
			   DENSE_MILLISECONDS;
}

static int64
window_left(const Subscription *subscription, const Batch *batch)
{
	int window = subscription->options.batch_window;
	int64 age = TimestampDifferenceMilliseconds(batch->first_committed_at,
												GetCurrentTimestamp());

	return batch->is_full || batch->count == 0 ? 0 : Max(window - age, 0);
}

/* There is no need to count on once the window has closed. */
static bool
wants_more(const Gathering *gathering, const Batch *batch)
{
	if (batch->only_counts && batch->count > 0)
		return window_left(gathering->subscription, batch) > 0;
	return !batch->is_full;
}

static void
fill(Gathering *gathering, Batch *batch)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo page of records",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	int64 start = batch->through;
	int64 started_at = monotonic_now();

	while (batch->through < gathering->last && wants_more(gathering, batch))
	{
		add_page(gathering, batch);
		MemoryContextReset(memory);
		if (monotonic_now() - started_at >=
			time_allowed(gathering, batch, start))
			break;
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);
}

int
gather_limit(const Subscription *subscription, int lane)
{
	int64 limit = subscription->lanes[lane].batch_limit;
	int size = subscription->options.batch_size;

	return limit > 0 ? (int) Min(limit, size) : size;
}

static bool
tally_is_valid(const WindowTally *tally, const Subscription *subscription,
			   int lane)
{
	return tally->batch.limit == gather_limit(subscription, lane) &&
		   tally->revision == subscription->revision &&
		   tally->after == lane_position(subscription, lane);
}

int64
tally_delay(const WindowTally *tally, const Subscription *subscription,
			int lane, int64 last_ordinal)
{
	if (!tally_is_valid(tally, subscription, lane) || tally->batch.count == 0)
		return NEVER;
	return tally->batch.through < last_ordinal ?
			   0 :
			   window_left(subscription, &tally->batch);
}

/*
 * Returns whether the lane has a batch that need wait no longer.  The count
 * goes on in a copy, since an error may leave it half done.
 */
static bool
window_has_closed(Gathering *gathering, int lane, WindowTally *tally,
				  Batch *batch)
{
	const Subscription *subscription = gathering->subscription;
	WindowTally next = {subscription->revision, batch->through, *batch};

	next.batch.only_counts = true;
	if (tally_is_valid(tally, subscription, lane))
		next = *tally;
	fill(gathering, &next.batch);
	*tally = next;
	if (next.batch.count == 0)
		batch->through = next.batch.through;
	return next.batch.count > 0 && window_left(subscription, &next.batch) == 0;
}

void
gather_batch(const Subscription *subscription, int lane, const Stream *stream,
			 WindowTally *tally, Batch *batch)
{
	const DeliveryOptions *options = &subscription->options;
	bool has_policies = OidIsValid(stream->relid) &&
						check_enable_rls(stream->relid, InvalidOid, true) ==
							RLS_ENABLED;
	Gathering gathering = {
		.subscription = subscription,
		.stream = stream,
		.buckets = lane_buckets(subscription, lane),
		.filter = options->filter ? filter_compile(options->filter) : NULL,
		.arn = json_new_cstring(stream_arn(stream)),
		.has_policies = has_policies,
		.page_limit = has_policies ? FIRST_POLICY_PAGE : PAGE_MAX_RECORDS,
		.last = log_last_ordinal(stream->id),
	};

	if (options->batch_window == 0 || batch->through < 0 ||
		window_has_closed(&gathering, lane, tally, batch))
		fill(&gathering, batch);
}
