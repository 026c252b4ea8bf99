/* ARNs as policies have them, with wildcards and variables. */
#include "postgres.h"

#include "miscadmin.h"

#include "features/auth/policy/arn.h"
#include "features/auth/policy/context.h"

/* Like str_split(), but passes over a separator that is within a variable. */
static Str
split_field(Str *rest, char separator)
{
	Str field = {rest->data, 0};
	bool in_variable = false;
	int taken;

	for (; field.len < rest->len; field.len++)
	{
		const char *at = field.data + field.len;

		if (*at == separator && !in_variable)
			break;
		if (*at == '}' || (*at == '{' && field.len > 0 && at[-1] == '$'))
			in_variable = *at == '{';
	}
	taken = Min(field.len + 1, rest->len);
	*rest = (Str){rest->data + taken, rest->len - taken};
	return field;
}

bool
arn_parse(Str text, Arn *arn)
{
	Str fields[5];

	for (int i = 0; i < (int) lengthof(fields); i++)
		fields[i] = split_field(&text, ':');
	*arn = (Arn){fields[2], text};
	return str_is(fields[0], "arn") && arn->service.len > 0;
}

Str
arn_without_path(Str resource, bool *by_path)
{
	Str rest = resource;
	Str type = split_field(&rest, '/');
	Str name = split_field(&rest, '/');

	*by_path = false;
	if (rest.len == 0)
		return resource;
	while (rest.len > 0)
		name = split_field(&rest, '/');
	*by_path = str_starts_with(name, STR("*"));
	return str_from_cstring(
		psprintf("%.*s/%.*s", STR_ARG(type), STR_ARG(name)));
}

char *
arn_of_identity(const char *role_name, const char *session_name)
{
	if (session_name == NULL)
		return psprintf(IAM_ARN_PREFIX "user/%s", role_name);
	return psprintf("arn:aws:sts::" ACCOUNT_ID ":assumed-role/%s/%s",
					role_name, session_name);
}

char *
arn_of_caller(void)
{
	const RoleSession *session = context_session();

	return arn_of_identity(GetUserNameFromId(GetUserId(), false),
						   session ? session->name : NULL);
}
