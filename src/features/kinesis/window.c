/* The records that a destination is sending, and which of them Kinesis has. */
#include "postgres.h"

#include "features/kinesis/window.h"
#include "features/stream/log.h"

/*
 * This is well within PutRecords' limit.  It also leaves a record that Kinesis
 * may find too large alone in its window, so that a refusal points to it.
 */
#define WINDOW_MAX_BYTES ENTRY_SAFE_BYTES

typedef struct WindowReading
{
	RecordWindow *window;
	const Destination *destination;
	List *entries;
	int64 bytes;
} WindowReading;

static int
place_of(const RecordWindow *window, int64 ordinal)
{
	return (int) (ordinal - window->after - 1);
}

static bool
add_if_room(Record *record, void *context)
{
	WindowReading *reading = context;
	KinesisEntry *entry = entry_make(reading->destination, record, false);

	reading->bytes += entry_size(entry);
	if (reading->entries != NIL && reading->bytes > WINDOW_MAX_BYTES)
		return false;
	reading->entries = lappend(reading->entries, entry);
	return list_length(reading->entries) < WINDOW_MAX_RECORDS;
}

static int
newest_of_item(const List *entries, int place)
{
	Str key = ((const KinesisEntry *) list_nth(entries, place))->partition_key;
	int newest = list_length(entries) - 1;

	while (!str_equal(key, ((const KinesisEntry *) list_nth(entries, newest))
							   ->partition_key))
		newest--;
	return newest;
}

static List *
move_on(RecordWindow *window, const Destination *destination)
{
	WindowReading reading = {window, destination};

	log_read(destination->stream_id, destination->checkpoint, add_if_room,
			 &reading);
	*window = (RecordWindow){destination->checkpoint,
							 list_length(reading.entries)};
	for (int i = 0; i < window->count; i++)
	{
		window->pending[i] = true;
		window->newest[i] = (int16) newest_of_item(reading.entries, i);
	}
	return reading.entries;
}

static bool
is_pending(Record *record, void *context)
{
	const RecordWindow *window = ((const WindowReading *) context)->window;

	return window->pending[place_of(window, record->ordinal)];
}

static bool
add_if_pending(Record *record, void *context)
{
	WindowReading *reading = context;
	const RecordWindow *window = reading->window;

	if (is_pending(record, context))
		reading->entries = lappend(reading->entries,
								   entry_make(reading->destination, record,
											  window->must_shrink));
	return record->ordinal < window->after + window->count;
}

List *
window_read(RecordWindow *window, const Destination *destination)
{
	WindowReading reading = {window, destination};

	if (destination->checkpoint < window->after ||
		destination->checkpoint >= window->after + window->count)
		return move_on(window, destination);
	log_read_some(destination->stream_id, destination->checkpoint, is_pending,
				  add_if_pending, &reading);
	return reading.entries;
}

static int
count_pending(const RecordWindow *window)
{
	int count = 0;

	for (int i = 0; i < window->count; i++)
		count += window->pending[i];
	return count;
}

/*
 * A record that failed will arrive after later ones of its item.  So the
 * item's newest record follows it again, and a consumer that applies records
 * as they come ends with the right item.
 */
bool
window_settle(RecordWindow *window, const List *entries, const bool *accepted)
{
	int before = count_pending(window);

	/* Going backwards, a failure comes after its item's newest record. */
	for (int i = list_length(entries) - 1; i >= 0; i--)
	{
		const KinesisEntry *entry = list_nth(entries, i);
		int place = place_of(window, entry->ordinal);

		window->pending[place] = !accepted[i];
		if (!accepted[i])
			window->pending[window->newest[place]] = true;
	}
	return count_pending(window) < before;
}

int64
window_checkpoint(const RecordWindow *window)
{
	int done = 0;

	while (done < window->count && !window->pending[done])
		done++;
	return window->after + done;
}
