/* Adds and removes the links with other regions. */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/subscriptioncmds.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "core/task/schedule.h"
#include "core/util/compat.h"
#include "core/util/config.h"
#include "core/util/role.h"
#include "core/util/settings.h"
#include "core/util/statement.h"
#include "features/region/feature.h"
#include "features/region/link.h"
#include "features/region/link_setup.h"
#include "features/region/replica.h"

/* Two region names must fit in the name of a slot. */
#define REGION_NAME_MAX 22

static int64
count_of(const char *rows)
{
	int64 count = 0;

	statement_run_internal(psprintf("SELECT count(*) FROM %s", rows), NULL,
						   collect_int64, &count);
	return count;
}

static void
check_name(const char *region)
{
	size_t length = strlen(region);

	if (length == 0 || length > REGION_NAME_MAX ||
		strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != length)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid region name \"%s\"", region),
				errdetail("A region with replicas has 1 to %d lower-case "
						  "letters, digits and hyphens.",
						  REGION_NAME_MAX));
}

/* A setting that this PostgreSQL version lacks is ignored. */
static void
require_setting(const char *name, int64 needed)
{
	const char *value = GetConfigOption(name, true, false);

	if (value != NULL && strtol(value, NULL, 10) < needed)
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("another region needs %s to be at least %d, but it is "
					   "%s",
					   name, (int) needed, value),
				errhint("Raise it in postgresql.conf, and restart the "
						"server."));
}

/*
 * The counts include the new link, whose row and subscription already exist.
 */
static void
check_server(void)
{
	int64 links = count_of("dynamo_internal.region_links");
	int64 subscriptions = count_of("pg_subscription WHERE subenabled");
	const char *foreign_slots =
		"pg_replication_slots WHERE slot_name NOT IN "
		"(SELECT outgoing FROM dynamo_internal.region_links)";
	int64 workers = 0;

	if (wal_level < WAL_LEVEL_LOGICAL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("regions need wal_level to be logical"),
				errhint("Set it in postgresql.conf, and restart the server."));
	require_setting("max_replication_slots", links + count_of(foreign_slots));
	require_setting("max_wal_senders",
					links + count_of("pg_stat_replication WHERE "
									 "application_name !~ '" LINK_PATTERN
									 "'"));
	require_setting("max_logical_replication_workers", subscriptions);
	require_setting("max_active_replication_origins", subscriptions);
	statement_run_internal("TABLE dynamo_internal.workers_needed", NULL,
						   collect_int64, &workers);
	require_setting("max_worker_processes", workers);
}

/*
 * Only one database in a cluster can have a given link, since slots belong to
 * the cluster and our slot names do not include the database.
 */
static void
check_other_databases(const char *incoming)
{
	Arguments arguments = arguments_of_text(incoming);
	List *names = NIL;

	statement_run_internal("SELECT d.datname::text FROM pg_subscription s "
						   "JOIN pg_database d ON d.oid = s.subdbid "
						   "WHERE s.subname = $1 AND s.subenabled "
						   "AND d.datname <> current_database()",
						   &arguments, collect_texts, &names);
	if (names != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("database \"%s\" of this cluster already has that "
					   "region",
					   (char *) linitial(names)));
}

static void
settle_home(void)
{
	const char *home = link_home();
	Arguments arguments = arguments_of_text(setting_region);

	if (home != NULL && strcmp(home, setting_region) != 0 &&
		count_of("dynamo_internal.region_links") > 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("dynamo.region is \"%s\", but other regions know this "
					   "one as \"%s\"",
					   setting_region, home));
	argument_add(&arguments, OIDOID, ObjectIdGetDatum(MyDatabaseId));
	statement_run_internal(home ? "UPDATE dynamo_internal.region_self "
								  "SET name = $1, database = $2" :
								  "INSERT INTO dynamo_internal.region_self "
								  "VALUES ($1, $2, 0)",
						   &arguments, NULL, NULL);
}

/* Leaves the other region's slot to that region, which may be gone. */
static void
drop_objects(const char *home, const char *region)
{
	const char *incoming = link_name(region, home);

	if (OidIsValid(get_subscription_oid(incoming, true)))
	{
		statement_format("ALTER SUBSCRIPTION %s DISABLE", incoming);
		statement_format("ALTER SUBSCRIPTION %s SET (slot_name = NONE)",
						 incoming);
		statement_format("DROP SUBSCRIPTION %s", incoming);
	}
	statement_format("DROP PUBLICATION IF EXISTS %s", link_name(home, region));
}

/*
 * The connection string is put in the parse tree and not in the SQL text,
 * which an error would quote.
 */
static void
subscribe(const char *name, const char *connection)
{
	char *sql = psprintf("CREATE SUBSCRIPTION %s CONNECTION '' PUBLICATION %s "
						 "WITH (connect = false, streaming = off)",
						 name, name);
	CreateSubscriptionStmt *statement = castNode(
		CreateSubscriptionStmt,
		linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt);
	ObjectAddress subscription;

	statement->conninfo = pstrdup(connection);
	subscription = CreateSubscription(make_parsestate(NULL), statement, false);
	CommandCounterIncrement();
	subscription_add_ready_table(subscription.objectId,
								 internal_relid("region_outbox"));
	statement_format("ALTER SUBSCRIPTION %s ENABLE", name);
}

/*
 * Warnings are silenced, since PostgreSQL would warn that the subscription has
 * no tables and no slot.
 */
static RoleSwitch
begin_change(void)
{
	RoleSwitch outer = role_enter(extension_owner());

	config_set_nested("client_min_messages", "error");
	statement_format("LOCK dynamo_internal.region_self IN SHARE ROW EXCLUSIVE "
					 "MODE");
	task_wake_at_commit(&region_task);
	return outer;
}

void
link_remove(const char *region)
{
	RoleSwitch outer = begin_change();
	Arguments arguments = arguments_of_text(region);

	if (statement_run("DELETE FROM dynamo_internal.region_links "
					  "WHERE region = $1",
					  &arguments, NULL, NULL) == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("region \"%s\" has not been added", region));

	/*
	 * Drop the subscription first, so that no message arrives after the
	 * replicas have checked their inboxes.
	 */
	drop_objects(link_home(), region);
	replicas_part_with(region);
	role_leave(outer);
}

void
links_remove_copied(void)
{
	List *regions = NIL;
	ListCell *cell;

	statement_run_internal("SELECT region FROM dynamo_internal.region_links, "
						   "dynamo_internal.region_self s, pg_database d "
						   "WHERE d.datname = current_database() "
						   "AND d.oid <> s.database",
						   NULL, collect_texts, &regions);
	foreach(cell, regions)
		link_remove(lfirst(cell));
}

void
link_add(const char *region, const char *connection)
{
	const char *outgoing = link_name(setting_region, region);
	const char *incoming = link_name(region, setting_region);
	Arguments arguments = arguments_of_text(region);
	RoleSwitch outer;

	check_name(region);
	check_name(setting_region);
	if (strcmp(region, setting_region) == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is this region", region),
				errhint("Give each cluster its own dynamo.region."));

	outer = begin_change();
	links_remove_copied();
	settle_home();
	check_other_databases(incoming);
	argument_add_text(&arguments, outgoing);
	argument_add_text(&arguments, incoming);
	if (statement_run("INSERT INTO dynamo_internal.region_links "
					  "VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
					  &arguments, NULL, NULL) == 0)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("region \"%s\" has already been added", region));

	/* A restored dump may have left a publication and a subscription. */
	drop_objects(setting_region, region);

	subscribe(incoming, connection);
	check_server();
	statement_format("CREATE PUBLICATION %s "
					 "FOR TABLE dynamo_internal.region_outbox "
					 "WHERE (%s = ANY (recipients)) WITH (publish = 'insert')",
					 outgoing, quote_literal_cstr(region));
	role_leave(outer);
}
