/*
 * A subscriber's function.
 *
 * The function is kept by name and runs as the subscribing role, so whoever
 * could make one of that name must not thereby gain the role.  It is looked up
 * once for each batch, its owner is checked, and it is then called by OID.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/item/json_text.h"
#include "core/util/compat.h"
#include "core/util/exception.h"
#include "features/subscription/subscriber.h"

static void
check_function(Oid function)
{
	Oid schema = get_func_namespace(function);
	Oid *types = NULL;
	int count = 0;
	AclResult access;

	if (OidIsValid(schema))
		(void) get_func_signature(function, &types, &count);
	if (count != 1 || types[0] != JSONBOID ||
		get_func_prokind(function) != PROKIND_FUNCTION)
		validation_error("A subscriber must be a function that takes one "
						 "jsonb argument");
	if (get_func_retset(function))
		validation_error("A subscriber cannot return a set");
	if (isAnyTempNamespace(schema))
		validation_error("A subscriber cannot be a temporary function");

	access = function_aclcheck(function, GetUserId(), ACL_EXECUTE);
	if (access != ACLCHECK_OK)
		aclcheck_error(access, OBJECT_FUNCTION, get_func_name(function));
}

static Oid
owner_of(Oid function)
{
	return GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner,
						   ObjectIdGetDatum(function));
}

void
subscriber_choose(BatchReceiver *receiver, Oid function)
{
	const char *schema;

	check_function(function);
	schema = get_namespace_name(get_func_namespace(function));
	receiver->function = quote_qualified_identifier(schema,
													get_func_name(function));
	receiver->function_owner = owner_of(function);
}

/*
 * Looks the function up by name.  Its owner must have the privileges of the
 * original owner or of the subscribing role, and so gains nothing by being
 * called.
 */
Oid
subscriber_find(const Subscription *subscription)
{
	const BatchReceiver *receiver = &subscription->receiver;
	char *signature = psprintf("%s(pg_catalog.jsonb)", receiver->function);
	Oid function = DatumGetObjectId(
		DirectFunctionCall1(regprocedurein, CStringGetDatum(signature)));
	Oid owner = owner_of(function);

	check_function(function);
	if (!has_privs_of_role(owner, receiver->function_owner) &&
		!has_privs_of_role(owner, subscription->role))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("function %s now belongs to another role, %s",
					   receiver->function, GetUserNameFromId(owner, false)));
	return function;
}

Str
subscriber_call(Oid function, Str event)
{
	Oid type = get_func_rettype(function);
	Const *argument =
		makeConst(JSONBOID, -1, InvalidOid, -1,
				  PointerGetDatum(json_to_jsonb(json_read(event))), false,
				  false);
	FuncExpr *call = makeFuncExpr(function, type, list_make1(argument),
								  InvalidOid, InvalidOid,
								  COERCE_EXPLICIT_CALL);
	ExprContext *context = CreateStandaloneExprContext();
	bool is_null;
	Datum reply = ExecEvalExprSwitchContext(ExecInitExpr((Expr *) call, NULL),
											context, &is_null);
	const char *result = "";

	if (!is_null && type == JSONBOID)
		result = DatumGetCString(DirectFunctionCall1(jsonb_out, reply));
	else if (!is_null && (type == JSONOID || type == TEXTOID))
		result = TextDatumGetCString(reply);
	FreeExprContext(context, true);
	return str_from_cstring(result);
}
