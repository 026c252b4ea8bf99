/* The options of foreign servers and user mappings. */
#include "postgres.h"

#include "catalog/pg_foreign_server.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "core/net/outbound.h"
#include "features/remote/options.h"

#define MAX_REGION_LENGTH 63
#define MAX_ATTEMPTS 100

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define NAME_CHARACTERS \
	LOWER_CASE_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_+=,.@-"

/* These are the limits of STS's parameters. */
#define MAX_ARN_LENGTH 2048
#define MAX_SESSION_NAME_LENGTH 64
#define MAX_EXTERNAL_ID_LENGTH 1224
#define MIN_DURATION_SECONDS 900
#define MAX_DURATION_SECONDS 43200

typedef struct Option
{
	const char *name;
	Oid catalog;
	bool (*is_valid)(const char *value);
	const char *expected;
	bool required;		  /* unless "excludes" is given */
	const char *needs;	  /* another option, or NULL */
	const char *excludes; /* likewise */
} Option;

static bool
consists_of(const char *value, const char *characters, size_t shortest,
			size_t longest)
{
	size_t length = strlen(value);

	return length >= shortest && length <= longest &&
		   strspn(value, characters) == length;
}

/* The check is strict because the region becomes part of a host name. */
static bool
is_region(const char *value)
{
	return consists_of(value, LOWER_CASE_AND_DIGITS "-", 1, MAX_REGION_LENGTH);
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

int
option_to_milliseconds(const char *value)
{
	int ms;

	return parse_int(value, &ms, GUC_UNIT_MS, NULL) ? Max(ms, 0) : 0;
}

int
option_to_seconds(const char *value)
{
	int seconds;

	return parse_int(value, &seconds, GUC_UNIT_S, NULL) ? Max(seconds, 0) : 0;
}

int
option_to_attempts(const char *value)
{
	int count;

	return parse_int(value, &count, 0, NULL) && count <= MAX_ATTEMPTS ?
			   Max(count, 0) :
			   0;
}

static bool
is_timeout(const char *value)
{
	return option_to_milliseconds(value) > 0;
}

static bool
is_attempts(const char *value)
{
	return option_to_attempts(value) > 0;
}

static bool
is_path(const char *value)
{
	return is_absolute_path(value);
}

bool
is_credential_text(Str text)
{
	for (int i = 0; i < text.len; i++)
	{
		if (text.data[i] <= ' ' || text.data[i] > '~')
			return false;
	}
	return text.len > 0;
}

static bool
is_credential(const char *value)
{
	return is_credential_text(str_from_cstring(value));
}

static bool
is_role_arn(const char *value)
{
	return str_starts_with(str_from_cstring(value), STR("arn:")) &&
		   strlen(value) <= MAX_ARN_LENGTH;
}

static bool
is_session_name(const char *value)
{
	return consists_of(value, NAME_CHARACTERS, 2, MAX_SESSION_NAME_LENGTH);
}

static bool
is_external_id(const char *value)
{
	return consists_of(value, NAME_CHARACTERS ":/", 2, MAX_EXTERNAL_ID_LENGTH);
}

static bool
is_duration(const char *value)
{
	int seconds = option_to_seconds(value);

	return seconds >= MIN_DURATION_SECONDS && seconds <= MAX_DURATION_SECONDS;
}

#define SERVER ForeignServerRelationId
#define MAPPING UserMappingRelationId
#define AN_ENDPOINT "an http or https URL with only a host and perhaps a port"
#define A_CREDENTIAL "printable ASCII, without spaces"

static const Option known_options[] = {
	{"region", SERVER, is_region, "a name such as us-east-1", true},
	{"endpoint", SERVER, is_endpoint, AN_ENDPOINT},
	{"streams_endpoint", SERVER, is_endpoint, AN_ENDPOINT},
	{"sts_endpoint", SERVER, is_endpoint, AN_ENDPOINT},
	{"ca_file", SERVER, is_path, "an absolute path"},
	{"timeout", SERVER, is_timeout, "a time such as 30s"},
	{"max_attempts", SERVER, is_attempts, "a number from 1 to 100"},
	{"access_key_id", MAPPING, is_credential, A_CREDENTIAL, true,
	 .excludes = TOKEN_FILE_OPTION},
	{"secret_access_key", MAPPING, is_credential, A_CREDENTIAL, true,
	 .excludes = TOKEN_FILE_OPTION},
	{"session_token", MAPPING, is_credential, A_CREDENTIAL,
	 .excludes = TOKEN_FILE_OPTION},
	{"role_arn", MAPPING, is_role_arn,
	 "an ARN such as arn:aws:iam::123456789012:role/NAME"},
	{"role_session_name", MAPPING, is_session_name,
	 "2 to 64 letters, digits or characters of _+=,.@-", .needs = "role_arn"},
	{"external_id", MAPPING, is_external_id,
	 "2 to 1224 letters, digits or characters of _+=,.@:/-",
	 .needs = "role_arn", .excludes = TOKEN_FILE_OPTION},
	{"duration_seconds", MAPPING, is_duration, "a number from 900 to 43200",
	 .needs = "role_arn"},
	{TOKEN_FILE_OPTION, MAPPING, is_path, "an absolute path",
	 .needs = "role_arn"},
	{NULL},
};

const char *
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

static bool
is_given(List *options, const char *name)
{
	return name != NULL && option_value(options, name, NULL) != NULL;
}

static void
check_combination(List *options, const Option *option)
{
	bool given = is_given(options, option->name);
	bool excluded = is_given(options, option->excludes);

	if (!given && option->required && !excluded)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("option \"%s\" is required", option->name),
				errhidestmt(true));
	if (given && option->needs != NULL && !is_given(options, option->needs))
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("option \"%s\" requires option \"%s\"", option->name,
					   option->needs),
				errhidestmt(true));
	if (given && excluded)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				errmsg("option \"%s\" cannot be used with option \"%s\"",
					   option->name, option->excludes),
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
		if (option->catalog == catalog)
			check_combination(options, option);
	}
}
