/*
 * The links with other regions.
 *
 * A region makes its own slots, so that it knows when one has been lost, and
 * so that adding a region needs no connection and no particular order.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_subscription_rel.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/util/compat.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/region/clock.h"
#include "features/region/link.h"

#define OUR_SLOTS \
	"pg_replication_slots s WHERE s.database = current_database() " \
	"AND s.plugin = 'pgoutput' AND s.slot_name ~ '" LINK_PATTERN "'"

bool
link_is_name(const char *name)
{
	return strncmp(name, LINK_PREFIX, strlen(LINK_PREFIX)) == 0 &&
		   strstr(name, LINK_INFIX) != NULL;
}

char *
link_name(const char *from, const char *to)
{
	char *name = psprintf(LINK_PREFIX "%s" LINK_INFIX "%s", from, to);

	for (char *c = name; *c != '\0'; c++)
	{
		if (*c == '-')
			*c = '_';
	}
	return name;
}

const char *
link_home(void)
{
	List *names = NIL;

	statement_run_internal("SELECT name FROM dynamo_internal.region_self",
						   NULL, collect_texts, &names);
	return names != NIL ? linitial(names) : NULL;
}

static bool
collect_link(TupleTableSlot *row, void *context)
{
	List **links = context;
	Link *link = palloc(sizeof(Link));

	*link = (Link){TextDatumGetCString(row->tts_values[0]),
				   TextDatumGetCString(row->tts_values[1]),
				   DatumGetInt64(row->tts_values[2]),
				   DatumGetBool(row->tts_values[3])};
	*links = lappend(*links, link);
	return true;
}

/*
 * A link also counts as broken on a new timeline: after a promotion, even a
 * slot of the right name may have missed rows.
 */
List *
links_list(void)
{
	Arguments arguments = {0};
	List *links = NIL;

	argument_add(&arguments, INT8OID,
				 Int64GetDatum(GetWALInsertionTimeLine()));
	statement_run_internal(
		"SELECT region, outgoing::text, epoch, "
		"timeline <> $1 OR NOT EXISTS (SELECT FROM " OUR_SLOTS
		" AND s.slot_name = outgoing "
		"AND s.wal_status <> 'lost') "
		"FROM dynamo_internal.region_links",
		&arguments, collect_link, &links);
	return links;
}

const Link *
link_find(const List *links, const char *region)
{
	const ListCell *cell;

	foreach(cell, links)
	{
		if (strcmp(((Link *) lfirst(cell))->region, region) == 0)
			return lfirst(cell);
	}
	return NULL;
}

static void
drop_slot(const char *slot)
{
	Arguments arguments = arguments_of_text(slot);

	statement_run_internal("SELECT pg_terminate_backend(s.active_pid, 1000) "
						   "FROM " OUR_SLOTS " AND s.slot_name = $1",
						   &arguments, NULL, NULL);
	statement_run_internal("SELECT pg_drop_replication_slot(s.slot_name) "
						   "FROM " OUR_SLOTS " AND s.slot_name = $1",
						   &arguments, NULL, NULL);
}

void
links_drop_unused_slots(void)
{
	List *slots = NIL;
	ListCell *cell;

	statement_run_internal(
		"SELECT s.slot_name::text FROM " OUR_SLOTS " AND s.slot_name NOT IN "
		"(SELECT outgoing FROM dynamo_internal.region_links)",
		NULL, collect_texts, &slots);
	foreach(cell, slots)
		drop_slot(lfirst(cell));
}

void
link_break(const char *region)
{
	Arguments arguments = arguments_of_text(region);

	if (statement_run_internal("UPDATE dynamo_internal.region_links "
							   "SET timeline = 0 "
							   "WHERE region = $1 AND timeline <> 0",
							   &arguments, NULL, NULL) > 0)
		ereport(LOG, errmsg("messages from region \"%s\" were lost", region),
				errdetail("Recent writes will be sent again."));
}

/*
 * pg_upgrade loses the slots, and from PostgreSQL 16 or earlier also the
 * subscription's list of tables.  Without that list, the subscription would
 * discard every message.
 */
static void
restore_subscribed_table(const Link *link)
{
	Oid subscription =
		get_subscription_oid(link_name(link->region, link_home()), true);
	Oid outbox = internal_relid("region_outbox");
	XLogRecPtr position;

	if (OidIsValid(subscription) &&
		GetSubscriptionRelState(subscription, outbox, &position) ==
			SUBREL_STATE_UNKNOWN)
		subscription_add_ready_table(subscription, outbox);
}

/*
 * The old slot is dropped first, so that a region that hears of the new epoch
 * is reading the new slot.
 */
void
link_renew(Link *link)
{
	Arguments arguments = arguments_of_text(link->region);

	restore_subscribed_table(link);
	drop_slot(link->slot);
	link->epoch = clock_save();
	argument_add(&arguments, INT8OID, Int64GetDatum(link->epoch));
	argument_add(&arguments, INT8OID,
				 Int64GetDatum(GetWALInsertionTimeLine()));
	statement_run_internal("UPDATE dynamo_internal.region_links "
						   "SET epoch = $2, timeline = $3 WHERE region = $1",
						   &arguments, NULL, NULL);
}

void
link_make_slot(const Link *link)
{
	Arguments arguments = arguments_of_text(link->slot);

	statement_run_internal("SELECT pg_create_logical_replication_slot($1, "
						   "'pgoutput')",
						   &arguments, NULL, NULL);
}
