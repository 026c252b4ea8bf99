/* The SQL functions that lead from a stored string or key to the true one. */
#ifndef DYNAMO_SQL_VIEW_TRUE_VALUES_H
#define DYNAMO_SQL_VIEW_TRUE_VALUES_H

#include "fmgr.h"
#include "nodes/primnodes.h"

#include "core/util/str.h"

/*
 * A string's value for the SQL function that is being called.  This refuses
 * one that holds U+0000, except to a row policy.
 */
extern Str true_string(FunctionCallInfo fcinfo, Str stored);

extern PGDLLEXPORT Datum dynamo_unescape(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum dynamo_true_text_key(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum dynamo_true_binary_key(PG_FUNCTION_ARGS);

/* These accessors give strings as they are stored. */
extern PGDLLEXPORT Datum dynamo_text(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum dynamo_text_array(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum dynamo_jsonb(PG_FUNCTION_ARGS);

extern PGDLLEXPORT Datum dynamo_true_text(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum dynamo_true_text_array(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum dynamo_true_jsonb(PG_FUNCTION_ARGS);

/* The C function that a node calls, unless that is built in. */
extern PGFunction function_called(const Node *node);

/* The C function that a node calls, if its first argument is a column. */
extern PGFunction function_on_column(const Node *node);

/* A call of a function in dynamo_internal that returns its first argument's
 * type. */
extern Expr *internal_call(const char *name, List *arguments);

/* The same call of an accessor, but of the one with this name. */
extern Expr *accessor_renamed(const FuncExpr *call, const char *name);

#endif
