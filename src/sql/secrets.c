/* The SQL functions of the type dynamo_internal.secret. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "core/request/arguments.h"
#include "core/util/role.h"
#include "core/util/secret.h"
#include "core/util/statement.h"

PG_FUNCTION_INFO_V1(dynamo_secret_in);
PG_FUNCTION_INFO_V1(dynamo_secret_out);
PG_FUNCTION_INFO_V1(dynamo_secret_receive);
PG_FUNCTION_INFO_V1(dynamo_secret_send);
PG_FUNCTION_INFO_V1(dynamo_secret_is_blank);
PG_FUNCTION_INFO_V1(dynamo_disclose);
PG_FUNCTION_INFO_V1(dynamo_subscription_url);

Datum
dynamo_secret_in(PG_FUNCTION_ARGS)
{
	return secret_from_text(PG_GETARG_CSTRING(0));
}

Datum
dynamo_secret_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(secret_shown(PG_GETARG_DATUM(0)));
}

Datum
dynamo_secret_receive(PG_FUNCTION_ARGS)
{
	return secret_from_text(TextDatumGetCString(
		DirectFunctionCall1(textrecv, PG_GETARG_DATUM(0))));
}

Datum
dynamo_secret_send(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(textsend, CStringGetTextDatum(secret_shown(
											 PG_GETARG_DATUM(0))));
}

Datum
dynamo_secret_is_blank(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(*secret_text(PG_GETARG_DATUM(0)) == '\0');
}

/* Warns once for each statement, which in a dump is once for each table. */
static void
warn_of_withholding(FunctionCallInfo fcinfo, Oid row_type)
{
	if (fcinfo->flinfo->fn_extra != NULL)
		return;
	fcinfo->flinfo->fn_extra = fcinfo->flinfo;
	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("the secrets in %s are left out", format_type_be(row_type)),
			errhint("Only a superuser's dump has secret access keys, and "
					"subscriptions' URLs, headers and settings."));
}

/*
 * Reveals a row's secrets to a superuser.  Another role gets the row as it is,
 * so that its dump does not fail.
 */
Datum
dynamo_disclose(PG_FUNCTION_ARGS)
{
	Oid row_type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Oid secret_type =
		GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
						CStringGetDatum("secret"),
						ObjectIdGetDatum(
							get_namespace_oid(INTERNAL_SCHEMA, false)));
	TupleDesc columns = lookup_rowtype_tupdesc_copy(row_type, -1);
	HeapTupleHeader header = PG_GETARG_HEAPTUPLEHEADER(0);
	HeapTupleData row = {.t_len = HeapTupleHeaderGetDatumLength(header),
						 .t_data = header};
	Datum *values = palloc(columns->natts * sizeof(Datum));
	bool *nulls = palloc(columns->natts * sizeof(bool));

	heap_deform_tuple(&row, columns, values, nulls);
	for (int i = 0; i < columns->natts; i++)
	{
		if (nulls[i] || TupleDescAttr(columns, i)->atttypid != secret_type)
			continue;
		if (superuser())
			values[i] = secret_disclose(values[i]);
		else
			warn_of_withholding(fcinfo, row_type);
	}
	return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

static bool
collect_secret(TupleTableSlot *row, void *text)
{
	if (!row->tts_isnull[0])
		*(char **) text = secret_text(row->tts_values[0]);
	return false;
}

/*
 * The argument is the subscription's id, since a caller who passed the secret
 * itself could name any role as its holder.
 */
Datum
dynamo_subscription_url(PG_FUNCTION_ARGS)
{
	Arguments arguments = arguments_of_text(cstring_argument(fcinfo, 0));
	char *url = NULL;

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(GetUserId()));
	statement_run_internal("SELECT url FROM dynamo_internal.subscriptions "
						   "WHERE id = $1 AND pg_has_role($2, role, 'USAGE')",
						   &arguments, collect_secret, &url);
	if (url == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(url));
}
