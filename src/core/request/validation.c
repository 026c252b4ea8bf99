/* Which of DynamoDB's two validation layers answers a request. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/request/validation.h"
#include "core/util/dialect.h"
#include "core/util/exception.h"

/* This counts JSON's arrays and objects, so a value's level takes two. */
#define NEWER_LAYER_MAX_DEPTH 127

static bool
nests_beyond(const Json *json, int levels)
{
	if (json->kind != JSON_ARRAY && json->kind != JSON_OBJECT)
		return false;
	if (levels == 0)
		return true;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < json->count; i++)
	{
		if (nests_beyond(json->kind == JSON_ARRAY ? json->elements[i] :
													json->members[i].value,
						 levels - 1))
			return true;
	}
	return false;
}

bool
validation_falls_back(const Json *request)
{
	return nests_beyond(request, NEWER_LAYER_MAX_DEPTH);
}

void
validation_parse(const Json *request, Callback parse, void *context,
				 const char *lead)
{
	ErrorData *error = catch_error(parse, context);

	if (error == NULL)
		return;
	if (!error_is_exception(error, EXC_VALIDATION) ||
		current_dialect->older_wording)
		ReThrowError(error);

	/* Only a request that fails is measured, since no deep one is legal. */
	if (validation_falls_back(request))
	{
		current_dialect->older_wording = true;
		parse(context);
	}
	exception_reword(error, psprintf("%s%s", lead, exception_message(error)));
	ReThrowError(error);
}
