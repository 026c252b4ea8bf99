/* Reads a foreign server, and the current user's mapping for it. */
#include "postgres.h"

#include "catalog/pg_foreign_server.h"
#include "catalog/pg_user_mapping.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "core/util/compat.h"
#include "core/util/digest.h"
#include "features/remote/options.h"
#include "features/remote/remote.h"
#include "features/remote/token_file.h"

#define DEFAULT_TIMEOUT "60s"
#define DEFAULT_MAX_ATTEMPTS "8"
#define DEFAULT_SESSION_NAME "dynamo"

/* The first entry whose prefix starts a region's name gives its domain. */
static const struct
{
	const char *prefix;
	const char *domain;
} aws_partitions[] = {
	{"cn-", "amazonaws.com.cn"},	{"eusc-", "amazonaws.eu"},
	{"eu-isoe-", "cloud.adc-e.uk"}, {"us-iso-", "c2s.ic.gov"},
	{"us-isob-", "sc2s.sgov.gov"},	{"us-isof-", "csp.hci.ic.gov"},
	{"", "amazonaws.com"},
};

static ForeignServer *
usable_server(const char *name)
{
	ForeignServer *server = GetForeignServerByName(name, false);
	AclResult access = server_aclcheck(server->serverid, GetUserId(),
									   ACL_USAGE);

	if (access != ACLCHECK_OK)
		aclcheck_error(access, OBJECT_FOREIGN_SERVER, name);
	if (server->fdwid != get_foreign_data_wrapper_oid(REMOTE_WRAPPER, false))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("server \"%s\" does not use the foreign-data wrapper "
					   "\"%s\"",
					   name, REMOTE_WRAPPER));
	return server;
}

static const char *
without_final_slash(const char *url)
{
	return url != NULL && url[strlen(url) - 1] == '/' ?
			   pnstrdup(url, strlen(url) - 1) :
			   url;
}

/* Returns NULL if the mapping names no role. */
static RemoteRole *
role_of(const ForeignServer *server, const UserMapping *mapping)
{
	List *options = mapping->options;
	const char *arn = option_value(options, "role_arn", NULL);
	RemoteRole *role;

	if (arn == NULL)
		return NULL;
	role = palloc(sizeof(RemoteRole));
	*role = (RemoteRole){
		.arn = arn,
		.session_name = option_value(options, "role_session_name",
									 DEFAULT_SESSION_NAME),
		.external_id = option_value(options, "external_id", NULL),
		.duration_seconds = option_to_seconds(
			option_value(options, "duration_seconds", "0")),
		.token_file = option_value(options, TOKEN_FILE_OPTION, NULL),
		.mapping = mapping->umid,
		.fingerprint = digest_hex(str_from_cstring(
			nodeToString(list_make2(server->options, options)))),
	};
	if (role->token_file != NULL)
		token_file_check_server(server->servername, server->owner);
	return role;
}

Remote *
remote_open(const char *server)
{
	ForeignServer *found = usable_server(server);
	List *place = found->options;
	UserMapping *mapping = GetUserMapping(GetUserId(), found->serverid);
	List *secrets = mapping->options;
	const char *endpoint = option_value(place, "endpoint", NULL);
	Remote *remote = palloc(sizeof(Remote));

	/*
	 * Check the options again, since a superuser can remove the wrapper's
	 * validator.
	 */
	remote_check_options(place, ForeignServerRelationId);
	remote_check_options(secrets, UserMappingRelationId);

	*remote = (Remote){
		.server = found->servername,
		.region = option_value(place, "region", NULL),
		.endpoint = without_final_slash(endpoint),
		.streams_endpoint = without_final_slash(
			option_value(place, "streams_endpoint", endpoint)),
		.sts_endpoint = without_final_slash(
			option_value(place, "sts_endpoint", endpoint)),
		.ca_file = option_value(place, "ca_file", NULL),
		.timeout_ms = option_to_milliseconds(
			option_value(place, "timeout", DEFAULT_TIMEOUT)),
		.max_attempts = option_to_attempts(
			option_value(place, "max_attempts", DEFAULT_MAX_ATTEMPTS)),
		.mapping_key = {option_value(secrets, "access_key_id", NULL),
						option_value(secrets, "secret_access_key", NULL),
						option_value(secrets, "session_token", NULL)},
		.role = role_of(found, mapping),
	};
	return remote;
}

static const char *
copy_text(const char *text)
{
	return text ? pstrdup(text) : NULL;
}

RemoteCredentials
remote_copy_credentials(const RemoteCredentials *credentials)
{
	return (RemoteCredentials){copy_text(credentials->access_key_id),
							   copy_text(credentials->secret_access_key),
							   copy_text(credentials->session_token)};
}

static RemoteRole *
copy_role(const RemoteRole *role)
{
	RemoteRole *copy = palloc(sizeof(RemoteRole));

	*copy = *role;
	copy->arn = copy_text(role->arn);
	copy->session_name = copy_text(role->session_name);
	copy->external_id = copy_text(role->external_id);
	copy->token_file = copy_text(role->token_file);
	copy->fingerprint = str_copy(role->fingerprint);
	return copy;
}

Remote *
remote_copy(const Remote *remote)
{
	Remote *copy = palloc(sizeof(Remote));

	*copy = *remote;
	copy->server = copy_text(remote->server);
	copy->region = copy_text(remote->region);
	copy->endpoint = copy_text(remote->endpoint);
	copy->streams_endpoint = copy_text(remote->streams_endpoint);
	copy->sts_endpoint = copy_text(remote->sts_endpoint);
	copy->ca_file = copy_text(remote->ca_file);
	copy->mapping_key = remote_copy_credentials(&remote->mapping_key);
	copy->role = remote->role ? copy_role(remote->role) : NULL;
	return copy;
}

char *
remote_aws_endpoint(const Remote *remote, const char *prefix)
{
	int i = 0;

	while (!str_starts_with(str_from_cstring(remote->region),
							str_from_cstring(aws_partitions[i].prefix)))
		i++;
	return psprintf("https://%s.%s.%s", prefix, remote->region,
					aws_partitions[i].domain);
}
