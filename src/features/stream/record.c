/* Converts a stream record to DynamoDB's JSON. */
#include "postgres.h"

#include "core/item/stored.h"
#include "core/util/digest.h"
#include "core/util/settings.h"
#include "core/util/wall_clock.h"
#include "features/stream/record.h"

#define EVENT_ID_LENGTH 32

const char *
event_name(EventKind event)
{
	if (event == EVENT_INSERT)
		return "INSERT";
	return event == EVENT_MODIFY ? "MODIFY" : "REMOVE";
}

const Jsonb *
record_keys_of(const Stream *stream, const Jsonb *item)
{
	Value *keys = value_new(VALUE_M, stream->key_count);

	for (int i = 0; i < stream->key_count; i++)
	{
		Str name = stream->key_names[i];
		const Value *value = stored_decode(stored_attribute(item, name));

		if (value == NULL)
			return NULL;
		keys->attributes[i] = (NamedValue){name, value};
	}
	map_sort(keys);
	return stored_from_item(keys);
}

Json *
record_event_id(const char *identity)
{
	Str digest = digest_hex(str_from_cstring(identity));

	return json_new_string((Str){digest.data, EVENT_ID_LENGTH});
}

Json *
record_expiry_identity(void)
{
	Json *identity = json_new(JSON_OBJECT);

	json_put(identity, "type", json_new_cstring("Service"));
	json_put(identity, "principalId", json_new_cstring(EXPIRY_PRINCIPAL));
	return identity;
}

int64
record_size(const Record *record)
{
	return stored_item_size(record->keys) +
		   (record->old_image ? stored_item_size(record->old_image) : 0) +
		   (record->new_image ? stored_item_size(record->new_image) : 0);
}

static Json *
change_to_json(const Record *record, ViewType view, const char *number)
{
	Json *json = json_new(JSON_OBJECT);

	json_put(json, "ApproximateCreationDateTime",
			 json_new_integer((record->committed_at + UNIX_EPOCH_OFFSET) /
							  USECS_PER_SEC));
	json_put(json, "Keys", json_new_stored(record->keys));
	if (record->new_image != NULL)
		json_put(json, "NewImage", json_new_stored(record->new_image));
	if (record->old_image != NULL)
		json_put(json, "OldImage", json_new_stored(record->old_image));
	json_put(json, "SequenceNumber", json_new_cstring(number));
	json_put(json, "SizeBytes", json_new_integer(record_size(record)));
	json_put(json, "StreamViewType", json_new_cstring(view_type_name(view)));
	return json;
}

Json *
record_to_json(const Record *record, ViewType view, const char *number)
{
	Json *json = json_new(JSON_OBJECT);

	json_put(json, "eventID", record_event_id(number));
	json_put(json, "eventName", json_new_cstring(event_name(record->event)));
	json_put(json, "eventVersion", json_new_cstring("1.1"));
	json_put(json, "eventSource", json_new_cstring("aws:dynamodb"));
	json_put(json, "awsRegion", json_new_cstring(setting_region));
	json_put(json, "dynamodb", change_to_json(record, view, number));
	if (record->expired)
	{
		Json *identity = json_put(json, "userIdentity", json_new(JSON_OBJECT));

		json_put(identity, "Type", json_new_cstring("Service"));
		json_put(identity, "PrincipalId", json_new_cstring(EXPIRY_PRINCIPAL));
	}
	return json;
}
