/* The SQL functions that lead from a stored string or key to the true one. */
#ifndef DYNAMO_SQL_VIEW_TRUE_VALUES_H
#define DYNAMO_SQL_VIEW_TRUE_VALUES_H

#include "fmgr.h"
#include "nodes/primnodes.h"

#include "core/util/str.h"

/*
 * Returns a stored string's true value, for the SQL function that is being
 * called.  Refuses a string that holds U+0000, except to a row policy.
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

/*
 * Returns the C function that a node calls, or NULL if the node is no call or
 * the function is built in.
 */
extern PGFunction function_called(const Node *node);

/*
 * Like function_called(), but returns NULL unless the first argument is a
 * column.
 */
extern PGFunction function_on_column(const Node *node);

/*
 * Builds a call of a function in dynamo_internal that returns its first
 * argument's type.
 */
extern Expr *internal_call(const char *name, List *arguments);

/*
 * Returns a copy of an accessor's call that calls the accessor of this name
 * instead.
 */
extern Expr *accessor_renamed(const FuncExpr *call, const char *name);

#endif
