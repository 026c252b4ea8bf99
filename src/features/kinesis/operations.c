/*
 * EnableKinesisStreamingDestination, and the operations that disable, update
 * and describe a destination.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"

#include "core/messages/kinesis.h"
#include "core/request/fields.h"
#include "core/store/table_open.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/util/exception.h"
#include "features/auth/caller.h"
#include "features/kinesis/access.h"
#include "features/kinesis/destination.h"
#include "features/kinesis/feature.h"
#include "features/stream/control.h"
#include "features/stream/slot.h"

#define PRECISION "ApproximateCreationDateTimePrecision"
#define ENABLE_CONFIGURATION "EnableKinesisStreamingConfiguration"
#define UPDATE_CONFIGURATION "UpdateKinesisStreamingConfiguration"

static const Field configuration[] = {
	{PRECISION, FIELD_ENUM, .choices = CHOICES("MILLISECOND", "MICROSECOND")},
	{0},
};

static const Field names[] = {
	TABLE_NAME_FIELD,
	{"StreamArn", FIELD_STRING, .required = true, .min = 37, .max = 1024},
	{0},
};

/* Disabling takes the same members as enabling. */
static const Field enable_shape[] = {
	INCLUDE(names),
	{ENABLE_CONFIGURATION, FIELD_STRUCT, .members = configuration},
	{0},
};

static const Field update_shape[] = {
	INCLUDE(names),
	{UPDATE_CONFIGURATION, FIELD_STRUCT, .members = configuration},
	{0},
};

static bool
is_active(const Destination *destination)
{
	return destination->is_open && destination->broken_because == NULL;
}

/* The API has no status for a broken destination, which sends no more. */
static bool
is_disabled(const Destination *destination)
{
	return destination->has_ended || destination->broken_because != NULL;
}

static const char *
status_of(const Destination *destination)
{
	if (is_active(destination))
		return "ACTIVE";
	return is_disabled(destination) ? "DISABLED" : "DISABLING";
}

/* The last error is left out, since it can quote an item. */
static const char *
trouble_of(const Destination *destination)
{
	if (destination->broken_because != NULL)
		return psprintf("Broken: %s", destination->broken_because);
	if (destination->has_ended)
		return NULL;
	if (destination->is_held)
		return "Held: the server was restored from a backup";
	if (destination->paused_because != NULL)
		return psprintf("Paused: %s", destination->paused_because);
	if (destination->failures > 0)
		return "Retrying: see last_error in dynamo_kinesis_destinations";
	return NULL;
}

static Json *
describe_destination(const Destination *destination)
{
	Json *json = json_object_with("StreamArn",
								  json_new_cstring(destination->stream_arn));
	const char *trouble = trouble_of(destination);

	json_put(json, "DestinationStatus",
			 json_new_cstring(status_of(destination)));
	if (trouble != NULL)
		json_put(json, "DestinationStatusDescription",
				 json_new_cstring(trouble));
	if (destination->precision != NULL)
		json_put(json, PRECISION, json_new_cstring(destination->precision));
	return json;
}

static Json *
describe(const Json *request)
{
	const Table *table = table_open_to_describe(
		json_get(request, "TableName")->text);
	const Destination *destination = destination_of(table);
	Json *reply = json_object_with("TableName",
								   json_new_cstring(pstrdup(table->name)));
	Json *list = json_put(reply, "KinesisDataStreamDestinations",
						  json_new(JSON_ARRAY));

	if (destination != NULL)
		json_append(list, describe_destination(destination));
	return reply;
}

static Json *
reply_to(const Json *request, const Table *table, const char *status)
{
	Json *reply = json_object_with("TableName",
								   json_new_cstring(pstrdup(table->name)));

	json_put(reply, "StreamArn", json_get(request, "StreamArn"));
	json_put(reply, "DestinationStatus", json_new_cstring(status));
	return reply;
}

/* This keeps no lock, since two owners who each kept one would deadlock. */
static void
check_owner(const Json *request)
{
	const Table *table =
		table_open_to_change(json_get(request, "TableName")->text,
							 AccessShareLock);

	UnlockRelationOid(table->relid, AccessShareLock);
}

/* The wait for the table's writers gives the private stream exact bounds. */
static Table *
lock_out_writers(const Json *request)
{
	Str name = json_get(request, "TableName")->text;

	control_await_writers(table_open_to_change(name, AccessExclusiveLock));
	return catalog_open(name, AccessExclusiveLock);
}

/* A NULL arn removes the destination from the table's definition. */
static Table *
define_destination(const Table *table, Json *arn)
{
	Json *definition = definition_copy(table);

	json_set(definition, KINESIS_DESTINATION,
			 arn ? json_object_with("StreamArn", arn) : NULL);
	return catalog_row_update(table, definition);
}

/* The destination would outlast the session, and be free of its policies. */
static Principals
new_principals(void)
{
	if (caller_session() != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("a request with temporary credentials cannot enable a "
					   "Kinesis destination"));
	return lockout_new_principals(GetUserId());
}

static Json *
enable(const Json *request)
{
	Json *given = json_get(request, ENABLE_CONFIGURATION);
	Destination destination = {
		.stream_arn = json_get_cstring(request, "StreamArn"),
		.precision = json_get_cstring(given, PRECISION),
	};
	const Destination *earlier;
	Principals principals;
	const Table *table;
	Json *reply;

	/* Making the slot can take long, so the refusals come first. */
	(void) kinesis_arn_parse(destination.stream_arn);
	check_owner(request);
	(void) kinesis_open_server(destination.stream_arn);
	principals = new_principals();
	slot_require();

	table = lock_out_writers(request);
	earlier = destination_of(table);
	if (earlier != NULL && !is_disabled(earlier))
		validation_error(MSG_KINESIS_NOT_DISABLED);

	/* A destination that broke because it fell behind still has its stream. */
	if (table->has_destination)
		control_close_private(table);
	table = define_destination(table, json_get(request, "StreamArn"));
	destination.stream_id = control_open_private(table);
	kinesis_check_reader(table, stream_find(destination.stream_id));
	destination_insert(table, &destination, &principals);

	reply = reply_to(request, table, "ACTIVE");
	json_set(reply, ENABLE_CONFIGURATION, given);
	return reply;
}

/* Returns NULL unless the request names the table's destination. */
static Destination *
named_destination(const Table *table, const Json *request)
{
	const char *arn = json_get_cstring(request, "StreamArn");
	Destination *destination = destination_of(table);

	(void) kinesis_arn_parse(arn);
	return destination && strcmp(destination->stream_arn, arn) == 0 ?
			   destination :
			   NULL;
}

/* Disabling a broken destination acknowledges the break, and removes it. */
static Json *
disable(const Json *request)
{
	const Table *table = lock_out_writers(request);
	const Destination *destination = named_destination(table, request);
	bool is_broken = destination && destination->broken_because != NULL;

	if (destination == NULL || !(is_broken || table->has_destination))
		validation_error(MSG_KINESIS_NOT_ACTIVE, "DISABLE");
	if (table->has_destination)
	{
		table = define_destination(table, NULL);
		control_close_private(table);
	}
	if (is_broken)
		destination_delete(destination);
	else
		destination_disable(destination);
	return reply_to(request, table, is_broken ? "DISABLED" : "DISABLING");
}

static Json *
update(const Json *request)
{
	Json *given = json_get(request, UPDATE_CONFIGURATION);
	const Table *table = table_open_to_edit(
		json_get(request, "TableName")->text);
	Destination *destination = named_destination(table, request);
	Json *reply;

	if (json_get(given, PRECISION) == NULL)
		validation_error(MSG_KINESIS_UPDATE_IS_EMPTY);
	if (destination == NULL || !is_active(destination))
		validation_error(MSG_KINESIS_NOT_ACTIVE, "UPDATE");
	destination->precision = json_get_cstring(given, PRECISION);
	destination_set_precision(destination);

	reply = reply_to(request, table, "ACTIVE");
	json_put(reply, UPDATE_CONFIGURATION, given);
	return reply;
}

const Operation op_enable_kinesis = {"EnableKinesisStreamingDestination",
									 enable_shape, enable};
const Operation op_disable_kinesis = {"DisableKinesisStreamingDestination",
									  enable_shape, disable};
const Operation op_update_kinesis = {"UpdateKinesisStreamingDestination",
									 update_shape, update};
const Operation op_describe_kinesis = {"DescribeKinesisStreamingDestination",
									   table_name_shape, describe,
									   CONSISTENCY_EVENTUAL,
									   .effort = EFFORT_BRIEF};
