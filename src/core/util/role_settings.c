/*
 * The settings of ALTER ROLE and ALTER DATABASE, in a worker.
 *
 * PostgreSQL applies them once, for the role that connects.  A worker connects
 * as the bootstrap superuser, works for many roles, and may never reconnect.
 * So it takes back what connecting applied, and keeps three layers itself:
 *
 * 1. The server's settings, from its files and command line.
 * 2. Those of ALTER ROLE ALL and ALTER DATABASE, which are replaced whenever
 *    they change.
 * 3. The role's, which last for one transaction.
 *
 * What a worker has fixed with background_set() is above all three.
 *
 * pg_db_role_setting has no cache, so PostgreSQL sends no invalidation when it
 * changes.  A utility hook sends one.  The catalog is shared, so that reaches
 * the workers of every database, on standbys too.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/guc_tables.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/util/compat.h"
#include "core/util/invalidation.h"
#include "core/util/role_settings.h"
#include "core/util/utility.h"

typedef struct Setting
{
	char *name;
	char *value;
	GucSource source;
	RoleSettingsScope scope; /* the narrowest that includes it */
	bool has_failed;		 /* and the log has said so */
} Setting;

typedef struct CachedRole
{
	Oid role;		/* InvalidOid for the settings of every role */
	List *settings; /* a later one takes precedence */
} CachedRole;

/* Layer 1, where it differs from the built-in defaults. */
static MemoryContext server_memory;
static List *server_settings;
static bool must_repeat_reload;

/* Layers 2 and 3. */
static MemoryContext cache_memory;
static HTAB *cache;
static uint64 changes_heard = 1;
static uint64 changes_loaded;

/* Layer 3 of this transaction. */
static const List *applied;
static RoleSettingsScope applied_scope;

static void
around_utility(const Utility *utility)
{
	utility_run(utility);
	if (IsA(utility->node, AlterRoleSetStmt) ||
		IsA(utility->node, AlterDatabaseSetStmt))
		CacheInvalidateRelcacheByRelid(DbRoleSettingRelationId);
}

void
role_settings_init(void)
{
	utility_wrap(around_utility);
}

static void
on_invalidation(Oid relid)
{
	if (!OidIsValid(relid) || relid == DbRoleSettingRelationId)
		changes_heard++;
}

static void
remember_server_settings(void)
{
	int count;
	struct config_generic **variables;
	MemoryContext outer = MemoryContextSwitchTo(server_memory);

	server_settings = NIL;
	MemoryContextReset(server_memory);
	variables = guc_variables(&count);
	for (int i = 0; i < count; i++)
	{
		const struct config_generic *variable = variables[i];
		const char *value;
		Setting *setting;

		if (variable->context < PGC_SUSET ||
			variable->source == PGC_S_DEFAULT ||
			variable->source >= PGC_S_GLOBAL)
			continue;
		value = GetConfigOption(variable->name, false, false);
		setting = palloc(sizeof(Setting));
		*setting = (Setting){pstrdup(variable->name),
							 value ? pstrdup(value) : NULL, variable->source};
		server_settings = lappend(server_settings, setting);
	}
	MemoryContextSwitchTo(outer);
}

/* Returns the server's setting.  A NULL value means the built-in default. */
static Setting
server_setting(const char *name)
{
	const ListCell *cell;

	foreach(cell, server_settings)
	{
		const Setting *setting = lfirst(cell);

		if (pg_strcasecmp(setting->name, name) == 0)
			return *setting;
	}
	return (Setting){.source = PGC_S_DEFAULT};
}

/*
 * Leaves only the server's settings (layer 1).  PostgreSQL ignores a value
 * from a lower source than the present one, so a RESET first lowers the
 * source.  A rollback would undo the RESET, so no transaction may be open.
 */
static void
return_to_server_settings(void)
{
	MemoryContext outer = MemoryContextSwitchTo(cache_memory);
	int count;
	struct config_generic **variables;

	Assert(!IsTransactionOrTransactionBlock());
	changes_heard++;
	cache = NULL;
	MemoryContextReset(cache_memory);

	variables = guc_variables(&count);
	for (int i = 0; i < count; i++)
	{
		struct config_generic *variable = variables[i];
		Setting setting;

		if (variable->reset_source < PGC_S_GLOBAL ||
			variable->reset_source > PGC_S_DATABASE_USER)
			continue;
		setting = server_setting(variable->name);
		variable->reset_source = PGC_S_DEFAULT;
		(void) set_config_option(variable->name, NULL, PGC_SUSET,
								 PGC_S_SESSION, GUC_ACTION_SET, true, LOG,
								 false);
		(void) set_config_option(variable->name, setting.value, PGC_SUSET,
								 setting.source, GUC_ACTION_SET, true, LOG,
								 false);
	}
	MemoryContextSwitchTo(outer);
}

void
role_settings_before_connect(void)
{
	server_memory = AllocSetContextCreate(TopMemoryContext,
										  "dynamo server's settings",
										  ALLOCSET_SMALL_SIZES);
	cache_memory = AllocSetContextCreate(TopMemoryContext,
										 "dynamo roles' settings",
										 ALLOCSET_SMALL_SIZES);
	remember_server_settings();
	invalidation_watch(on_invalidation);
}

void
role_settings_after_connect(void)
{
	return_to_server_settings();
}

/*
 * PostgreSQL keeps no value from the files that a higher source hides.  So a
 * reload in the middle of a transaction is repeated after it.
 */
void
role_settings_reload_files(void)
{
	if (server_memory == NULL || IsTransactionOrTransactionBlock())
	{
		ProcessConfigFile(PGC_SIGHUP);
		must_repeat_reload = true;
		changes_heard++;
		return;
	}
	return_to_server_settings();
	ProcessConfigFile(PGC_SIGHUP);
	remember_server_settings();
	must_repeat_reload = false;
}

static bool
is_among(const char *name, const List *names)
{
	const ListCell *cell;

	foreach(cell, names)
	{
		if (pg_strcasecmp(lfirst(cell), name) == 0)
			return true;
	}
	return false;
}

/*
 * Returns the settings that no role may change here.  PostgreSQL itself fixes
 * some, such as transaction_isolation.
 */
static List *
fixed_names(void)
{
	int count;
	struct config_generic **variables = guc_variables(&count);
	List *names = list_make2("role", "session_authorization");

	for (int i = 0; i < count; i++)
	{
		if (variables[i]->reset_source == PGC_S_OVERRIDE)
			names = lappend(names, pstrdup(variables[i]->name));
	}
	return names;
}

/*
 * Returns true for a setting with a dot in its name.  Another extension may
 * define the setting that names a tenant, so only the extensions that take
 * part in our own work are excluded.
 */
static bool
is_custom(const char *name)
{
	const char *dot = strchr(name, '.');

	return dot != NULL && !is_among(pnstrdup(name, dot - name),
									list_make3("dynamo", "citus", "plpgsql"));
}

bool
role_settings_may_name_tenant(const char *name)
{
	return is_custom(name) || pg_strcasecmp(name, "search_path") == 0;
}

static RoleSettingsScope
narrowest_scope(const char *name)
{
	static const char *const semantic[] =
		{"search_path",	 "default_text_search_config",
		 "TimeZone",	 "timezone_abbreviations",
		 "DateStyle",	 "IntervalStyle",
		 "bytea_output", "extra_float_digits",
		 "lc_monetary",	 "lc_numeric",
		 "lc_time"};

	for (int i = 0; i < (int) lengthof(semantic); i++)
	{
		if (pg_strcasecmp(name, semantic[i]) == 0)
			return ROLE_SETTINGS_SEMANTIC;
	}
	return is_custom(name) ? ROLE_SETTINGS_CUSTOM : ROLE_SETTINGS_ALL;
}

/* Parses an array of name=value strings, leaving out the fixed settings. */
static List *
parse_settings(Datum array, GucSource source, const List *fixed)
{
	List *settings = NIL;
	Datum *texts;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false,
					  TYPALIGN_INT, &texts, NULL, &count);
	for (int i = 0; i < count; i++)
	{
		char *name = TextDatumGetCString(texts[i]);
		char *equals = strchr(name, '=');
		Setting *setting;

		if (equals == NULL)
			continue;
		*equals = '\0';
		if (is_among(name, fixed))
			continue;
		setting = palloc(sizeof(Setting));
		*setting = (Setting){name, equals + 1, source, narrowest_scope(name)};
		settings = lappend(settings, setting);
	}
	return settings;
}

static void
cache_row(Relation catalog, HeapTuple tuple, const List *fixed)
{
	Form_pg_db_role_setting row = (Form_pg_db_role_setting) GETSTRUCT(tuple);
	bool for_database = OidIsValid(row->setdatabase);
	bool is_null;
	Datum array = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
							   RelationGetDescr(catalog), &is_null);
	GucSource source = for_database ? PGC_S_DATABASE : PGC_S_GLOBAL;
	List *settings;
	CachedRole *entry;
	bool found;

	if (is_null || (for_database && row->setdatabase != MyDatabaseId))
		return;

	/* Only a PGC_S_SESSION value can be undone when its transaction ends. */
	if (OidIsValid(row->setrole))
		source = PGC_S_SESSION;
	settings = parse_settings(array, source, fixed);
	entry = hash_search(cache, &row->setrole, HASH_ENTER, &found);
	if (!found)
		entry->settings = settings;
	else if (for_database)
		entry->settings = list_concat(entry->settings, settings);
	else
		entry->settings = list_concat(settings, entry->settings);
}

static void
fill_cache(void)
{
	MemoryContext outer = MemoryContextSwitchTo(cache_memory);
	HASHCTL options = {.keysize = sizeof(Oid),
					   .entrysize = sizeof(CachedRole),
					   .hcxt = cache_memory};
	const List *fixed = fixed_names();
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0,
										  NULL);
	HeapTuple tuple;

	cache = hash_create("dynamo roles' settings", 16, &options,
						HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	while ((tuple = systable_getnext(scan)) != NULL)
		cache_row(catalog, tuple, fixed);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	MemoryContextSwitchTo(outer);
}

static const List *
settings_of(Oid role)
{
	const CachedRole *entry = hash_search(cache, &role, HASH_FIND, NULL);

	return entry != NULL ? entry->settings : NIL;
}

const char *
role_settings_value(Oid role, const char *name)
{
	const List *settings = settings_of(role);
	const char *value = NULL;
	const ListCell *cell;

	foreach(cell, settings)
	{
		const Setting *setting = lfirst(cell);

		if (pg_strcasecmp(setting->name, name) == 0)
			value = setting->value;
	}
	return value;
}

/* As at a login, a value that is not valid only draws a warning. */
static void
set_value(Setting *setting, const char *value, GucAction action)
{
	if (set_config_option(setting->name, value, PGC_SUSET, setting->source,
						  action, true, setting->has_failed ? DEBUG1 : WARNING,
						  false) == 0)
		setting->has_failed = true;
}

static void
replace_layers(void)
{
	const ListCell *cell;
	uint64 changes;

	if (must_repeat_reload)
		role_settings_reload_files();
	return_to_server_settings();
	StartTransactionCommand();
	changes = changes_heard;
	fill_cache();
	foreach(cell, settings_of(InvalidOid))
	{
		Setting *setting = lfirst(cell);

		set_value(setting, setting->value, GUC_ACTION_SET);
	}
	CommitTransactionCommand();
	changes_loaded = changes;
}

/* A transaction reads invalidations as it starts, so check only after that. */
void
role_settings_start_transaction(void)
{
	applied = NIL;
	StartTransactionCommand();
	if (changes_loaded == changes_heard)
		return;
	CommitTransactionCommand();
	replace_layers();
	StartTransactionCommand();
}

static void
set_role_values(bool take_back)
{
	const ListCell *cell;

	foreach(cell, applied)
	{
		Setting *setting = lfirst(cell);

		if (setting->scope <= applied_scope)
			set_value(setting, take_back ? NULL : setting->value,
					  GUC_ACTION_SAVE);
	}
}

void
role_settings_apply(Oid role, RoleSettingsScope scope)
{
	set_role_values(true);
	applied = settings_of(role);
	applied_scope = scope;
	set_role_values(false);
}

/* An extension's setting may print otherwise than ALTER ROLE spelled it. */
bool
role_settings_is_applied(const char *name)
{
	const char *value = GetConfigOption(name, false, false);
	bool prints_as_set = (GetConfigOptionFlags(name, false) &
						  (GUC_CUSTOM_PLACEHOLDER | GUC_LIST_QUOTE)) != 0;
	bool is_applied = false;
	const ListCell *cell;

	foreach(cell, applied)
	{
		const Setting *setting = lfirst(cell);

		if (pg_strcasecmp(setting->name, name) == 0)
			is_applied = !prints_as_set ||
						 (value != NULL && strcmp(setting->value, value) == 0);
	}
	return is_applied;
}
