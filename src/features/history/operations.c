/*
 * UpdateContinuousBackups and DescribeContinuousBackups.
 *
 * Recovery is PostgreSQL's, from the WAL archive.  A table may claim to have
 * it only while the server is archiving.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "pgstat.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "core/messages/tables.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/request/table_name.h"
#include "core/store/table_open.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/util/exception.h"
#include "features/history/feature.h"

#define MAX_RECOVERY_DAYS 35

/*
 * While recovery is on, the definition has this object, with the two members
 * below.
 */
#define RECOVERY "PointInTimeRecovery"
#define PERIOD "RecoveryPeriodInDays"
#define ENABLED_AT "EnabledDateTime"

static const Field specification[] = {
	{"PointInTimeRecoveryEnabled", FIELD_BOOL, .required = true},
	{PERIOD, FIELD_INTEGER, .min = 1, .max = MAX_RECOVERY_DAYS},
	{0},
};

static const Field update_shape[] = {
	TABLE_NAME_FIELD,
	{"PointInTimeRecoverySpecification", FIELD_STRUCT, .required = true,
	 .members = specification},
	{0},
};

/* The backup operations have their own exception for a missing table. */
static Str
existing_table(const Json *request)
{
	Str name = table_name_from_parameter(json_get(request, "TableName")->text);

	if (!table_exists(name))
		exception_raise(EXC_TABLE_NOT_FOUND, MSG_NO_TABLE_TO_BACK_UP,
						STR_ARG(name));
	return name;
}

static bool
is_archiving(void)
{
	return XLogArchivingActive() &&
		   (*GetConfigOption("archive_command", false, false) != '\0' ||
			*GetConfigOption("archive_library", false, false) != '\0');
}

/*
 * Adds the restorable times, but only once some WAL has been archived within
 * the recovery period.
 */
static void
add_window(Json *description, const Json *recovery)
{
	TimestampTz period = json_get_integer(recovery, PERIOD, 0) * USECS_PER_DAY;
	double enabled = definition_seconds(json_get(recovery, ENABLED_AT));
	double oldest_kept = definition_seconds(
		definition_time(GetCurrentTimestamp() - period));
	double earliest = Max(enabled, oldest_kept);
	Json *latest = definition_time(
		pgstat_fetch_stat_archiver()->last_archived_timestamp);

	if (definition_seconds(latest) < earliest)
		return;
	json_put(description, "EarliestRestorableDateTime",
			 json_new_number(str_from_cstring(psprintf("%.3f", earliest))));
	json_put(description, "LatestRestorableDateTime", latest);
}

static Json *
describe(const Table *table)
{
	const Json *recovery = json_get(definition_copy(table), RECOVERY);
	bool enabled = recovery != NULL && is_archiving();
	Json *description = json_new(JSON_OBJECT);

	json_put(description, "PointInTimeRecoveryStatus",
			 json_new_cstring(enabled ? "ENABLED" : "DISABLED"));
	if (enabled)
	{
		json_put(description, PERIOD, json_get(recovery, PERIOD));
		add_window(description, recovery);
	}
	description = json_object_with("PointInTimeRecoveryDescription",
								   description);

	/*
	 * DynamoDB reports this for every table; only PointInTimeRecoveryStatus
	 * varies.
	 */
	json_put(description, "ContinuousBackupsStatus",
			 json_new_cstring("ENABLED"));
	return json_object_with("ContinuousBackupsDescription", description);
}

static Json *
describe_continuous_backups(const Json *request)
{
	return describe(table_open_to_describe(existing_table(request)));
}

static void
enable_recovery(Json *definition, int64 days)
{
	Json *recovery = json_ensure(definition, RECOVERY, JSON_OBJECT);

	if (!is_archiving())
		validation_error("Point-in-time recovery needs PostgreSQL's WAL "
						 "archiving. Turn on archive_mode, and set "
						 "archive_command or archive_library");
	json_set(recovery, PERIOD, json_new_integer(days));
	if (json_get(recovery, ENABLED_AT) == NULL)
		json_put(recovery, ENABLED_AT, definition_now());
}

static Json *
update_continuous_backups(const Json *request)
{
	const Json *wanted = json_get(request, "PointInTimeRecoverySpecification");
	Table *table = table_open_to_edit(existing_table(request));
	Json *definition = definition_copy(table);

	if (json_get_bool(wanted, "PointInTimeRecoveryEnabled", false))
		enable_recovery(definition,
						json_get_integer(wanted, PERIOD, MAX_RECOVERY_DAYS));
	else if (json_get(wanted, PERIOD) != NULL)
		validation_error(MSG_RECOVERY_PERIOD_WHEN_DISABLING);
	else
		json_set(definition, RECOVERY, NULL);
	return describe(catalog_row_update(table, definition));
}

const Operation op_describe_continuous_backups = {"DescribeContinuousBackups",
												  table_name_shape,
												  describe_continuous_backups,
												  CONSISTENCY_EVENTUAL,
												  .effort = EFFORT_BRIEF};
const Operation op_update_continuous_backups = {"UpdateContinuousBackups",
												update_shape,
												update_continuous_backups};
