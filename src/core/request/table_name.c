/* Tables' names and ARNs, as requests and replies have them. */
#include "postgres.h"

#include "core/request/table_name.h"
#include "core/util/exception.h"
#include "core/util/settings.h"
#include "core/messages/requests.h"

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
	if (!arn_table_resource(parameter, &name) || !name_is_legal(name))
		validation_error(MSG_BAD_TABLE_ARN, exception_excerpt(parameter));
	return name;
}
