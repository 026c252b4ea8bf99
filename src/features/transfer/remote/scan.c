/*
 * Scans a remote table.
 *
 * A round asks for about a second's worth of capacity, and the next round
 * waits until the rate has covered it.  Throttling halves the rate, which then
 * recovers.  A throttled page is asked for again in a later round, and
 * smaller.  We raise no error for it, since that would undo the pages that the
 * source has already charged for.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/item/typed.h"
#include "core/util/backoff.h"
#include "core/util/exception.h"
#include "core/util/wall_clock.h"
#include "features/remote/call.h"
#include "features/remote/reply.h"
#include "features/transfer/remote/scan.h"

#define MAX_SEGMENTS 32
#define READ_UNIT_BYTES 4096
#define MAX_PAGE_ITEMS 10000

/*
 * The pause after throttling.  It doubles while even the smallest pages are
 * throttled.
 */
#define THROTTLED_BACKOFF ((Backoff){200, 6400})

typedef struct RoundTally
{
	int64 pages;
	int64 items;
	int64 bytes;
	int64 units;
	int64 throttles;
} RoundTally;

static void
check_range(const Json *options, const char *name, int max)
{
	int64 value = json_get_integer(options, name, 0);

	if (value < 1 || value > max)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be from 1 to %d", name, max));
}

void
remote_scan_check_options(Json *options)
{
	if (!json_get(options, "table_name") || !json_get(options, "server"))
		validation_error("table_name and server must not be null");
	check_range(options, "segments", MAX_SEGMENTS);
	check_range(options, "max_read_units", PG_INT32_MAX);
	if (json_get(options, "source_table") == NULL)
		json_set(options, "source_table", json_get(options, "table_name"));
}

static int64
total(const RemoteScan *scan, const char *name)
{
	return json_get_integer(scan->state, name, 0);
}

static void
add_to_total(const RemoteScan *scan, const char *name, int64 amount)
{
	json_set_integer(scan->state, name, total(scan, name) + amount);
}

int64
remote_scan_items(const RemoteScan *scan)
{
	return total(scan, "items");
}

int64
remote_scan_throttles(const RemoteScan *scan)
{
	return total(scan, "throttles");
}

bool
remote_scan_is_done(const RemoteScan *scan)
{
	const Json *segments = json_get(scan->state, "segments");

	return segments != NULL && segments->count == 0;
}

long
remote_scan_pause(const RemoteScan *scan)
{
	int64 left = total(scan, "next_round") - wall_clock();

	return Max(left, 0);
}

bool
remote_scan_is_starved(const RemoteScan *scan)
{
	return total(scan, "starved_rounds") >= scan->remote->max_attempts;
}

static int64
max_rate(const RemoteScan *scan)
{
	return json_get_integer(scan->options, "max_read_units", 1);
}

static int64
current_rate(const RemoteScan *scan)
{
	return json_get_integer(scan->state, "rate", max_rate(scan));
}

/* Returns the next request of each segment that has more to give. */
static const Json *
open_segments(const RemoteScan *scan)
{
	int64 count = json_get_integer(scan->options, "segments", 1);
	Json *segments = json_get(scan->state, "segments");

	if (segments != NULL)
		return segments;
	segments = json_new(JSON_ARRAY);
	for (int i = 0; i < count; i++)
	{
		Json *request = json_append(segments, json_new(JSON_OBJECT));

		json_put(request, "TableName",
				 json_get(scan->options, "source_table"));
		json_put(request, "ConsistentRead", json_new_bool(true));
		json_put(request, "Segment", json_new_integer(i));
		json_put(request, "TotalSegments", json_new_integer(count));
	}
	return segments;
}

static int64
item_bytes(const RemoteScan *scan)
{
	int64 items = total(scan, "items");

	return 1 + (items > 0 ? total(scan, "bytes") / items : READ_UNIT_BYTES);
}

static int64
page_limit(const RemoteScan *scan, int segments)
{
	int64 limit = current_rate(scan) * READ_UNIT_BYTES / Max(segments, 1) /
				  item_bytes(scan);

	return Min(Max(limit, 1), MAX_PAGE_ITEMS);
}

/* Returns the page's LastEvaluatedKey, or NULL. */
static const Json *
read_page(const RemoteScan *scan, const Json *reply, RoundTally *tally)
{
	const Json *items = remote_required(reply, "Items", JSON_ARRAY);
	int64 bytes = 0;

	for (int i = 0; i < items->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		scan->visit(items->elements[i], scan->context);
		bytes += item_size(typed_parse_item(items->elements[i]));
	}
	tally->items += items->count;
	tally->bytes += bytes;
	tally->units += Max((bytes + READ_UNIT_BYTES - 1) / READ_UNIT_BYTES, 1);
	tally->pages++;
	return remote_optional(reply, "LastEvaluatedKey", JSON_OBJECT);
}

/*
 * Reads a segment's page, and moves its request past that page.  Returns false
 * at the segment's end.
 */
static bool
advance_segment(const RemoteScan *scan, Json *segment, RemoteCall *call,
				RoundTally *tally, MemoryContext page_memory)
{
	MemoryContext outer = MemoryContextSwitchTo(page_memory);
	RemoteResult result = remote_call_finish_unless_throttled(call);
	const Json *last = NULL;

	if (result.is_throttled)
		tally->throttles++;
	else if (result.reply == NULL)
		remote_call_raise(call);
	else
		last = read_page(scan, result.reply, tally);
	MemoryContextSwitchTo(outer);

	if (last == NULL || last->count == 0)
		return result.is_throttled;
	json_set(segment, "ExclusiveStartKey", json_copy(last));
	return true;
}

static void
settle_round(const RemoteScan *scan, int segments, const RoundTally *tally,
			 int64 started)
{
	int64 limit = page_limit(scan, segments);
	int64 asked = segments * limit * item_bytes(scan) / READ_UNIT_BYTES;
	int64 rate = current_rate(scan);
	int64 starved = total(scan, "starved_rounds");
	int64 pause = 0;

	starved = tally->pages == 0 && limit == 1 ? starved + 1 : 0;
	if (tally->throttles > 0)
	{
		/*
		 * Halve what the pages really asked for, since a rate far above that
		 * would take long to matter.
		 */
		rate = Max(Min(rate, asked + 1) / 2, 1);
		pause = backoff_pause(THROTTLED_BACKOFF, starved);
	}
	else
		rate = Min(rate + 1 + rate / 8, max_rate(scan));
	json_set_integer(scan->state, "rate", rate);
	json_set_integer(scan->state, "starved_rounds", starved);
	json_set_integer(scan->state, "next_round",
					 started + Max(pause, 1000 * tally->units / rate));
	add_to_total(scan, "items", tally->items);
	add_to_total(scan, "bytes", tally->bytes);
	add_to_total(scan, "throttles", tally->throttles);
}

void
remote_scan_round(const RemoteScan *scan)
{
	const Json *segments = open_segments(scan);
	Json *unfinished = json_new(JSON_ARRAY);
	RemoteCall **calls = palloc(segments->count * sizeof(RemoteCall *));
	MemoryContext page_memory = AllocSetContextCreate(CurrentMemoryContext,
													  "dynamo page",
													  ALLOCSET_DEFAULT_SIZES);
	int64 started = wall_clock();
	RoundTally tally = {0};

	for (int i = 0; i < segments->count; i++)
	{
		json_set_integer(segments->elements[i], "Limit",
						 page_limit(scan, segments->count));
		calls[i] = remote_call_start(scan->remote, "Scan",
									 segments->elements[i]);
	}
	for (int i = 0; i < segments->count; i++)
	{
		if (advance_segment(scan, segments->elements[i], calls[i], &tally,
							page_memory))
			json_append(unfinished, segments->elements[i]);
		MemoryContextReset(page_memory);
	}
	MemoryContextDelete(page_memory);
	json_set(scan->state, "segments", unfinished);
	settle_round(scan, segments->count, &tally, started);
}
