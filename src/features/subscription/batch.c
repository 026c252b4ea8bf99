/*
 * A batch of records for one lane.
 *
 * The records are kept as the event's text, which is what Lambda's limit
 * measures, and takes the least memory while a reply is awaited.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/item/json_text.h"
#include "features/subscription/batch.h"

#define MAX_EVENT_BYTES (6 * 1024 * 1024)
#define EVENT_START "{\"Records\":["
#define EVENT_END "]}"

Batch
batch_new(int limit)
{
	Batch batch = {.limit = limit,
				   .bytes = (int) strlen(EVENT_START EVENT_END) - 1,
				   .entries = palloc(limit * sizeof(BatchEntry))};

	initStringInfo(&batch.event);
	appendStringInfoString(&batch.event, EVENT_START EVENT_END);
	return batch;
}

static void
keep(Batch *batch, const Json *record, const StringInfoData *text,
	 BatchEntry entry)
{
	StringInfo event = &batch->event;

	event->len -= (int) strlen(EVENT_END);
	if (batch->count > 0)
		appendStringInfoChar(event, ',');
	entry.start = event->len;
	entry.length = text->len;
	entry.sequence_number =
		MemoryContextStrdup(GetMemoryChunkContext(batch->entries),
							json_get_cstring(json_get(record, "dynamodb"),
											 "SequenceNumber"));
	batch->entries[batch->count] = entry;
	appendBinaryStringInfo(event, text->data, text->len);
	appendStringInfoString(event, EVENT_END);
}

/* A record that is too large for any event goes alone. */
bool
batch_add(Batch *batch, const Json *record, BatchEntry entry)
{
	StringInfoData text;

	Assert(!batch->is_full);
	initStringInfo(&text);
	json_write(&text, record);
	batch->is_full = batch->count > 0 &&
					 batch->bytes + 1 + text.len > MAX_EVENT_BYTES;
	if (batch->is_full)
		return false;

	if (!batch->only_counts)
		keep(batch, record, &text, entry);
	if (batch->count == 0)
		batch->first_committed_at = entry.committed_at;
	batch->bytes += 1 + text.len;
	batch->is_full = ++batch->count == batch->limit;
	pfree(text.data);
	return true;
}

Str
batch_event(const Batch *batch)
{
	Assert(batch->count > 0 && !batch->only_counts);
	return (Str){batch->event.data, batch->event.len};
}

Json *
batch_record(const Batch *batch, int index)
{
	const BatchEntry *entry = &batch->entries[index];

	return json_read((Str){batch->event.data + entry->start, entry->length});
}

/* The numbers have no leading zeros. */
static int
compare_numbers(Str a, Str b)
{
	return a.len != b.len ? a.len - b.len : str_compare(a, b);
}

int
batch_find(const Batch *batch, Str sequence_number)
{
	int low = 0;
	int high = batch->count;

	while (low < high)
	{
		int middle = (low + high) / 2;
		Str number = str_from_cstring(batch->entries[middle].sequence_number);

		if (compare_numbers(number, sequence_number) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < batch->count && str_is(sequence_number,
										batch->entries[low].sequence_number) ?
			   low :
			   -1;
}
