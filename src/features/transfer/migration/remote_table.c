/* The definition of a table in a remote DynamoDB. */
#include "postgres.h"

#include "features/remote/call.h"
#include "features/remote/reply.h"
#include "features/transfer/migration/remote_table.h"
#include "features/transfer/saved_definition.h"

/* Tags that begin with "aws:" are AWS's own, and no request may set them. */
static Json *
fetch_tags(const Remote *remote, Json *arn)
{
	Json *request = json_new(JSON_OBJECT);
	Json *kept = json_new(JSON_ARRAY);

	json_put(request, "ResourceArn", arn);
	do
	{
		const Json *reply = remote_call(remote, "ListTagsOfResource", request);
		const Json *tags = remote_optional(reply, "Tags", JSON_ARRAY);

		for (int i = 0; tags != NULL && i < tags->count; i++)
		{
			Json *tag = tags->elements[i];

			if (!str_starts_with(remote_required(tag, "Key", JSON_STRING)
									 ->text,
								 STR("aws:")))
				json_append(kept, tag);
		}
		json_set(request, "NextToken",
				 remote_optional(reply, "NextToken", JSON_STRING));
	} while (request->count > 1);
	return kept;
}

static Json *
ask_about(const Remote *remote, const char *operation, Json *name)
{
	Json *request = json_new(JSON_OBJECT);

	json_put(request, "TableName", name);
	return remote_call(remote, operation, request);
}

static Json *
fetch_description(const Remote *remote, Json *name)
{
	return remote_required(ask_about(remote, "DescribeTable", name), "Table",
						   JSON_OBJECT);
}

void
remote_table_require_id(const Remote *remote, Json *name, const Json *id)
{
	if (id != NULL && !json_member_is(fetch_description(remote, name),
									  "TableId", str_to_cstring(id->text)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table %.*s on server \"%s\" is not the one that the "
					   "migration copied",
					   STR_ARG(name->text), remote->server));
}

Json *
remote_table_ttl_attribute(const Remote *remote, Json *name)
{
	const Json *ttl = json_get(ask_about(remote, "DescribeTimeToLive", name),
							   "TimeToLiveDescription");

	if (json_member_is(ttl, "TimeToLiveStatus", "ENABLED") ||
		json_member_is(ttl, "TimeToLiveStatus", "ENABLING"))
		return remote_required(ttl, "AttributeName", JSON_STRING);
	return NULL;
}

RemoteTable
remote_table_describe(const Remote *remote, Json *name)
{
	RemoteTable table;

	table.description = fetch_description(remote, name);
	table.id = remote_optional(table.description, "TableId", JSON_STRING);
	table.tags = fetch_tags(remote, remote_required(table.description,
													"TableArn", JSON_STRING));

	/* A missing permission should show now, and not at the cut-over. */
	(void) remote_table_ttl_attribute(remote, name);
	table.item_count = json_get_integer(table.description, "ItemCount", 0);
	table.item_count = Min(Max(table.item_count, 0), PG_INT64_MAX - 1);
	return table;
}

static NORETURN void
refuse_stream(const char *message)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg_internal("%s", message),
			errhint("Give it a stream of NEW_IMAGE or NEW_AND_OLD_IMAGES, or "
					"stop its writers and pass follow => false."));
}

Json *
remote_table_stream(const RemoteTable *table)
{
	const Json *stream = json_get(table->description, "StreamSpecification");
	const Json *enabled = remote_optional(stream, "StreamEnabled", JSON_BOOL);

	if (enabled == NULL || !enabled->boolean)
		refuse_stream("the source table has no stream");
	if (!json_member_is(stream, "StreamViewType", "NEW_IMAGE") &&
		!json_member_is(stream, "StreamViewType", "NEW_AND_OLD_IMAGES"))
		refuse_stream("the source table's stream lacks new images");
	return remote_required(table->description, "LatestStreamArn", JSON_STRING);
}

/*
 * The copy gets no stream, which would give its readers every copied item as a
 * new write.
 */
Json *
remote_table_request(const RemoteTable *table, const char *name)
{
	Json *request = saved_definition_request(table->description, name);

	if (json_get(request, "StreamSpecification") != NULL)
		ereport(NOTICE, errmsg("the new table has no stream"),
				errhint("If it needs one, enable it after cut-over."));
	json_set(request, "StreamSpecification", NULL);
	json_set(request, "Tags", table->tags->count > 0 ? table->tags : NULL);
	return request;
}
