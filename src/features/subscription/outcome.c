/*
 * What became of a batch, and what the subscription does about it.
 *
 * Without a limit, a lane tries the same records for ever.  With one, it
 * halves a batch that the handler rejects, without a pause, until one record
 * is left.  Only that record's failures count as attempts.  The batches then
 * double again, so a handler that rejects everything costs few calls for each
 * record.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/timestamp.h"

#include "core/item/json_text.h"
#include "core/util/backoff.h"
#include "features/subscription/dead_letters.h"
#include "features/subscription/outcome.h"
#include "features/subscription/snapshot.h"

#define FAILURES_MEMBER "batchItemFailures"
#define RETRY_BACKOFF ((Backoff){100, 60000})
#define MAX_ERROR_BYTES 4000

static DeliveryOutcome
outcome_of_failures(const Json *failures, const Batch *batch)
{
	int first = batch->count;

	for (int i = 0; i < failures->count; i++)
	{
		const Json *number = json_get(failures->elements[i], "itemIdentifier");
		int index = number != NULL && number->kind == JSON_STRING ?
						batch_find(batch, number->text) :
						-1;

		if (index < 0)
			return outcome_failure(OUTCOME_REJECTED, FAILURES_MEMBER
								   " names a record that is not in the batch");
		first = Min(first, index);
	}
	return (DeliveryOutcome){OUTCOME_REJECTED,
							 "the subscriber reported " FAILURES_MEMBER,
							 .has_culprit = true, .culprit = first,
							 .kept = first};
}

/* A reply that does not mention failures need not be JSON. */
DeliveryOutcome
outcome_of_reply(Str reply, const Batch *batch)
{
	const Json *json;
	const Json *failures;

	if (strstr(reply.data, "\"" FAILURES_MEMBER "\"") == NULL)
		return (DeliveryOutcome){OUTCOME_ACCEPTED};
	if ((json = json_try_read(reply)) == NULL)
		return outcome_failure(OUTCOME_REJECTED,
							   "the reply has " FAILURES_MEMBER
							   ", but is not JSON");
	failures = json_get(json, FAILURES_MEMBER);
	if (failures != NULL && failures->kind != JSON_ARRAY)
		return outcome_failure(OUTCOME_REJECTED,
							   FAILURES_MEMBER " is not a list");
	if (failures == NULL || failures->count == 0)
		return (DeliveryOutcome){OUTCOME_ACCEPTED};
	return outcome_of_failures(failures, batch);
}

/* A redriven record is safe in the dead letters, so one try is enough. */
static int
max_attempts_of(const DeliveryOptions *options, const Batch *batch)
{
	return batch->is_redrive ? Max(options->max_attempts, 1) :
							   options->max_attempts;
}

/* Returns how many records are too old, from the first up to the last such. */
static int
count_too_old(const DeliveryOptions *options, const Batch *batch)
{
	int max_age = options->max_record_age;
	TimestampTz now = GetCurrentTimestamp();
	int count = 0;

	while (max_age > 0 && count < batch->count &&
		   TimestampDifferenceExceeds(batch->entries[count].committed_at, now,
									  max_age))
		count++;
	return count;
}

static void
pause_lane(LaneState *lane, int64 earlier_pauses)
{
	lane->retry_at =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
									backoff_pause(RETRY_BACKOFF,
												  earlier_pauses));
}

/*
 * Halving gets past a batch that is too large, and delivers the records before
 * a bad one.
 */
static void
retry_for_ever(LaneState *lane, const DeliveryOptions *options)
{
	lane->batch_limit = Max(options->batch_size >> Min(lane->failures, 30), 1);
	lane->is_stuck = true;
	pause_lane(lane, lane->failures - 1);
}

static void
split(LaneState *lane, const DeliveryOutcome *outcome, const Batch *batch)
{
	int before_culprit = outcome->culprit - outcome->kept;

	lane->batch_limit = outcome->has_culprit ? Max(before_culprit, 1) :
											   batch->count / 2;
	lane->retry_at = GetCurrentTimestamp();
}

static bool
has_limit(const DeliveryOptions *options, const Batch *batch)
{
	return max_attempts_of(options, batch) > 0 || options->max_record_age > 0;
}

/* Notes a failure, and returns how many records to give up on. */
static int
fail(LaneState *lane, const DeliveryOutcome *outcome, const Batch *batch,
	 const DeliveryOptions *options)
{
	int max_attempts = max_attempts_of(options, batch);

	if (outcome->kept > 0 || (batch->count > 0 && lane->failures > 0 &&
							  lane->is_redriving != batch->is_redrive))
		*lane = (LaneState){0};
	lane->is_redriving = batch->is_redrive;
	lane->failures++;
	lane->is_stuck = false;
	if (!has_limit(options, batch) || batch->count == 0)
		retry_for_ever(lane, options);
	else if (outcome->kind == OUTCOME_UNREACHED)
	{
		lane->is_stuck = options->max_record_age == 0;
		pause_lane(lane, lane->failures - 1);
		return count_too_old(options, batch);
	}
	else if (batch->count > 1)
		split(lane, outcome, batch);
	else
	{
		lane->batch_limit = 1;
		pause_lane(lane, lane->attempts++);
		return (max_attempts > 0 && lane->attempts >= max_attempts) ||
			   count_too_old(options, batch) > 0;
	}
	return 0;
}

static void
succeed(LaneState *lane, const Batch *batch, const DeliveryOptions *options)
{
	int64 limit = has_limit(options, batch) ? 2 * lane->batch_limit : 0;

	*lane = (LaneState){.batch_limit = limit < options->batch_size ? limit :
																	 0};
}

/* Returns false, and changes the error, if there is no room for them. */
static bool
give_up(Subscription *subscription, LaneState *lane, BatchPart part,
		const char **error)
{
	if (!part.batch->is_redrive &&
		!dead_letters_have_room(subscription, part.count))
	{
		*error = psprintf("dynamo.max_dead_letters is reached, so the record "
						  "is tried again: %s",
						  *error);
		lane->is_stuck = true;
		return false;
	}
	dead_letters_add(subscription, part, *error, lane->attempts);
	if (!part.batch->is_redrive)
		subscription->total_dead_letters += part.count;
	*lane = (LaneState){.batch_limit = lane->batch_limit};
	return true;
}

/*
 * The checkpoint stays where the stream takes over for as long as any bucket
 * is in the snapshot.
 */
static void
advance(Subscription *subscription, BucketSet buckets, int64 through)
{
	int64 before = position_of(subscription, ALL_BUCKETS);
	int64 least;

	for (int bucket = 0; bucket < BUCKET_COUNT; bucket++)
	{
		if (bucket_is_in(bucket, buckets))
			subscription->positions[bucket] =
				Max(subscription->positions[bucket], through);
	}
	least = position_of(subscription, ALL_BUCKETS);
	if (before < 0 && least > before)
	{
		snapshot_forget(subscription, before, least);
		subscription->snapshot_left =
			least < 0 ? subscription->snapshot_left - (least - before) : 0;
	}
	subscription->checkpoint = Max(subscription->checkpoint, least);
}

/* Returns the lane's position once so many of the records are done with. */
static int64
position_after(const Batch *batch, int count)
{
	return count < batch->count ? batch->entries[count].position - 1 :
								  batch->through;
}

static bool
has_moved(const Subscription *before, const Subscription *now,
		  BucketSet buckets)
{
	for (int bucket = 0; bucket < BUCKET_COUNT; bucket++)
	{
		if (bucket_is_in(bucket, buckets) &&
			before->positions[bucket] != now->positions[bucket])
			return true;
	}
	return false;
}

static const char *
clipped(const char *error)
{
	return pnstrdup(error,
					pg_mbcliplen(error, (int) strlen(error), MAX_ERROR_BYTES));
}

/*
 * If the subscription was altered meanwhile, what was accepted stays
 * delivered, but a failure says nothing about its new options.
 */
bool
outcome_apply(const DeliveryOutcome *outcome, const Batch *batch, int lane,
			  const Subscription *before, Subscription *now)
{
	BucketSet buckets = lane_buckets(before, lane);
	bool is_accepted = outcome->kind == OUTCOME_ACCEPTED;
	bool is_altered = now->revision != before->revision;
	int delivered = is_accepted ? batch->count : outcome->kept;
	int given_up = 0;
	const char *error = NULL;
	TimestampTz at = GetCurrentTimestamp();

	if (has_moved(before, now, buckets))
		return false;
	if (is_accepted && !is_altered)
		succeed(&now->lanes[lane], batch, &now->options);
	else if (!is_altered)
	{
		error = clipped(outcome->error);
		given_up = fail(&now->lanes[lane], outcome, batch, &now->options);
	}
	if (given_up > 0 &&
		!give_up(now, &now->lanes[lane], (BatchPart){batch, given_up}, &error))
		given_up = 0;

	if (!batch->is_redrive && (is_accepted || batch->count > 0))
		advance(now, buckets, position_after(batch, delivered + given_up));
	subscription_store_progress(now, at, delivered > 0, error);

	/* A function may have discarded the dead letters that it was given. */
	return !batch->is_redrive || delivered == 0 ||
		   dead_letters_delete(now, (BatchPart){batch, delivered}) ||
		   subscription_is_changed_here(now->id);
}
