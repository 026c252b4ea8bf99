/*
 * NextToken is two digests followed by a key in base64.  The first digest
 * detects a damaged token, and the second detects a token from another
 * statement.  Neither needs a secret, because a forged key gains no more than
 * an ExclusiveStartKey would.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "api/partiql/token.h"
#include "core/item/binary.h"
#include "core/item/json_text.h"
#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/messages/partiql.h"
#include "core/util/digest.h"
#include "core/util/exception.h"

#define MARK_LENGTH 16

static Str
mark_of(Str text)
{
	return (Str){digest_hex(text).data, MARK_LENGTH};
}

/* Digests a statement so that equal parameters match, however spelled. */
static Str
mark_of_statement(const Json *request)
{
	const Json *parameters = json_get(request, "Parameters");
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext,
												  "dynamo token",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer;
	StringInfoData text;
	Str mark;

	initStringInfo(&text);
	outer = MemoryContextSwitchTo(scratch);
	json_write(&text, json_get(request, "Statement"));
	for (int i = 0; parameters != NULL && i < parameters->count; i++)
	{
		Value *item = value_new(VALUE_M, 1);

		item->attributes[0] =
			(NamedValue){STR("?"), typed_parse_value(parameters->elements[i])};
		json_write(&text, json_new_stored(stored_from_item(item)));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(scratch);

	mark = mark_of((Str){text.data, text.len});
	pfree(text.data);
	return mark;
}

Json *
next_token_from_key(const Json *request, const Json *key)
{
	StringInfoData text;
	Str position;
	Str statement = mark_of_statement(request);
	char *body;

	initStringInfo(&text);
	json_write(&text, key);
	position = binary_to_base64((Str){text.data, text.len});
	body = psprintf("%.*s%.*s", STR_ARG(statement), STR_ARG(position));
	return json_new_cstring(psprintf("%.*s%s", MARK_LENGTH,
									 mark_of(str_from_cstring(body)).data,
									 body));
}

static Str
after_mark(Str text)
{
	return (Str){text.data + MARK_LENGTH, text.len - MARK_LENGTH};
}

Json *
next_token_to_key(const Json *request)
{
	const Json *token = json_get(request, "NextToken");
	Str body;

	if (token == NULL)
		return NULL;
	if (token->text.len <= 2 * MARK_LENGTH ||
		!str_starts_with(token->text, mark_of(after_mark(token->text))))
		validation_error(MSG_NEXT_TOKEN_INVALID);
	body = after_mark(token->text);
	if (!str_starts_with(body, mark_of_statement(request)))
		validation_error(MSG_NEXT_TOKEN_MISMATCH);
	return json_read(binary_from_base64(after_mark(body)));
}
