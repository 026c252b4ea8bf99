/* A batch of records, and a subscriber's reply, in AWS Lambda's formats. */
#include "postgres.h"

#include "core/item/json_text.h"
#include "features/subscription/event.h"

#define FAILURES_MEMBER "batchItemFailures"

/* Lambda capitalizes these members differently from GetRecords. */
static Json *
service_identity(void)
{
	Json *identity = json_new(JSON_OBJECT);

	json_put(identity, "type", json_new_cstring("Service"));
	json_put(identity, "principalId", json_new_cstring(EXPIRY_PRINCIPAL));
	return identity;
}

Json *
event_read(StreamReader *reader, int limit)
{
	List *page = reader_next_page(reader, limit);
	Json *arn = json_new_cstring(stream_arn(reader->stream));
	Json *event = json_new(JSON_OBJECT);
	Json *records = json_put(event, "Records", json_new(JSON_ARRAY));
	ListCell *cell;

	foreach(cell, page)
	{
		const Record *record = lfirst(cell);
		Json *json = json_append(records,
								 reader_record_to_json(reader, record));

		if (record->expired)
			json_set(json, "userIdentity", service_identity());
		json_put(json, "eventSourceARN", arn);
	}
	return page != NIL ? event : NULL;
}

/*
 * Returns the reply's list of failures, or NULL if there are none.  A reply
 * that does not mention them need not be JSON.
 */
static const Json *
failures_in(const char *reply)
{
	const Json *failures;

	if (strstr(reply, "\"" FAILURES_MEMBER "\"") == NULL)
		return NULL;
	failures = json_get(json_read(str_from_cstring(reply)), FAILURES_MEMBER);
	if (failures != NULL && failures->kind != JSON_ARRAY)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg(FAILURES_MEMBER " is not a list"));
	return failures != NULL && failures->count > 0 ? failures : NULL;
}

void
event_check_reply(const char *reply)
{
	if (failures_in(reply) != NULL)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg(EVENT_FAILURE_MESSAGE));
}

int64
event_last_accepted(const char *reply, int64 stream_id, int64 after,
					int64 last)
{
	const Json *failures = failures_in(reply);
	int64 accepted = last;

	for (int i = 0; failures != NULL && i < failures->count; i++)
	{
		const Json *number = json_get(failures->elements[i], "itemIdentifier");
		int64 ordinal = number != NULL && number->kind == JSON_STRING ?
							sequence_number_parse(stream_id, number->text) :
							0;

		if (ordinal <= after || ordinal > last)
			ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
					errmsg(FAILURES_MEMBER " names a record that is not in "
										   "the batch"));
		accepted = Min(accepted, ordinal - 1);
	}
	return accepted;
}
