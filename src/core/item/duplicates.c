/* The error for a set that repeats a member. */
#include "postgres.h"

#include "core/item/binary.h"
#include "core/item/duplicates.h"
#include "core/messages/values.h"
#include "core/util/dialect.h"
#include "core/util/exception.h"

typedef struct SentMember
{
	Str bytes;
	int position;
} SentMember;

static int
compare_sent(const void *left, const void *right)
{
	const SentMember *a = left;
	const SentMember *b = right;
	int order = str_compare(a->bytes, b->bytes);

	return order != 0 ? order : a->position - b->position;
}

/*
 * The newer validation layer sorts the members that precede the first repeat,
 * and leaves the rest as they were sent.  Returns the positions in that order.
 */
static int *
order_as_newer(const Json *array, ValueType type)
{
	SentMember *sorted = palloc(array->count * sizeof(SentMember));
	int *order = palloc(array->count * sizeof(int));
	int first_repeat = array->count;
	int count = 0;

	for (int i = 0; i < array->count; i++)
	{
		Str text = array->elements[i]->text;

		sorted[i] = (SentMember){type == VALUE_BS ? binary_from_base64(text) :
													text,
								 i};
		order[i] = i;
	}
	qsort(sorted, array->count, sizeof(SentMember), compare_sent);
	for (int i = 1; i < array->count; i++)
	{
		if (str_equal(sorted[i - 1].bytes, sorted[i].bytes))
			first_repeat = Min(first_repeat, sorted[i].position);
	}
	for (int i = 0; i < array->count; i++)
	{
		if (sorted[i].position < first_repeat)
			order[count++] = sorted[i].position;
	}
	return order;
}

static char *
list_members(const Json *array, ValueType type)
{
	bool older = current_dialect->older_wording;
	const int *order = older ? NULL : order_as_newer(array, type);
	const char *separator = !older && type == VALUE_BS ? "," : ", ";
	const char *quote = older ? "" : "\"";
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < array->count; i++)
		appendStringInfo(&list, "%s%s%.*s%s", i > 0 ? separator : "", quote,
						 STR_ARG(array->elements[older ? i : order[i]]->text),
						 quote);
	return exception_excerpt((Str){list.data, list.len});
}

void
duplicates_refuse(const Json *array, ValueType type)
{
	if (type == VALUE_SS)
		validation_error(MSG_REPEATED_STRING, list_members(array, type));
	if (type == VALUE_BS)
		validation_error(MSG_REPEATED_BINARY, list_members(array, type));
	if (current_dialect->older_wording)
		validation_error(MSG_REPEATED_NUMBER_OLDER);
	validation_error(MSG_REPEATED_NUMBER);
}
