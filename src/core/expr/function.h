/* The functions that expressions and PartiQL can call. */
#ifndef DYNAMO_EXPR_FUNCTION_H
#define DYNAMO_EXPR_FUNCTION_H

#include "core/util/str.h"

typedef enum FunctionUse
{
	AS_CONDITION,
	IN_CONDITION, /* as an operand, as is the next */
	IN_UPDATE
} FunctionUse;

typedef struct Function
{
	FunctionUse use;
	int kind; /* a ConditionKind or an OperandKind */
	int arity;
} Function;

/* Takes a name for "%.*s", and the number given. */
/* NULL if there is none.  same says whether case matters. */
extern const Function *function_find(Str name, bool (*same)(Str a, Str b));

#endif
