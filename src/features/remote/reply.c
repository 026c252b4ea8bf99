/* Reads the replies of a remote DynamoDB. */
#include "postgres.h"

#include "features/remote/reply.h"

Json *
remote_optional(const Json *object, const char *name, JsonKind kind)
{
	return json_get(object, name) ? remote_required(object, name, kind) : NULL;
}

Json *
remote_required(const Json *object, const char *name, JsonKind kind)
{
	Json *member = json_get(object, name);

	if (member == NULL || member->kind != kind)
		ereport(ERROR, errcode(ERRCODE_FDW_ERROR),
				errmsg("the remote server's reply has no valid %s", name));
	return member;
}
