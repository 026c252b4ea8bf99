/* ARNs as policies have them, with wildcards and variables. */
#ifndef DYNAMO_POLICY_ARN_H
#define DYNAMO_POLICY_ARN_H

#include "core/request/table_name.h"

#define IAM_ARN_PREFIX "arn:aws:iam::" ACCOUNT_ID ":"

/* As in a request, any partition, region and account will do. */
typedef struct Arn
{
	Str service;
	Str resource;
} Arn;

/* Returns false unless the text begins like an ARN. */
extern bool arn_parse(Str text, Arn *arn);

/*
 * Turns "role/PATH/NAME" into "role/NAME", since a PostgreSQL role has no
 * path.  Sets *by_path if it was the path that picked the roles, because the
 * name begins with "*".
 */
extern Str arn_without_path(Str resource, bool *by_path);

/* Returns the ARN of a role's user, or of its session if that has a name. */
extern char *arn_of_identity(const char *role_name, const char *session_name);

/* Returns the ARN by which a refusal names the current user. */
extern char *arn_of_caller(void);

#endif
