/*
 * Keeps replication clients that are not standbys from counting as such.
 *
 * A leader under Patroni that has no standby holds up its commits with
 * synchronous_standby_names = '*'.  But that matches every replication client.
 * A logical subscriber would then acknowledge writes that no server which can
 * be promoted has, and a failover would lose them.
 *
 * Elsewhere '*' may be meant for just such a client, so this applies only
 * where dynamo.permanent_slot says that Patroni is in charge.
 */
#include "postgres.h"

#include "libpq/auth.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "utils/guc.h"

#include "core/durability/sync_standbys.h"
#include "core/util/settings.h"

static ClientAuthentication_hook_type next_authentication;

static bool
is_listed_by_name(const char *application)
{
	const char *name = SyncRepConfig ? SyncRepConfig->member_names : NULL;

	for (int i = 0; name != NULL && i < SyncRepConfig->nmembers; i++)
	{
		if (strcmp(name, "*") != 0 && pg_strcasecmp(name, application) == 0)
			return true;
		name += strlen(name) + 1;
	}
	return false;
}

/*
 * Clears synchronous_standby_names in a WAL sender whose client is not a
 * standby.  Each WAL sender goes by its own copy of the setting.
 */
static void
on_authentication(Port *port, int status)
{
	const char *application = port->application_name ? port->application_name :
													   "";

	if (next_authentication != NULL)
		next_authentication(port, status);
	if (setting_permanent_slot && am_walsender &&
		(am_db_walsender || strcmp(application, "pg_receivewal") == 0) &&
		!is_listed_by_name(application))
		SetConfigOption("synchronous_standby_names", "", PGC_SIGHUP,
						PGC_S_OVERRIDE);
}

void
sync_standbys_init(void)
{
	next_authentication = ClientAuthentication_hook;
	ClientAuthentication_hook = on_authentication;
}
