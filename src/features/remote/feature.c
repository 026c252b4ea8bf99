/* Foreign servers, through which we call AWS's services. */
#include "postgres.h"

#include "catalog/pg_user_mapping.h"

#include "core/feature.h"
#include "core/util/role.h"
#include "features/auth/system_secrets.h"
#include "features/remote/token_file.h"

/* A remote server's secret key is in a user mapping. */
static const SecretColumn user_mappings = {UserMappingRelationId,
										   Anum_pg_user_mapping_umoptions,
										   extension_is_installed};

static void
init(void)
{
	token_file_init();
	system_secrets_add(&user_mappings);
}

DEFINE_FEATURE(remote) = {.init = init};
