/* Checks the numbers in a parameter, which DynamoDB does before its types. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/partiql_number.h"
#include "core/item/number.h"
#include "core/item/typed.h"

static void
check_number(const Json *number)
{
	CHECK_FOR_INTERRUPTS();
	if (number->kind == JSON_STRING)
		number_check(number->text);
}

/* A value of the wrong shape is passed over, for typed.c to refuse. */
static void
check_value(const Json *value, int depth)
{
	if (depth > ITEM_MAX_DEPTH)
		item_too_deep();
	CHECK_FOR_INTERRUPTS();

	for (int i = 0; value->kind == JSON_OBJECT && i < value->count; i++)
	{
		Str type = value->members[i].name;
		const Json *content = value->members[i].value;

		if (str_is(type, "N"))
			check_number(content);
		for (int j = 0; j < content->count; j++)
		{
			if (content->kind == JSON_ARRAY && str_is(type, "NS"))
				check_number(content->elements[j]);
			else if (content->kind == JSON_ARRAY && str_is(type, "L"))
				check_value(content->elements[j], depth + 1);
			else if (content->kind == JSON_OBJECT && str_is(type, "M"))
				check_value(content->members[j].value, depth + 1);
		}
	}
}

void
partiql_check_numbers(const Json *value)
{
	check_value(value, 1);
}
