/* The Principal and NotPrincipal elements of a resource policy. */
#ifndef DYNAMO_POLICY_PRINCIPALS_H
#define DYNAMO_POLICY_PRINCIPALS_H

#include "nodes/pg_list.h"

#include "core/item/json.h"

typedef struct PolicyPrincipal
{
	const char *role_name;
	const char *session_name; /* NULL unless it is one session of the role */
	Oid role;				  /* InvalidOid until the caller sets it */
} PolicyPrincipal;

typedef struct PolicyPrincipals
{
	List *named; /* of PolicyPrincipal */
	bool everyone;
	bool negated;
} PolicyPrincipals;

/* Parses whichever of the two elements the statement has. */
extern PolicyPrincipals *principals_parse(const Json *statement, bool denies);

extern bool principals_cover_user(const PolicyPrincipals *principals,
								  bool denies);

#endif
