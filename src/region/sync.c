/*
 * The settings that all replicas of a table share.
 *
 * The replica's state has, for each group, the agreed Value with its Stamp and
 * Author, and the local value as last Seen.
 */
#include "postgres.h"

#include "catalog/definition.h"
#include "catalog/rows.h"
#include "catalog/rules.h"
#include "catalog/secondary.h"
#include "item/stored.h"
#include "ops/encryption.h"
#include "ops/index_updates.h"
#include "ops/reply.h"
#include "ops/stream_specification.h"
#include "partition/request.h"
#include "region/clock.h"
#include "region/sync.h"
#include "ttl/expiry.h"

#define STREAM "StreamSpecification"

typedef struct SettingGroup
{
	const char *name;
	Json *(*read)(const Json *definition);

	/* Runs first, and returns the lock that apply needs. */
	LOCKMODE (*prepare)(const Table *table, const Json *wanted);
	void (*apply)(Table *table, const Json *wanted);
} SettingGroup;

/* These depend on each other, and so change as one. */
static const char *const layout_members[] = {
	"AttributeDefinitions", "BillingMode",	  "ProvisionedThroughput",
	"OnDemandThroughput",	"WarmThroughput", "ThroughputHistory",
	"TableClass",			ON_DEMAND_SINCE,  TABLE_CLASS_SINCE,
	GLOBAL_INDEXES,
};

static Json *
copy(const Json *json)
{
	return json ? json_from_jsonb(json_to_jsonb(json)) : NULL;
}

static bool
equal_json(const Json *a, const Json *b)
{
	return a && b && stored_equal(json_to_jsonb(a), json_to_jsonb(b));
}

static Json *
without_local_state(const Json *indexes)
{
	Json *shared = copy(indexes);

	for (int i = 0; shared != NULL && i < shared->count; i++)
	{
		json_set(shared->elements[i], "Id", NULL);
		json_set(shared->elements[i], "Backfilling", NULL);
	}
	return shared;
}

static Json *
copy_layout(Json *to, const Json *from)
{
	for (int i = 0; i < (int) lengthof(layout_members); i++)
		json_set(to, layout_members[i], json_get(from, layout_members[i]));
	json_set(to, GLOBAL_INDEXES,
			 without_local_state(json_get(from, GLOBAL_INDEXES)));
	return to;
}

static Json *
read_layout(const Json *definition)
{
	return copy_layout(json_new(JSON_OBJECT), definition);
}

/* Our index that holds the same entries as the wanted one, or NULL. */
static const SecondaryIndex *
same_index(const Table *table, const Json *wanted, const Json *index)
{
	const SecondaryIndex *ours =
		index_find(table, json_get(index, "IndexName")->text);
	KeySchema key = definition_key_schema(wanted, index);

	if (ours == NULL ||
		!equal_json(json_get(ours->definition, "KeySchema"),
					json_get(index, "KeySchema")) ||
		!equal_json(json_get(ours->definition, "Projection"),
					json_get(index, "Projection")))
		return NULL;
	for (int i = 0; i < key.count; i++)
	{
		if (key.attributes[i].type != ours->key.attributes[i].type)
			return NULL;
	}
	return ours;
}

/* As UpdateTable would choose. */
static LOCKMODE
prepare_layout(const Table *table, const Json *wanted)
{
	const Json *ours = json_get(table->definition, GLOBAL_INDEXES);
	const Json *theirs = json_get(wanted, GLOBAL_INDEXES);
	int kept = 0;

	for (int i = 0; theirs != NULL && i < theirs->count; i++)
		kept += same_index(table, wanted, theirs->elements[i]) != NULL;
	if (ours != NULL && kept < ours->count)
		return AccessExclusiveLock;
	return theirs != NULL && kept < theirs->count ? ShareRowExclusiveLock :
													ShareUpdateExclusiveLock;
}

static void
apply_layout(Table *table, const Json *wanted)
{
	Json *definition = copy_layout(definition_copy(table), wanted);
	const Json *indexes = json_get(definition, GLOBAL_INDEXES);
	Table *after;

	for (int i = 0; indexes != NULL && i < indexes->count; i++)
	{
		Json *index = indexes->elements[i];
		const SecondaryIndex *ours = same_index(table, wanted, index);

		json_set(index, "Id", ours ? json_get(ours->definition, "Id") : NULL);
		json_set(index, "Backfilling",
				 ours ? json_get(ours->definition, "Backfilling") :
						json_new_bool(true));
	}
	rules_check(definition);
	definition_identify_indexes(definition);
	after = catalog_row_update(table, definition);
	index_updates_match_relations(table, after);
	split_follow_throughput(table, after);
}

/* The key is each region's own. */
static Json *
read_encryption(const Json *definition)
{
	return reply_with("SSESpecification",
					  reply_with("Enabled",
								 json_new_bool(encryption_is_on(definition))));
}

static void
apply_encryption(Table *table, const Json *wanted)
{
	Json *definition = definition_copy(table);

	encryption_edit(definition, wanted);
	(void) catalog_row_update(table, definition);
}

static Json *
read_expiry(const Json *definition)
{
	Json *specification = json_get(definition, TIME_TO_LIVE);

	return json_get_bool(specification, "Enabled", false) ?
			   specification :
			   json_new(JSON_OBJECT);
}

/* Another attribute takes two steps, as it does for users. */
static void
apply_expiry(Table *table, const Json *wanted)
{
	Json *disable = copy(json_get(table->definition, TIME_TO_LIVE));

	if (disable == NULL)
		expiry_change(table, wanted);
	else if (expiry_status(table) != EXPIRY_DISABLING)
	{
		json_set(disable, "Enabled", json_new_bool(false));
		expiry_change(table, disable);
	}
}

static Json *
read_stream(const Json *definition)
{
	Json *stream = json_new(JSON_OBJECT);

	json_set(stream, STREAM, json_get(definition, STREAM));
	return stream;
}

static LOCKMODE
prepare_stream(const Table *table, const Json *wanted)
{
	stream_specification_prepare(wanted);
	return AccessExclusiveLock;
}

/* So does another view type. */
static void
apply_stream(Table *table, const Json *wanted)
{
	Json *disable = reply_with(STREAM, reply_with("StreamEnabled",
												  json_new_bool(false)));

	(void) stream_specification_apply(table,
									  table->streamed ? disable : wanted,
									  false);
}

static const SettingGroup groups[SETTING_GROUPS] = {
	{"Layout", read_layout, prepare_layout, apply_layout},
	{"Encryption", read_encryption, NULL, apply_encryption},
	{"Expiry", read_expiry, NULL, apply_expiry},
	{"Stream", read_stream, prepare_stream, apply_stream},
};

static Json *
state_of(const Replica *replica, const SettingGroup *group)
{
	return json_ensure(replica->settings, group->name, JSON_OBJECT);
}

/* A copy, since the definition may leave the cache. */
static Json *
local_value(const Replica *replica, const SettingGroup *group)
{
	return copy(group->read(replica->table->definition));
}

static bool
is_behind(Replica *replica, const SettingGroup *group)
{
	Json *state = state_of(replica, group);
	Json *local = local_value(replica, group);

	if (!equal_json(local, json_get(state, "Seen")))
	{
		json_set(state, "Seen", local);
		json_set(state, "Value", local);
		json_set(state, "Stamp", json_new_integer(clock_tick()));
		json_set(state, "Author", json_new_cstring(replica->group->region));
	}
	return !equal_json(local, json_get(state, "Value"));
}

int
sync_survey(Replica *replica)
{
	int behind = 0;

	for (int i = 0; i < SETTING_GROUPS; i++)
		behind |= is_behind(replica, &groups[i]) << i;
	return behind;
}

static bool
is_newer(const Json *a, const Json *b)
{
	int64 a_stamp = json_get_integer(a, "Stamp", 0);
	int64 b_stamp = json_get_integer(b, "Stamp", 0);

	if (a_stamp != b_stamp || a_stamp == 0)
		return a_stamp > b_stamp;
	return str_compare(json_get(a, "Author")->text,
					   json_get(b, "Author")->text) > 0;
}

static void
copy_agreed(Json *to, const Json *from)
{
	json_set(to, "Value", json_get(from, "Value"));
	json_set(to, "Stamp", json_get(from, "Stamp"));
	json_set(to, "Author", json_get(from, "Author"));
}

void
sync_merge(Replica *replica, const Json *theirs)
{
	(void) sync_survey(replica);
	for (int i = 0; i < SETTING_GROUPS; i++)
	{
		Json *state = state_of(replica, &groups[i]);
		const Json *news = json_get(theirs, groups[i].name);

		clock_observe(json_get_integer(news, "Stamp", 0));
		if (is_newer(news, state))
			copy_agreed(state, news);
	}
}

void
sync_apply(Replica *replica, int group_number)
{
	const SettingGroup *group = &groups[group_number];
	Json *state = state_of(replica, group);
	const Json *wanted = json_get(state, "Value");

	replica_lock(replica, group->prepare ?
							  group->prepare(replica->table, wanted) :
							  ShareUpdateExclusiveLock);
	if (!is_behind(replica, group))
		return;
	replica_become_owner(replica);
	group->apply(replica->table, wanted);
	replica->table = catalog_find_relation(replica->table->relid);
	json_set(state, "Seen", local_value(replica, group));
}

Json *
sync_export(const Replica *replica)
{
	const Json *definition = replica->table->definition;
	Json *shared = reply_with("KeySchema", json_get(definition, "KeySchema"));

	json_set(shared, LOCAL_INDEXES,
			 without_local_state(json_get(definition, LOCAL_INDEXES)));
	for (int i = 0; i < SETTING_GROUPS; i++)
		copy_agreed(json_ensure(shared, groups[i].name, JSON_OBJECT),
					state_of(replica, &groups[i]));
	return shared;
}

/* Time to live and the stream wait until the replica is full. */
Json *
sync_definition(const Json *theirs)
{
	Json *definition = read_layout(
		json_get(json_get(theirs, "Layout"), "Value"));

	json_put(definition, "KeySchema", json_get(theirs, "KeySchema"));
	json_set(definition, LOCAL_INDEXES, copy(json_get(theirs, LOCAL_INDEXES)));
	json_put(definition, "TableId", definition_new_id());
	json_put(definition, "CreationDateTime", definition_now());
	encryption_edit(definition,
					json_get(json_get(theirs, "Encryption"), "Value"));
	rules_check(definition);
	definition_identify_indexes(definition);
	return definition;
}

void
sync_start(Replica *replica, const Json *theirs)
{
	for (int i = 0; i < SETTING_GROUPS; i++)
		json_set(state_of(replica, &groups[i]), "Seen",
				 local_value(replica, &groups[i]));
	sync_merge(replica, theirs);
}
