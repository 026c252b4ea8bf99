/* Reads the replies of a remote service. */
#include "postgres.h"

#include "core/item/json_text.h"
#include "features/remote/reply.h"

Json *
remote_read_object(Str text)
{
	Json *json = json_try_read(text);

	return json != NULL && json->kind == JSON_OBJECT ? json : NULL;
}

Str
remote_text(const Json *object, const char *name)
{
	const Json *member = object != NULL && object->kind == JSON_OBJECT ?
							 json_get(object, name) :
							 NULL;

	return member && member->kind == JSON_STRING ? member->text : STR("");
}

/* __type is an exception's name, perhaps after a package and a "#". */
Str
remote_refusal_code(const Json *body)
{
	Str type = remote_text(body, "__type");
	Str code;

	do
		code = str_split(&type, '#');
	while (type.len > 0);
	return code;
}

Str
remote_refusal_message(const Json *body)
{
	Str message = remote_text(body, "message");

	return message.len > 0 ? message : remote_text(body, "Message");
}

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
