/* The Principal and NotPrincipal elements of a resource policy. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"

#include "core/util/exception.h"
#include "features/auth/policy/arn.h"
#include "features/auth/policy/conditions.h"
#include "features/auth/policy/pattern.h"
#include "features/auth/policy/principals.h"

static bool
is_account(Str text)
{
	Arn arn;

	if (arn_parse(text, &arn))
		return str_is(arn.service, "iam") && str_is(arn.resource, "root");
	return text.len == (int) strlen(ACCOUNT_ID) &&
		   strspn(str_to_cstring(text), "0123456789") == (size_t) text.len;
}

/* As in IAM, a principal's ARN takes no wildcard or variable. */
static PolicyPrincipal *
parse_principal(Str text)
{
	PolicyPrincipal *principal = palloc0(sizeof(PolicyPrincipal));
	Arn arn;
	bool is_plain = arn_parse(text, &arn) &&
					strpbrk(str_to_cstring(arn.resource), "*?{") == NULL;
	bool by_path;
	Str rest = str_is(arn.service, "iam") ?
				   arn_without_path(arn.resource, &by_path) :
				   arn.resource;
	Str type = str_split(&rest, '/');
	Str name = str_split(&rest, '/');
	bool is_role = str_is(arn.service, "iam") &&
				   (str_is(type, "role") || str_is(type, "user"));
	bool is_session = str_is(arn.service, "sts") &&
					  str_is(type, "assumed-role") && rest.len > 0;

	if (!is_plain || !(is_role || is_session) || name.len == 0)
		policy_refuse("principal \"%s\" is not \"*\", an account, or the ARN "
					  "of one role, user or session",
					  exception_excerpt(text));
	principal->role_name = str_to_cstring(name);
	principal->session_name = is_session ? str_to_cstring(rest) : NULL;
	return principal;
}

static List *
principal_strings(const Json *element)
{
	if (element->kind == JSON_STRING && str_is(element->text, "*"))
		return append_str(NIL, element->text);
	if (element->count != 1 || json_get(element, "AWS") == NULL)
		policy_refuse("a principal must be \"*\", or an object whose only "
					  "member is AWS");
	return policy_strings(json_get(element, "AWS"), STR("AWS"));
}

PolicyPrincipals *
principals_parse(const Json *statement, bool denies)
{
	const Json *positive = json_get(statement, "Principal");
	const Json *negative = json_get(statement, "NotPrincipal");
	PolicyPrincipals *principals = palloc0(sizeof(PolicyPrincipals));
	List *texts;
	ListCell *cell;

	if ((positive == NULL) == (negative == NULL))
		policy_refuse("a statement needs either Principal or NotPrincipal");
	if (negative != NULL && !denies)
		policy_refuse("only a Deny can have NotPrincipal");
	principals->negated = negative != NULL;

	texts = principal_strings(positive ? positive : negative);
	foreach(cell, texts)
	{
		Str text = *(Str *) lfirst(cell);

		/*
		 * As in IAM, to deny an account is to deny all its roles, but to allow
		 * or exempt one does nothing for them.
		 */
		if (is_account(text))
			principals->everyone |= denies && !principals->negated;
		else if (str_is(text, "*"))
			principals->everyone = true;
		else
			principals->named = lappend(principals->named,
										parse_principal(text));
	}
	return principals;
}

static bool
is_user(const PolicyPrincipal *principal, Oid role)
{
	const RoleSession *session = context_session();

	if (principal->session_name == NULL)
		return OidIsValid(role) && has_privs_of_role(GetUserId(), role);
	return session != NULL && session->role == role && session->name != NULL &&
		   strcmp(session->name, principal->session_name) == 0;
}

/*
 * A principal is the role that had the name when the policy was put.  A role
 * that takes the name later inherits its Denies, but nothing in its favour.
 */
bool
principals_cover_user(const PolicyPrincipals *principals, bool denies)
{
	bool by_name_too = denies && !principals->negated;
	const ListCell *cell;

	foreach(cell, principals->named)
	{
		const PolicyPrincipal *principal = lfirst(cell);

		if (is_user(principal, principal->role) ||
			(by_name_too &&
			 is_user(principal, get_role_oid(principal->role_name, true))))
			return !principals->negated;
	}
	return principals->everyone != principals->negated;
}
