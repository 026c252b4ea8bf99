/* The Principal and NotPrincipal elements of a resource policy. */
#ifndef DYNAMO_POLICY_PRINCIPALS_H
#define DYNAMO_POLICY_PRINCIPALS_H

#include "nodes/pg_list.h"

#include "core/item/json.h"

typedef struct Principal
{
	const char *role_name;
	const char *session_name; /* NULL unless it is one session of the role */
	Oid role;				  /* InvalidOid until the caller sets it */
} Principal;

typedef struct Principals
{
	List *named; /* of Principal */
	bool everyone;
	bool negated;
} Principals;

/* Parses whichever of the two elements the statement has. */
extern Principals *principals_parse(const Json *statement, bool denies);

extern bool principals_cover_user(const Principals *principals, bool denies);

#endif
