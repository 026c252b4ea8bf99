/*
 * What tables are called.
 *
 * DynamoDB forbids "~" and "#" in names, so no name made with one can collide
 * with a user's table.
 */
#include "postgres.h"

#include "core/table/names.h"
#include "core/util/digest.h"
#include "core/util/exception.h"
#include "core/util/settings.h"

#define NAME_DIGEST_LENGTH 16
#define DERIVED_PREFIX_MAX 40

bool
name_has_legal_characters(Str name)
{
	for (int i = 0; i < name.len; i++)
	{
		char c = name.data[i];

		if (!is_letter(c) && !is_digit(c) && c != '_' && c != '.' && c != '-')
			return false;
	}
	return true;
}

char *
table_arn_in(const char *region, const char *table_name)
{
	return psprintf("arn:aws:dynamodb:%s:" ACCOUNT_ID ":table/%s", region,
					table_name);
}

char *
table_arn(const char *table_name)
{
	return table_arn_in(setting_region, table_name);
}

bool
arn_table_resource(Str arn, Str *resource)
{
	int length = 0;

	(void) sscanf(str_to_cstring(arn),
				  "arn:%*[a-z-]:dynamodb:%*[a-z0-9-]:%*[0-9]:table/%n",
				  &length);
	*resource = (Str){arn.data + length, arn.len - length};
	return length > 0;
}

Str
table_name_from_parameter(Str parameter)
{
	Str name;

	if (!name_is_arn(parameter))
		return parameter;
	if (!arn_table_resource(parameter, &name) || name.len < TABLE_NAME_MIN ||
		name.len > TABLE_NAME_MAX || !name_has_legal_characters(name))
		invalid_parameter("Invalid table ARN: %s",
						  exception_excerpt(parameter));
	return name;
}

static char *
shorten(const char *name, int limit)
{
	Str whole = str_from_cstring(name);

	if (whole.len <= limit)
		return pstrdup(name);
	return psprintf("%.*s~%.*s", limit - NAME_DIGEST_LENGTH - 1, name,
					NAME_DIGEST_LENGTH, digest_hex(whole).data);
}

char *
relation_name(const char *table_name)
{
	return shorten(table_name, NAMEDATALEN - 1);
}

char *
derived_name(const char *table_name, const char *suffix)
{
	return psprintf("%s#%s", shorten(table_name, DERIVED_PREFIX_MAX), suffix);
}

char *
partition_name(const char *table_name, const char *prefix, int modulus,
			   int remainder)
{
	return derived_name(table_name,
						psprintf("%sp%d_%d", prefix, modulus, remainder));
}
