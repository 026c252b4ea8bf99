/* The rows of dynamo_internal.subscriptions. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/rls.h"

#include "core/task/hold.h"
#include "core/util/role.h"
#include "core/util/secret.h"
#include "core/util/statement.h"
#include "features/subscription/subscription.h"

#define SELECT_SUBSCRIPTIONS \
	"SELECT id, table_name, name, role, function, function_owner, url, " \
	"batch_size, stream, checkpoint, slow, failures, last_error, " \
	"coalesce(ceil(1000 * " \
	"extract(epoch FROM retry_at - clock_timestamp())), 0)::bigint, " \
	"ended IS TRUE, break, table_deleted_at IS NOT NULL, " \
	"coalesce(table_owner, 0), settings, lockout, " \
	"coalesce(u.creator::oid, 0) " \
	"FROM dynamo_internal.subscriptions u " \
	"JOIN dynamo_internal.subscription_states USING (id) "

enum
{
	COLUMN_ID,
	COLUMN_TABLE_NAME,
	COLUMN_NAME,
	COLUMN_ROLE,
	COLUMN_FUNCTION,
	COLUMN_FUNCTION_OWNER,
	COLUMN_URL,
	COLUMN_BATCH_SIZE,
	COLUMN_STREAM,
	COLUMN_CHECKPOINT,
	COLUMN_SLOW,
	COLUMN_FAILURES,
	COLUMN_LAST_ERROR,
	COLUMN_RETRY_IN,
	COLUMN_ENDED,
	COLUMN_BREAK,
	COLUMN_TABLE_IS_DELETED,
	COLUMN_TABLE_OWNER,
	COLUMN_SETTINGS,
	COLUMN_LOCKOUT,
	COLUMN_CREATOR
};

static const char *
text_or_null(const TupleTableSlot *row, int column)
{
	return row->tts_isnull[column] ?
			   NULL :
			   TextDatumGetCString(row->tts_values[column]);
}

static const char *
secret_or_null(const TupleTableSlot *row, int column)
{
	return row->tts_isnull[column] ? NULL :
									 secret_text(row->tts_values[column]);
}

static bool
collect_subscription(TupleTableSlot *row, void *list)
{
	Subscription *subscription = palloc(sizeof(Subscription));
	const Datum *values = row->tts_values;

	*subscription = (Subscription){
		.id = text_or_null(row, COLUMN_ID),
		.table_name = text_or_null(row, COLUMN_TABLE_NAME),
		.table_is_deleted = DatumGetBool(values[COLUMN_TABLE_IS_DELETED]),
		.table_owner = DatumGetObjectId(values[COLUMN_TABLE_OWNER]),
		.name = text_or_null(row, COLUMN_NAME),
		.role = DatumGetObjectId(values[COLUMN_ROLE]),
		.creator = DatumGetObjectId(values[COLUMN_CREATOR]),
		.function = text_or_null(row, COLUMN_FUNCTION),
		.function_owner = DatumGetObjectId(values[COLUMN_FUNCTION_OWNER]),
		.url = secret_or_null(row, COLUMN_URL),
		.settings = secret_or_null(row, COLUMN_SETTINGS),
		.batch_size = DatumGetInt32(values[COLUMN_BATCH_SIZE]),
		.stream_id = DatumGetInt64(values[COLUMN_STREAM]),
		.checkpoint = DatumGetInt64(values[COLUMN_CHECKPOINT]),
		.slow = DatumGetBool(values[COLUMN_SLOW]),
		.failures = DatumGetInt32(values[COLUMN_FAILURES]),
		.last_error = text_or_null(row, COLUMN_LAST_ERROR),
		.retry_in = DatumGetInt64(values[COLUMN_RETRY_IN]),
		.ended = DatumGetBool(values[COLUMN_ENDED]),
		.broken_because = text_or_null(row, COLUMN_BREAK),
		.paused_because = text_or_null(row, COLUMN_LOCKOUT),
	};
	*(List **) list = lappend(*(List **) list, subscription);
	return true;
}

List *
subscriptions_named(const char *table_name, const char *name)
{
	Arguments arguments = arguments_of_text(table_name);
	List *found = NIL;

	argument_add_text(&arguments, name);
	statement_run_internal(SELECT_SUBSCRIPTIONS
						   "WHERE table_name = $1 AND name = $2 "
						   "ORDER BY table_deleted_at DESC NULLS FIRST",
						   &arguments, collect_subscription, &found);
	return found;
}

Subscription *
subscription_try_lock(const char *id)
{
	Arguments arguments = arguments_of_text(id);
	List *found = NIL;

	statement_run_internal(SELECT_SUBSCRIPTIONS
						   "WHERE id = $1 FOR UPDATE OF u SKIP LOCKED",
						   &arguments, collect_subscription, &found);
	return found != NIL ? linitial(found) : NULL;
}

List *
subscriptions_pending(void)
{
	List *pending = NIL;

	if (extension_is_installed() && !hold_is_on())
		statement_run_internal(SELECT_SUBSCRIPTIONS
							   "WHERE records > 0 AND break IS NULL ORDER BY "
							   "greatest(delivered_at, failed_at) NULLS FIRST",
							   NULL, collect_subscription, &pending);
	return pending;
}

bool
subscriptions_exist(void)
{
	return statement_run_internal("SELECT FROM dynamo_internal.subscriptions "
								  "LIMIT 1",
								  NULL, NULL, NULL) > 0;
}

bool
subscription_insert(const Subscription *subscription,
					const Principals *principals)
{
	const char *function = subscription->function;
	Arguments arguments = arguments_of_text(subscription->table_name);

	argument_add_text(&arguments, subscription->name);
	argument_add(&arguments, REGROLEOID, ObjectIdGetDatum(subscription->role));
	argument_add_text(&arguments, function ? function : subscription->url);
	argument_add(&arguments, INT4OID, Int32GetDatum(subscription->batch_size));
	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->stream_id));
	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->checkpoint));
	argument_add(&arguments, REGROLEOID,
				 ObjectIdGetDatum(subscription->function_owner));
	argument_add(&arguments, BOOLOID, BoolGetDatum(principals->had_login));
	lockout_add_creator(&arguments, principals);
	argument_add_text(&arguments,
					  subscription->settings ? subscription->settings : "");
	return statement_run_internal(
			   psprintf("INSERT INTO dynamo_internal.subscriptions "
						"(table_name, name, role, %s, batch_size, stream, "
						"checkpoint, function_owner, had_login, creator, "
						"creator_had_login, settings) "
						"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, "
						"$11, nullif($12, '')) "
						"ON CONFLICT DO NOTHING",
						function ? "function" : "url"),
			   &arguments, NULL, NULL) > 0;
}

/*
 * Runs sql on the subscription's row, by adding a WHERE clause and one more
 * argument.
 */
static void
change_row(const Subscription *subscription, const char *sql,
		   Arguments *arguments)
{
	int id = argument_add_text(arguments, subscription->id);

	if (statement_run_internal(psprintf("%s WHERE id = $%d", sql, id),
							   arguments, NULL, NULL) == 0)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("subscription \"%s\" was moved or removed meanwhile",
					   subscription->name));
}

#define UPDATE_ROW "UPDATE dynamo_internal.subscriptions SET "

void
subscription_delete(const Subscription *subscription)
{
	change_row(subscription, "DELETE FROM dynamo_internal.subscriptions",
			   &(Arguments){0});
}

#define OF_THE_TABLE "WHERE table_name = $1 AND table_deleted_at IS NULL "

static bool
collect_role(TupleTableSlot *row, void *roles)
{
	*(List **) roles = lappend_oid(*(List **) roles,
								   DatumGetObjectId(row->tts_values[0]));
	return true;
}

/*
 * DeleteTable may run in a security context that exempts the owner from FORCE
 * ROW LEVEL SECURITY, so the check leaves that context.
 */
bool
subscription_role_is_under_policies(const Table *table, Oid role)
{
	Oid user;
	int context;
	bool applies;

	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(user, context & ~SECURITY_NOFORCE_RLS);
	applies = check_enable_rls(table->relid, role, true) == RLS_ENABLED;
	SetUserIdAndSecContext(user, context);
	return applies;
}

/*
 * The policies are dropped with the table, so this is the last chance to
 * record which subscriptions they restricted.  Those have no records left to
 * get, but can be moved back later.  A subscription whose stream or role is
 * gone has nothing to get, and is deleted.
 */
void
subscriptions_outlive_table(const Table *table)
{
	Arguments arguments = arguments_of_text(table->name);
	List *roles = NIL;
	ListCell *cell;

	/* DROP EXTENSION may have dropped these catalogs first. */
	if (!extension_is_installed() ||
		!OidIsValid(internal_relid("subscriptions")) ||
		!OidIsValid(internal_relid("streams")))
		return;
	statement_run_internal(
		"DELETE FROM dynamo_internal.subscriptions " OF_THE_TABLE
		"AND (stream NOT IN (SELECT id FROM dynamo_internal.streams) "
		"OR role NOT IN (SELECT oid FROM pg_roles))",
		&arguments, NULL, NULL);
	statement_run_internal("SELECT DISTINCT role::oid "
						   "FROM dynamo_internal.subscriptions " OF_THE_TABLE,
						   &arguments, collect_role, &roles);
	foreach(cell, roles)
	{
		Oid role = lfirst_oid(cell);
		Arguments of_role = arguments;

		argument_add(&of_role, OIDOID, ObjectIdGetDatum(role));
		argument_add(&of_role, BOOLOID,
					 BoolGetDatum(
						 subscription_role_is_under_policies(table, role)));
		statement_run_internal(UPDATE_ROW "table_deleted_at = now(), "
										  "lost_policies = $3 " OF_THE_TABLE
										  "AND role = $2",
							   &of_role, NULL, NULL);
	}
}

void
subscription_move(const Subscription *subscription)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->stream_id));
	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->checkpoint));
	change_row(subscription,
			   UPDATE_ROW "id = DEFAULT, stream = $1, checkpoint = $2, "
						  "failures = 0, retry_at = NULL",
			   &arguments);
}

void
subscription_store_function(const Subscription *subscription,
							const Principals *principals)
{
	Arguments arguments = arguments_of_text(subscription->function);

	argument_add(&arguments, REGROLEOID,
				 ObjectIdGetDatum(subscription->function_owner));
	lockout_add_creator(&arguments, principals);
	change_row(subscription,
			   UPDATE_ROW "function = $1, function_owner = $2, "
						  "creator = $3, creator_had_login = $4",
			   &arguments);
}

void
subscription_retry_now(const Subscription *subscription)
{
	change_row(subscription, UPDATE_ROW "failures = 0, retry_at = NULL",
			   &(Arguments){0});
}

/*
 * The row may be missing, since the subscriber's function may have removed or
 * moved its own subscription.
 */
void
subscription_advance(const Subscription *subscription)
{
	Arguments arguments = arguments_of_text(subscription->id);

	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->checkpoint));
	argument_add(&arguments, BOOLOID, BoolGetDatum(subscription->slow));
	statement_run_internal(UPDATE_ROW
						   "checkpoint = $2, slow = $3, failures = 0, "
						   "retry_at = NULL, delivered_at = clock_timestamp() "
						   "WHERE id = $1",
						   &arguments, NULL, NULL);
}

void
subscription_set_slow(const Subscription *subscription)
{
	change_row(subscription, UPDATE_ROW "slow = true", &(Arguments){0});
}

void
subscription_fail(const Subscription *subscription, const char *error,
				  int64 pause)
{
	Arguments arguments = arguments_of_text(error);

	argument_add(&arguments, INT8OID, Int64GetDatum(pause));
	change_row(subscription,
			   UPDATE_ROW "failures = failures + 1, last_error = $1, "
						  "failed_at = clock_timestamp(), retry_at = "
						  "clock_timestamp() + $2 * interval '1 millisecond'",
			   &arguments);
}

void
subscription_check_url(Oid role)
{
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(role));
	if (statement_run_internal("SELECT WHERE "
							   "has_foreign_data_wrapper_privilege($1, "
							   "'dynamo', 'USAGE')",
							   &arguments, NULL, NULL) == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to send stream records to a URL"),
				errhint("That needs USAGE on the foreign-data wrapper "
						"dynamo."));
}
