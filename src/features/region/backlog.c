/*
 * Bounds each table's part of the inbox.
 *
 * A limit is a report with these members:
 *
 * Members	empty, so that version 1.0 takes it for an answer without news
 * Room		how many more bytes of the table's writes the recipient may send
 * Lasts	for how many milliseconds that holds; 0 lifts the limit
 *
 * Limits are sent without opening the table and obeyed as they arrive, so they
 * work while the table is locked or behind in either region.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/table/backlog_pool.h"
#include "core/table/backpressure.h"
#include "core/task/round.h"
#include "core/util/monotonic.h"
#include "core/util/statement.h"
#include "features/region/backlog.h"
#include "features/region/feature.h"
#include "features/region/link.h"
#include "features/region/message.h"

/*
 * A flow's share is one of this many parts of dynamo.replica_inbox_size, or
 * less if the shares would add up to over half of it.
 */
#define LEAST_SHARES 16

/* A large inbox is measured less often, to leave the time for applying it. */
#define MESSAGES_PER_MILLISECOND_OF_PAUSE 200
#define LONGEST_PAUSE_MILLISECONDS 5000

/* A limit outlasts so many measurements, and then this delay on the way. */
#define MISSED_MEASUREMENTS 3
#define DELAY_MILLISECONDS 2000

/* The writes in the inbox that one region has sent for one table. */
typedef struct InboxFlow
{
	char *table_name;
	char *table_id;
	char *sender;
	int64 bytes;
	int64 messages;
} InboxFlow;

/* A limit that another region has set on a table here. */
typedef struct SendLimit
{
	int64 room;
	int64 until; /* by monotonic_now() */
} SendLimit;

static BacklogPool limits;

/* The InboxFlows that were limited at the last measurement. */
static List *limited;
static MemoryContext limited_memory;

static int64 next_measurement;

void
region_backlog_init(void)
{
	backlog_pool_request(&limits, "dynamo regions' limits", sizeof(SendLimit));
}

static bool
collect_flow(TupleTableSlot *row, void *flows)
{
	InboxFlow *flow = palloc(sizeof(InboxFlow));

	*flow = (InboxFlow){TextDatumGetCString(row->tts_values[0]),
						TextDatumGetCString(row->tts_values[1]),
						TextDatumGetCString(row->tts_values[2]),
						DatumGetInt64(row->tts_values[3]),
						DatumGetInt64(row->tts_values[4])};
	*(List **) flows = lappend(*(List **) flows, flow);
	return true;
}

static List *
measure_flows(void)
{
	List *flows = NIL;

	statement_run_internal(psprintf("SELECT table_name, table_id, sender, "
									"sum(pg_column_size(body) + %d), count(*) "
									"FROM dynamo_internal.region_inbox "
									"WHERE kind <> 'r' GROUP BY 1, 2, 3",
									INBOX_ROW_OVERHEAD),
						   NULL, collect_flow, &flows);
	return flows;
}

static int64
pause_after_measuring(const List *flows)
{
	const ListCell *cell;
	int64 messages = 0;

	foreach(cell, flows)
		messages += ((const InboxFlow *) lfirst(cell))->messages;
	return Min(messages / MESSAGES_PER_MILLISECOND_OF_PAUSE,
			   LONGEST_PAUSE_MILLISECONDS);
}

static void
send_limit(const InboxFlow *flow, int64 room, int64 lasts)
{
	Envelope envelope = envelope_make(flow->table_name, flow->table_id,
									  link_home(), list_make1(flow->sender));
	Json *report = json_object_with("Members", json_new(JSON_ARRAY));

	json_put(report, "Room", json_new_integer(room));
	json_put(report, "Lasts", json_new_integer(lasts));
	outbox_add(&envelope, (Message){MESSAGE_REPORT, json_to_jsonb(report)});
}

static bool
has_flow(const List *flows, const InboxFlow *wanted)
{
	const ListCell *cell;

	foreach(cell, flows)
	{
		const InboxFlow *flow = lfirst(cell);

		if (strcmp(flow->table_id, wanted->table_id) == 0 &&
			strcmp(flow->sender, wanted->sender) == 0)
			return true;
	}
	return false;
}

static void
remember_limited(const List *flows)
{
	MemoryContext outer;
	const ListCell *cell;

	if (limited_memory == NULL)
		limited_memory = AllocSetContextCreate(TopMemoryContext,
											   "dynamo limited flows",
											   ALLOCSET_SMALL_SIZES);
	limited = NIL;
	MemoryContextReset(limited_memory);
	outer = MemoryContextSwitchTo(limited_memory);
	foreach(cell, flows)
	{
		const InboxFlow *flow = lfirst(cell);
		InboxFlow *copy = palloc(sizeof(InboxFlow));

		*copy = (InboxFlow){pstrdup(flow->table_name), pstrdup(flow->table_id),
							pstrdup(flow->sender)};
		limited = lappend(limited, copy);
	}
	MemoryContextSwitchTo(outer);
}

/*
 * A flow is limited from half its share on, so that it slows down before it
 * has to stop.  If this process forgets to lift a limit, that runs out.
 */
static void
send_limits(void *unused)
{
	List *flows = measure_flows();
	int64 pause = pause_after_measuring(flows);
	int64 lasts = MISSED_MEASUREMENTS * (pause + setting_replica_interval) +
				  DELAY_MILLISECONDS;
	int64 share = setting_replica_inbox_size * (int64) 1024 /
				  Max(LEAST_SHARES, 2 * list_length(flows));
	ListCell *cell;

	next_measurement = monotonic_now() + pause;
	foreach(cell, flows)
	{
		const InboxFlow *flow = lfirst(cell);

		if (flow->bytes >= share / 2)
			send_limit(flow, Max(share - flow->bytes, 0), lasts);
		else
			flows = foreach_delete_current(flows, cell);
	}
	foreach(cell, limited)
	{
		if (!has_flow(flows, lfirst(cell)))
			send_limit(lfirst(cell), 0, 0);
	}
	remember_limited(flows);
}

void
region_backlog_send_limits(Work *work)
{
	if (monotonic_now() >= next_measurement)
		(void) task_transaction(work, send_limits, NULL);
}

uint64
region_backlog_key(const char *table_id, const char *region)
{
	uint64 seed = hash_bytes((const unsigned char *) region,
							 (int) strlen(region));

	return hash_bytes_extended((const unsigned char *) table_id,
							   (int) strlen(table_id), seed);
}

bool
region_backlog_take_limit(const char *table_id, const char *sender,
						  const Jsonb *report)
{
	const Json *json = json_from_jsonb(report);
	uint64 key = region_backlog_key(table_id, sender);
	SendLimit limit = {json_get_integer(json, "Room", -1),
					   monotonic_now() + json_get_integer(json, "Lasts", 0)};

	if (limit.room < 0)
		return false;
	*(SendLimit *) backlog_pool_lock(&limits, key) = limit;
	backlog_pool_unlock(key);
	return true;
}

void
region_backlog_charge(uint64 key, const Jsonb *body)
{
	SendLimit *limit = backlog_pool_lock(&limits, key);

	limit->room -= VARSIZE(body) + INBOX_ROW_OVERHEAD;
	backlog_pool_unlock(key);
}

static bool
has_room(const Pause *pause)
{
	SendLimit limit = *(SendLimit *) backlog_pool_lock(&limits,
													   pause->subject);

	backlog_pool_unlock(pause->subject);
	return limit.room > 0 || monotonic_now() >= limit.until;
}

void
region_backlog_await(const Table *table, uint64 key)
{
	(void) backpressure_wait(table, "another region", has_room, (int64) key);
}
