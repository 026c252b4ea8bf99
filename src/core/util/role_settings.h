/* The settings of ALTER ROLE and ALTER DATABASE, in a background worker. */
#ifndef DYNAMO_UTIL_ROLE_SETTINGS_H
#define DYNAMO_UTIL_ROLE_SETTINGS_H

/* Each scope includes those before it. */
typedef enum RoleSettingsScope
{
	/* Settings that only users' own code reads, such as app.tenant. */
	ROLE_SETTINGS_CUSTOM,

	/* Settings that decide what such code computes, such as search_path. */
	ROLE_SETTINGS_SEMANTIC,

	/* Every setting that a session of the role would have. */
	ROLE_SETTINGS_ALL
} RoleSettingsScope;

/* Makes every backend notify the workers of ALTER ROLE or DATABASE ... SET. */
extern void role_settings_init(void);

/* Call these before and after connecting, and background_set() in between. */
extern void role_settings_before_connect(void);
extern void role_settings_after_connect(void);

/* Reads the configuration files again. */
extern void role_settings_reload_files(void);

/* Starts a transaction under the database's present settings. */
extern void role_settings_start_transaction(void);

/*
 * Applies the role's settings until the caller ends its NewGUCNestLevel().
 * They replace those of any role that this transaction applied before.
 */
extern void role_settings_apply(Oid role, RoleSettingsScope scope);

/*
 * Returns what ALTER ROLE has set for the role, applied or not, or else NULL.
 * Call this in a transaction from role_settings_start_transaction().
 */
extern const char *role_settings_value(Oid role, const char *name);

/*
 * Returns true if the setting could name a session's tenant, like app.tenant.
 */
extern bool role_settings_may_name_tenant(const char *name);

/*
 * Returns true if the setting's value came from role_settings_apply(), which
 * PostgreSQL cannot tell from a SET.
 */
extern bool role_settings_is_applied(const char *name);

#endif
