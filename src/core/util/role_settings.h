/* The settings of ALTER ROLE and ALTER DATABASE, in a worker. */
#ifndef DYNAMO_UTIL_ROLE_SETTINGS_H
#define DYNAMO_UTIL_ROLE_SETTINGS_H

/* Each scope includes those before it. */
typedef enum RoleSettingsScope
{
	/* Those that only users' own code reads, such as app.tenant. */
	ROLE_SETTINGS_CUSTOM,

	/* Those that decide what such code computes, such as search_path. */
	ROLE_SETTINGS_SEMANTIC,

	/* What a session of the role would have. */
	ROLE_SETTINGS_ALL
} RoleSettingsScope;

/* Has every backend tell the workers when it changes such a setting. */
extern void role_settings_init(void);

/* Call these on either side of connecting, and fix settings in between. */
extern void role_settings_before_connect(void);
extern void role_settings_after_connect(void);

/* Reads the configuration files again. */
extern void role_settings_reload_files(void);

/* StartTransactionCommand(), under the database's present settings. */
extern void role_settings_start_transaction(void);

/*
 * Until the caller ends its NewGUCNestLevel().  They replace those of any role
 * that this transaction had before.
 */
extern void role_settings_apply(Oid role, RoleSettingsScope scope);

/* Could it say which tenant a session serves, as app.tenant does? */
extern bool role_settings_may_name_tenant(const char *name);

/* Did its value come from role_settings_apply(), which looks like a SET? */
extern bool role_settings_is_applied(const char *name);

#endif
