/* A stream record in the form that DynamoDB gives it in Kinesis. */
#include "postgres.h"

#include "core/item/json_text.h"
#include "core/util/digest.h"
#include "core/util/settings.h"
#include "core/util/wall_clock.h"
#include "features/kinesis/entry.h"

#define PARTITION_KEY_LENGTH 32
#define USECS_PER_MSEC 1000

static Str
json_text_of(const Json *json)
{
	StringInfoData text;

	initStringInfo(&text);
	json_write(&text, json);
	return (Str){text.data, text.len};
}

/*
 * It has a UUID's form, and is the same each time that the record is sent.  It
 * depends on the time, because a failover that loses commits gives their
 * ordinals to other changes, which consumers must not take for repeats.
 */
static char *
event_id(const Record *record)
{
	char *name = psprintf("%s " INT64_FORMAT,
						  sequence_number(record->stream_id, record->ordinal),
						  record->committed_at);
	const char *hex = digest_hex(str_from_cstring(name)).data;

	return psprintf("%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12,
					hex + 16, hex + 20);
}

static Json *
change_of(const Destination *destination, const Record *record)
{
	Json *change = json_new(JSON_OBJECT);
	int64 time = record->committed_at + UNIX_EPOCH_OFFSET;
	bool is_fine = destination->precision != NULL &&
				   strcmp(destination->precision, "MICROSECOND") == 0;

	json_put(change, "ApproximateCreationDateTime",
			 json_new_integer(is_fine ? time : time / USECS_PER_MSEC));
	if (is_fine)
		json_put(change, "ApproximateCreationDateTimePrecision",
				 json_new_cstring(destination->precision));
	json_put(change, "Keys", json_new_stored(record->keys));
	if (record->new_image != NULL)
		json_put(change, "NewImage", json_new_stored(record->new_image));
	if (record->old_image != NULL)
		json_put(change, "OldImage", json_new_stored(record->old_image));
	json_put(change, "SizeBytes", json_new_integer(record_size(record)));
	return change;
}

static Json *
event_of(const Destination *destination, const Record *record)
{
	Json *event = json_new(JSON_OBJECT);

	json_put(event, "awsRegion", json_new_cstring(setting_region));
	json_put(event, "eventID", json_new_cstring(event_id(record)));
	json_put(event, "eventName", json_new_cstring(event_name(record->event)));
	json_put(event, "userIdentity",
			 record->expired ? record_expiry_identity() : json_new(JSON_NULL));
	json_put(event, "recordFormat", json_new_cstring("application/json"));
	json_put(event, "tableName", json_new_cstring(destination->table_name));
	json_put(event, "dynamodb", change_of(destination, record));
	json_put(event, "eventSource", json_new_cstring("aws:dynamodb"));
	return event;
}

static void
omit_unless_fits(KinesisEntry *entry, Json *event, const char *image)
{
	Json *change = json_get(event, "dynamodb");

	if (entry_size(entry) <= ENTRY_SAFE_BYTES || !json_get(change, image))
		return;
	json_set(change, image, NULL);
	json_append(json_ensure(change, "OmittedImages", JSON_ARRAY),
				json_new_cstring(image));
	entry->data = json_text_of(event);
}

KinesisEntry *
entry_make(const Destination *destination, const Record *record, bool must_fit)
{
	KinesisEntry *entry = palloc(sizeof(KinesisEntry));
	Json *event = event_of(destination, record);
	Str digest = digest_hex(json_text_of(json_new_stored(record->keys)));

	*entry = (KinesisEntry){record->ordinal,
							{digest.data, PARTITION_KEY_LENGTH},
							json_text_of(event)};
	if (must_fit)
	{
		omit_unless_fits(entry, event, "OldImage");
		omit_unless_fits(entry, event, "NewImage");
	}
	return entry;
}
