/*
 * What a role needs in order to send a table's changes to Kinesis.
 *
 * A destination gets every item, whole.  So its role must be one that could
 * scan the whole table, and nothing is filtered.  No user's code then runs in
 * the worker, where a slow row policy would delay the other destinations.
 */
#include "postgres.h"

#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/rls.h"

#include "core/messages/kinesis.h"
#include "core/util/exception.h"
#include "features/kinesis/access.h"
#include "features/stream/access.h"

#define SERVER_NAME "kinesis"

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ACCOUNT_DIGITS 12
#define STREAM_NAME_MAX 128

static bool
is_made_of(Str text, const char *characters)
{
	return text.len > 0 &&
		   strspn(str_to_cstring(text), characters) == (size_t) text.len;
}

KinesisArn
kinesis_arn_parse(const char *arn)
{
	Str rest = str_from_cstring(arn);
	Str scheme = str_split(&rest, ':');
	Str partition = str_split(&rest, ':');
	Str service = str_split(&rest, ':');
	Str region = str_split(&rest, ':');
	Str account = str_split(&rest, ':');
	Str kind = str_split(&rest, '/');

	if (!str_is(scheme, "arn") || !str_starts_with(partition, STR("aws")) ||
		!is_made_of(partition, LOWER_CASE "-") ||
		!str_is(service, "kinesis") ||
		!is_made_of(region, LOWER_CASE DIGITS "-") ||
		account.len != ACCOUNT_DIGITS || !is_made_of(account, DIGITS) ||
		!str_is(kind, "stream") || rest.len > STREAM_NAME_MAX ||
		!is_made_of(rest, LOWER_CASE UPPER_CASE DIGITS "_.-"))
		validation_error(MSG_INVALID_KINESIS_ARN,
						 exception_excerpt(str_from_cstring(arn)));
	return (KinesisArn){region, rest};
}

Remote *
kinesis_open_server(const char *arn)
{
	Str region = kinesis_arn_parse(arn).region;
	Remote *remote;

	if (!OidIsValid(get_foreign_server_oid(SERVER_NAME, true)))
		validation_error(
			"Kinesis is reached through the foreign server \"%s\", "
			"which does not exist. Create it, and a user mapping, "
			"with the foreign-data wrapper \"dynamo\"",
			SERVER_NAME);
	remote = remote_open(SERVER_NAME);
	if (!str_is(region, remote->region))
		validation_error("The Kinesis stream is in the region %s, but the "
						 "foreign server \"%s\" is in %s",
						 exception_excerpt(region), SERVER_NAME,
						 remote->region);
	return remote;
}

static void
check_privileges(const Table *table)
{
	AclResult result = pg_class_aclcheck(table->relid, GetUserId(),
										 ACL_SELECT);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_TABLE, table->name);
	if (check_enable_rls(table->relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("row-level security on table %s applies to role "
					   "\"%s\", but a Kinesis destination gets every item",
					   table->name, GetUserNameFromId(GetUserId(), false)));
}

/* A deleted table's grants are gone, so only its owner's role still counts. */
void
kinesis_check_reader(const Table *table, const Stream *stream)
{
	if (table != NULL)
		check_privileges(table);
	else if (!has_privs_of_role(GetUserId(), stream->last_owner))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, stream->table_name);

	access_check_denial(table, stream, "Scan", NULL);
	access_check_denial(table, stream, "GetRecords",
						psprintf("stream/%s", stream_label(stream)));
}
