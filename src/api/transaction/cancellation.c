/* Why a transaction is cancelled: one reason for each of its actions. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "api/item/write.h"
#include "api/transaction/cancellation.h"
#include "core/util/catch.h"
#include "core/util/exception.h"
#include "core/messages/items.h"

/* Old items are capped because an error's body is copied several times. */
#define OLD_ITEMS_MAX_BYTES (4 * 1024 * 1024)

Cancellation
cancellation_new(int count)
{
	return (Cancellation){count, palloc0(count * sizeof(Reason))};
}

Reason
reason_invalid(const char *message)
{
	return (Reason){"ValidationError", message};
}

Reason
reason_throttled(const Throttle *throttle)
{
	return throttle ? (Reason){throttle->code, throttle->message} :
					  (Reason){0};
}

static const char *
code_of(const Reason *reason)
{
	return reason->code ? reason->code : "None";
}

static char *
summary(const Cancellation *cancellation)
{
	StringInfoData codes;

	initStringInfo(&codes);
	for (int i = 0; i < cancellation->count; i++)
		appendStringInfo(&codes, "%s%s", i > 0 ? ", " : "",
						 code_of(&cancellation->reasons[i]));
	return psprintf(MSG_CANCELED, codes.data);
}

static Json *
reason_to_json(const Reason *reason, int64 *item_bytes)
{
	Json *json = json_new(JSON_OBJECT);
	const char *message = reason->message;

	json_put(json, "Code", json_new_cstring(code_of(reason)));
	if (reason->item != NULL && *item_bytes >= OLD_ITEMS_MAX_BYTES)
		message = psprintf("%s. The item is left out: those before it exceed "
						   "4 MB",
						   message);
	else if (reason->item != NULL)
	{
		const Jsonb *item = item_expand(reason->item);

		json_put(json, "Item", json_new_stored(item));
		*item_bytes += VARSIZE(item);
	}
	if (message != NULL)
		json_put(json, "Message", json_new_cstring(message));
	return json;
}

static char *
body(const Cancellation *cancellation)
{
	Json *json = json_new(JSON_OBJECT);
	Json *list = json_put(json, "CancellationReasons", json_new(JSON_ARRAY));
	int64 item_bytes = 0;

	for (int i = 0; i < cancellation->count; i++)
		json_append(list,
					reason_to_json(&cancellation->reasons[i], &item_bytes));
	return json_to_cstring(json);
}

bool
cancellation_has_reason(const Cancellation *cancellation)
{
	for (int i = 0; i < cancellation->count; i++)
	{
		if (cancellation->reasons[i].code != NULL)
			return true;
	}
	return false;
}

void
cancellation_raise_if_any(const Cancellation *cancellation)
{
	if (cancellation_has_reason(cancellation))
		exception_raise_with(EXC_TRANSACTION_CANCELED, summary(cancellation),
							 body(cancellation));
}

void
cancellation_raise_conflict(int count, int position)
{
	Cancellation cancellation = cancellation_new(count);

	Assert(position >= 0 && position < count);
	cancellation.reasons[position] = (Reason){"TransactionConflict",
											  MSG_ITEM_IN_USE};
	exception_raise_conflict(EXC_TRANSACTION_CANCELED, summary(&cancellation),
							 body(&cancellation));
}

Reason
catch_reason(void (*work)(void *context), void *context)
{
	ErrorData *error = catch_error(work, context);
	Exception exception = EXC_VALIDATION;
	const char *message = NULL;

	if (error == NULL)
		return (Reason){0};
	if (!error_is_exception(error, EXC_VALIDATION) &&
		!error_is_exception(error, EXC_COLLECTION_SIZE))
		ReThrowError(error);

	(void) exception_from_error(error, &exception, &message);
	if (exception == EXC_COLLECTION_SIZE)
		return (Reason){"ItemCollectionSizeLimitExceeded",
						MSG_COLLECTION_REASON};
	return reason_invalid(message);
}
