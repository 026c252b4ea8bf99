/* The rows of dynamo_internal.subscriptions. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/rls.h"
#include "utils/timestamp.h"

#include "core/task/hold.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "core/util/secret.h"
#include "core/util/statement.h"
#include "features/subscription/subscription.h"

#define IN_MILLISECONDS(column) \
	"(1000 * extract(epoch FROM " column "))::integer"
#define AS_INTERVAL(argument) \
	"justify_hours(" argument " * interval '1 millisecond')"

/* clang-format off */
#define SELECT_ROWS \
	"SELECT id, table_name, table_deleted_at IS NOT NULL, lost_policies, " \
	"name, role, creator, settings, " \
	"dynamo_internal.lockout(role, had_login, creator, creator_had_login), " \
	"function, function_owner, url, headers, lambda, server, " \
	"filter, batch_size, " IN_MILLISECONDS("batch_window") ", " \
	IN_MILLISECONDS("timeout") ", max_attempts, " \
	IN_MILLISECONDS("max_record_age") ", parallelism, paused, " \
	"revision, slow, stream, positions, lanes, snapshot_at, " \
	"checkpoint, snapshot_left, failures, " \
	"last_error, total_failures, total_dead_letters "

#define SELECT_STATES \
	SELECT_ROWS ", table_owner, checkpoint + records - snapshot_left, " \
	"has_redrives, ended, break " \
	"FROM dynamo_internal.subscriptions " \
	"JOIN dynamo_internal.subscription_states USING (id) "
/* clang-format on */

#define LANE_FIELDS ((int) (sizeof(LaneState) / sizeof(int64)))

/* Hands out a row's columns in order. */
typedef struct RowCursor
{
	const TupleTableSlot *row;
	int column;
} RowCursor;

/* A NULL becomes zero. */
static Datum
next(RowCursor *cursor)
{
	int column = cursor->column++;

	return cursor->row->tts_isnull[column] ? (Datum) 0 :
											 cursor->row->tts_values[column];
}

static const char *
next_text(RowCursor *cursor)
{
	Datum value = next(cursor);

	return value ? TextDatumGetCString(value) : NULL;
}

static const char *
next_secret(RowCursor *cursor)
{
	Datum value = next(cursor);

	return value ? secret_text(value) : NULL;
}

/* Returns false, and leaves the numbers alone, if the array is NULL. */
static bool
next_numbers(RowCursor *cursor, void *numbers, int max_count)
{
	Datum value = next(cursor);
	ArrayType *array = value ? DatumGetArrayTypeP(value) : NULL;
	int count = array ? ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) : 0;

	if (count == 0)
		return false;
	if (count > max_count || ARR_HASNULL(array))
		elog(ERROR, "a subscription's progress is malformed");
	memcpy(numbers, ARR_DATA_PTR(array), count * sizeof(int64));
	return true;
}

static void
read_receiver(RowCursor *cursor, BatchReceiver *receiver)
{
	receiver->function = next_text(cursor);
	receiver->function_owner = DatumGetObjectId(next(cursor));
	receiver->url = next_secret(cursor);
	receiver->headers = next_secret(cursor);
	receiver->lambda = next_text(cursor);
	receiver->server = next_text(cursor);
}

static void
read_options(RowCursor *cursor, DeliveryOptions *options)
{
	Datum filter = next(cursor);

	options->filter = filter ? DatumGetJsonbPCopy(filter) : NULL;
	options->batch_size = DatumGetInt32(next(cursor));
	options->batch_window = DatumGetInt32(next(cursor));
	options->timeout = DatumGetInt32(next(cursor));
	options->max_attempts = DatumGetInt32(next(cursor));
	options->max_record_age = DatumGetInt32(next(cursor));
	options->parallelism = DatumGetInt32(next(cursor));
	options->paused = DatumGetBool(next(cursor));
}

static void
read_progress(RowCursor *cursor, Subscription *subscription)
{
	bool has_positions;

	subscription->revision = DatumGetInt32(next(cursor));
	subscription->slow = DatumGetBool(next(cursor));
	subscription->stream_id = DatumGetInt64(next(cursor));
	has_positions = next_numbers(cursor, subscription->positions,
								 BUCKET_COUNT);
	(void) next_numbers(cursor, subscription->lanes,
						MAX_PARALLELISM * LANE_FIELDS);
	subscription->snapshot_at = DatumGetTimestampTz(next(cursor));
	subscription->checkpoint = DatumGetInt64(next(cursor));
	subscription->snapshot_left = DatumGetInt64(next(cursor));
	subscription->failures = DatumGetInt32(next(cursor));
	subscription->last_error = next_text(cursor);
	subscription->total_failures = DatumGetInt64(next(cursor));
	subscription->total_dead_letters = DatumGetInt64(next(cursor));
	for (int i = 0; !has_positions && i < BUCKET_COUNT; i++)
		subscription->positions[i] = subscription->checkpoint;
}

static bool
collect_subscription(TupleTableSlot *row, void *list)
{
	Subscription *subscription = palloc0(sizeof(Subscription));
	RowCursor cursor = {row};

	subscription->id = next_text(&cursor);
	subscription->table_name = next_text(&cursor);
	subscription->table_is_deleted = DatumGetBool(next(&cursor));
	subscription->lost_policies = DatumGetBool(next(&cursor));
	subscription->name = next_text(&cursor);
	subscription->role = DatumGetObjectId(next(&cursor));
	subscription->creator = DatumGetObjectId(next(&cursor));
	subscription->settings = next_secret(&cursor);
	subscription->lockout = next_text(&cursor);
	read_receiver(&cursor, &subscription->receiver);
	read_options(&cursor, &subscription->options);
	read_progress(&cursor, subscription);
	if (cursor.column < row->tts_nvalid)
	{
		subscription->table_owner = DatumGetObjectId(next(&cursor));
		subscription->last_ordinal = DatumGetInt64(next(&cursor));
		subscription->has_redrives = DatumGetBool(next(&cursor));
		subscription->ended = DatumGetBool(next(&cursor));
		subscription->broken_because = next_text(&cursor);
	}
	*(List **) list = lappend(*(List **) list, subscription);
	return true;
}

static List *
select_rows(const char *sql, const Arguments *arguments)
{
	List *found = NIL;

	statement_run_internal(sql, arguments, collect_subscription, &found);
	return found;
}

List *
subscriptions_named(const char *table_name, const char *name)
{
	Arguments arguments = arguments_of_text(table_name);

	argument_add_text(&arguments, name);
	return select_rows(SELECT_STATES
					   "WHERE table_name = $1 AND name = $2 "
					   "ORDER BY table_deleted_at DESC NULLS FIRST",
					   &arguments);
}

#define OF_THE_KIND "WHERE (function IS NOT NULL) = $1 "

static Arguments
arguments_of_kind(ReceiverKind kind)
{
	Arguments arguments = {0};

	argument_add(&arguments, BOOLOID, BoolGetDatum(kind == RECEIVER_FUNCTION));
	return arguments;
}

List *
subscriptions_pending(ReceiverKind kind)
{
	Arguments arguments = arguments_of_kind(kind);

	if (!extension_is_installed() || hold_is_on())
		return NIL;
	return select_rows(SELECT_STATES OF_THE_KIND
					   "AND (records > 0 AND break IS NULL OR has_redrives) "
					   "ORDER BY greatest(delivered_at, failed_at) "
					   "NULLS FIRST",
					   &arguments);
}

/* Most databases have no subscription, and are spared the larger query. */
bool
subscriptions_are_pending(ReceiverKind kind)
{
	return subscriptions_exist(kind) && subscriptions_pending(kind) != NIL;
}

bool
subscriptions_exist(ReceiverKind kind)
{
	Arguments arguments = arguments_of_kind(kind);

	return statement_run_internal(
			   "SELECT FROM dynamo_internal.subscriptions " OF_THE_KIND
			   "LIMIT 1",
			   &arguments, NULL, NULL) > 0;
}

Subscription *
subscription_read(const char *id, RowLock lock)
{
	static const char *const clauses[] = {
		[ROW_UNLOCKED] = "",
		[ROW_LOCKED] = "FOR UPDATE",
		[ROW_LOCKED_IF_FREE] = "FOR UPDATE SKIP LOCKED",
	};
	Arguments arguments = arguments_of_text(id);
	List *found = select_rows(psprintf(SELECT_ROWS
									   "FROM dynamo_internal.subscriptions "
									   "WHERE id = $1 %s",
									   clauses[lock]),
							  &arguments);

	return found != NIL ? linitial(found) : NULL;
}

static LockId
change_lock(const char *id)
{
	return lock_id(LOCK_SUBSCRIPTION, str_from_cstring(id), 0);
}

void
subscription_begin_change(const char *id)
{
	lock_acquire(change_lock(id), ExclusiveLock);
}

bool
subscription_is_changed_here(const char *id)
{
	return lock_is_held(change_lock(id), ExclusiveLock);
}

bool
subscription_is_changed_elsewhere(const char *id)
{
	return lock_other_holders(change_lock(id)) > 0;
}

char *
subscription_new_id(void)
{
	LOCAL_FCINFO(no_arguments, 0);

	return DatumGetCString(
		DirectFunctionCall1(uuid_out, gen_random_uuid(no_arguments)));
}

bool
subscription_insert(Subscription *subscription, const Principals *principals)
{
	Arguments arguments = arguments_of_text(subscription->table_name);

	subscription->id = subscription_new_id();
	argument_add_text(&arguments, subscription->name);
	argument_add(&arguments, REGROLEOID, ObjectIdGetDatum(subscription->role));
	argument_add(&arguments, BOOLOID, BoolGetDatum(principals->had_login));
	argument_add_text(&arguments, subscription->settings);
	argument_add_text(&arguments, subscription->id);
	return statement_run_internal("INSERT INTO dynamo_internal.subscriptions "
								  "(table_name, name, role, had_login, "
								  "settings, id, function_owner, batch_size, "
								  "stream, checkpoint) VALUES ($1, $2, $3, "
								  "$4, $5, $6, 0::regrole, 0, 0, 0) "
								  "ON CONFLICT DO NOTHING",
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
subscription_store_receiver(const Subscription *subscription,
							const Principals *principals)
{
	const BatchReceiver *receiver = &subscription->receiver;
	Arguments arguments = arguments_of_text(receiver->function);

	argument_add(&arguments, REGROLEOID,
				 ObjectIdGetDatum(receiver->function_owner));
	argument_add_text(&arguments, receiver->url);
	argument_add_text(&arguments, receiver->headers);
	argument_add_text(&arguments, receiver->lambda);
	argument_add_text(&arguments, receiver->server);
	lockout_add_creator(&arguments, principals);
	change_row(subscription,
			   UPDATE_ROW "function = $1, function_owner = $2, url = $3, "
						  "headers = $4, lambda = $5, server = $6, "
						  "creator = $7, creator_had_login = $8",
			   &arguments);
}

static void
add_unless_zero(Arguments *arguments, Oid type, Datum value)
{
	arguments->nulls[arguments->count] = value == (Datum) 0;
	argument_add(arguments, type, value);
}

void
subscription_store_options(const Subscription *subscription)
{
	const DeliveryOptions *options = &subscription->options;
	Arguments arguments = {0};

	add_unless_zero(&arguments, JSONBOID, PointerGetDatum(options->filter));
	argument_add(&arguments, INT4OID, Int32GetDatum(options->batch_size));
	argument_add(&arguments, INT4OID, Int32GetDatum(options->batch_window));
	add_unless_zero(&arguments, INT4OID, Int32GetDatum(options->timeout));
	add_unless_zero(&arguments, INT4OID, Int32GetDatum(options->max_attempts));
	add_unless_zero(&arguments, INT4OID,
					Int32GetDatum(options->max_record_age));
	argument_add(&arguments, INT4OID, Int32GetDatum(options->parallelism));
	argument_add(&arguments, BOOLOID, BoolGetDatum(options->paused));
	/* clang-format off */
	change_row(subscription,
			   UPDATE_ROW "filter = $1, batch_size = $2, "
			   "batch_window = " AS_INTERVAL("$3") ", "
			   "timeout = " AS_INTERVAL("$4") ", max_attempts = $5, "
			   "max_record_age = " AS_INTERVAL("$6") ", "
			   "parallelism = $7, paused = $8",
			   &arguments);
	/* clang-format on */
}

static void
add_numbers(Arguments *arguments, const void *numbers, int count)
{
	Datum *elements = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
		elements[i] = Int64GetDatum(((const int64 *) numbers)[i]);
	argument_add(arguments, INT8ARRAYOID,
				 PointerGetDatum(
					 construct_array(elements, count, INT8OID, sizeof(int64),
									 FLOAT8PASSBYVAL, TYPALIGN_DOUBLE)));
}

#define SET_POSITIONS \
	"checkpoint = $1, snapshot_left = $2, positions = nullif($3, " \
	"array_fill($1, ARRAY[cardinality($3)])), "

static Arguments
arguments_of_positions(const Subscription *subscription)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->checkpoint));
	argument_add(&arguments, INT8OID,
				 Int64GetDatum(subscription->snapshot_left));
	add_numbers(&arguments, subscription->positions, BUCKET_COUNT);
	return arguments;
}

void
subscription_move(Subscription *subscription, const char *new_id)
{
	Arguments arguments;

	for (int i = 0; i < BUCKET_COUNT; i++)
		subscription->positions[i] = subscription->snapshot_left > 0 ?
										 SNAPSHOT_START :
										 subscription->checkpoint;
	arguments = arguments_of_positions(subscription);
	argument_add_text(&arguments, new_id);
	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->stream_id));
	change_row(subscription,
			   UPDATE_ROW SET_POSITIONS
			   "id = $4, stream = $5, "
			   "snapshot_at = CASE WHEN $2 > 0 THEN clock_timestamp() END",
			   &arguments);
	subscription->id = new_id;
}

void
subscription_retry_now(const Subscription *subscription)
{
	change_row(subscription,
			   UPDATE_ROW "failures = 0, retry_at = NULL, lanes = NULL, "
						  "revision = revision + 1",
			   &(Arguments){0});
}

void
subscription_delete(const Subscription *subscription)
{
	change_row(subscription, "DELETE FROM dynamo_internal.subscriptions",
			   &(Arguments){0});
}

void
subscription_store_progress(const Subscription *subscription, TimestampTz at,
							bool delivered, const char *error)
{
	Arguments arguments = arguments_of_positions(subscription);
	int count = subscription->options.parallelism;
	int64 failures = 0;
	TimestampTz retry_at = 0;

	for (const LaneState *lane = subscription->lanes;
		 lane < subscription->lanes + count; lane++)
	{
		if (lane->failures > 0 && (failures == 0 || lane->retry_at < retry_at))
			retry_at = lane->retry_at;
		failures = Max(failures, lane->failures);
	}
	add_numbers(&arguments, subscription->lanes, count * LANE_FIELDS);
	argument_add(&arguments, INT8OID, Int64GetDatum(failures));
	add_unless_zero(&arguments, TIMESTAMPTZOID, TimestampTzGetDatum(retry_at));
	argument_add(&arguments, BOOLOID, BoolGetDatum(subscription->slow));
	argument_add(&arguments, BOOLOID, BoolGetDatum(delivered));
	argument_add_text(&arguments, error);
	argument_add(&arguments, INT8OID,
				 Int64GetDatum(subscription->total_dead_letters));
	argument_add(&arguments, TIMESTAMPTZOID, TimestampTzGetDatum(at));
	change_row(subscription,
			   UPDATE_ROW SET_POSITIONS
			   "lanes = $4, failures = $5, retry_at = $6, slow = $7, "
			   "delivered_at = CASE WHEN $8 THEN $11 "
			   "ELSE delivered_at END, last_error = coalesce($9, last_error), "
			   "failed_at = CASE WHEN $9 IS NULL THEN failed_at "
			   "ELSE $11 END, total_dead_letters = $10, "
			   "total_failures = total_failures + ($9 IS NOT NULL)::integer",
			   &arguments);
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
