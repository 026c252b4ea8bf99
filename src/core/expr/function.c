/* The functions that expressions and PartiQL can call. */
#include "postgres.h"

#include "core/expr/function.h"
#include "core/expr/tree.h"

static const Function functions[] = {
	{AS_CONDITION, CONDITION_EXISTS, 1},
	{AS_CONDITION, CONDITION_NOT_EXISTS, 1},
	{AS_CONDITION, CONDITION_HAS_TYPE, 2},
	{AS_CONDITION, CONDITION_BEGINS_WITH, 2},
	{AS_CONDITION, CONDITION_CONTAINS, 2},
	{IN_CONDITION, OPERAND_SIZE, 1},
	{IN_UPDATE, OPERAND_IF_NOT_EXISTS, 2},
	{IN_UPDATE, OPERAND_LIST_APPEND, 2},
};

const Function *
function_find(Str name, bool (*same)(Str a, Str b))
{
	for (int i = 0; i < (int) lengthof(functions); i++)
	{
		const Function *function = &functions[i];
		const char *known = function->use == AS_CONDITION ?
								condition_name(function->kind) :
								operand_name(function->kind);

		if (same(name, str_from_cstring(known)))
			return function;
	}
	return NULL;
}
