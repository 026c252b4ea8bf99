/* The options of foreign servers and user mappings. */
#include "postgres.h"

#include "catalog/pg_foreign_server.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "core/net/outbound.h"
#include "core/util/compat.h"
#include "features/transfer/remote/remote.h"

#define WRAPPER_NAME "dynamo"
#define DEFAULT_TIMEOUT "60s"
#define DEFAULT_MAX_ATTEMPTS "8"
#define MAX_REGION_LENGTH 63
#define MAX_ATTEMPTS 100

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

typedef struct Option
{
	const char *name;
	Oid catalog;
	bool (*is_valid)(const char *value);
	const char *expected;
	bool required;
} Option;

/* The check is strict because the region becomes part of a host name. */
static bool
is_region(const char *value)
{
	size_t length = strlen(value);

	return length > 0 && length <= MAX_REGION_LENGTH &&
		   strspn(value, LOWER_CASE_AND_DIGITS "-") == length;
}

static bool
is_endpoint(const char *value)
{
	const char *host;
	const char *rest;

	if (!outbound_url_is_valid(value))
		return false;
	host = strstr(value, "://") + strlen("://");
	rest = host + strcspn(host, "/?#");
	return *rest == '\0' || strcmp(rest, "/") == 0;
}

/* This and to_attempts() return 0 for a bad value. */
static int
to_milliseconds(const char *value)
{
	int ms;

	return parse_int(value, &ms, GUC_UNIT_MS, NULL) ? Max(ms, 0) : 0;
}

static int
to_attempts(const char *value)
{
	int count;

	return parse_int(value, &count, 0, NULL) && count <= MAX_ATTEMPTS ?
			   Max(count, 0) :
			   0;
}

static bool
is_timeout(const char *value)
{
	return to_milliseconds(value) > 0;
}

static bool
is_attempts(const char *value)
{
	return to_attempts(value) > 0;
}

static bool
is_path(const char *value)
{
	return is_absolute_path(value);
}

static bool
is_credential(const char *value)
{
	for (const char *c = value; *c != '\0'; c++)
	{
		if (*c <= ' ' || *c > '~')
			return false;
	}
	return *value != '\0';
}

#define SERVER ForeignServerRelationId
#define MAPPING UserMappingRelationId
#define AN_ENDPOINT "an http or https URL with only a host and perhaps a port"
#define A_CREDENTIAL "printable ASCII, without spaces"

static const Option known_options[] = {
	{"region", SERVER, is_region, "a name such as us-east-1", true},
	{"endpoint", SERVER, is_endpoint, AN_ENDPOINT},
	{"streams_endpoint", SERVER, is_endpoint, AN_ENDPOINT},
	{"ca_file", SERVER, is_path, "an absolute path"},
	{"timeout", SERVER, is_timeout, "a time such as 30s"},
	{"max_attempts", SERVER, is_attempts, "a number from 1 to 100"},
	{"access_key_id", MAPPING, is_credential, A_CREDENTIAL, true},
	{"secret_access_key", MAPPING, is_credential, A_CREDENTIAL, true},
	{"session_token", MAPPING, is_credential, A_CREDENTIAL},
	{NULL},
};

static const char *
option_value(List *options, const char *name, const char *absent)
{
	ListCell *cell;

	foreach(cell, options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return defGetString(lfirst(cell));
	}
	return absent;
}

/* The statement may hold a secret, so these errors keep it out of the log. */
static void
check_option(DefElem *given, Oid catalog)
{
	StringInfoData names;

	initStringInfo(&names);
	for (const Option *option = known_options; option->name; option++)
	{
		if (option->catalog != catalog)
			continue;
		appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "",
						 option->name);
		if (strcmp(option->name, given->defname) != 0)
			continue;
		if (!option->is_valid(defGetString(given)))
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
					errmsg("invalid value for option \"%s\"", option->name),
					errdetail("It must be %s.", option->expected),
					errhidestmt(true));
		return;
	}
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
			errmsg("invalid option \"%s\"", given->defname),
			names.len > 0 ?
				errhint("Valid options in this context are: %s.", names.data) :
				errhint("There are no valid options in this context."),
			errhidestmt(true));
}

void
remote_check_options(List *options, Oid catalog)
{
	ListCell *cell;

	foreach(cell, options)
		check_option(lfirst(cell), catalog);
	for (const Option *option = known_options; option->name; option++)
	{
		if (option->catalog == catalog && option->required &&
			option_value(options, option->name, NULL) == NULL)
			ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
					errmsg("option \"%s\" is required", option->name),
					errhidestmt(true));
	}
}

static ForeignServer *
usable_server(const char *name)
{
	ForeignServer *server = GetForeignServerByName(name, false);
	AclResult access = server_aclcheck(server->serverid, GetUserId(),
									   ACL_USAGE);

	if (access != ACLCHECK_OK)
		aclcheck_error(access, OBJECT_FOREIGN_SERVER, name);
	if (server->fdwid != get_foreign_data_wrapper_oid(WRAPPER_NAME, false))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("server \"%s\" does not use the foreign-data wrapper "
					   "\"%s\"",
					   name, WRAPPER_NAME));
	return server;
}

static const char *
without_final_slash(const char *url)
{
	return url != NULL && url[strlen(url) - 1] == '/' ?
			   pnstrdup(url, strlen(url) - 1) :
			   url;
}

Remote *
remote_open(const char *server)
{
	ForeignServer *found = usable_server(server);
	List *place = found->options;
	List *secrets = GetUserMapping(GetUserId(), found->serverid)->options;
	const char *endpoint = option_value(place, "endpoint", NULL);
	Remote *remote = palloc(sizeof(Remote));

	/*
	 * Check the options again, since a superuser can remove the wrapper's
	 * validator.
	 */
	remote_check_options(place, SERVER);
	remote_check_options(secrets, MAPPING);

	*remote = (Remote){
		.server = found->servername,
		.region = option_value(place, "region", NULL),
		.endpoint = without_final_slash(endpoint),
		.streams_endpoint = without_final_slash(
			option_value(place, "streams_endpoint", endpoint)),
		.ca_file = option_value(place, "ca_file", NULL),
		.timeout_ms = to_milliseconds(
			option_value(place, "timeout", DEFAULT_TIMEOUT)),
		.max_attempts = to_attempts(
			option_value(place, "max_attempts", DEFAULT_MAX_ATTEMPTS)),
		.access_key_id = option_value(secrets, "access_key_id", NULL),
		.secret_access_key = option_value(secrets, "secret_access_key", NULL),
		.session_token = option_value(secrets, "session_token", NULL),
	};
	return remote;
}

char *
remote_aws_endpoint(const Remote *remote, const char *prefix)
{
	bool china = str_starts_with(str_from_cstring(remote->region), STR("cn-"));

	return psprintf("https://%s.%s.amazonaws.com%s", prefix, remote->region,
					china ? ".cn" : "");
}
