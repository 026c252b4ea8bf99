/* Access keys, temporary credentials and IAM policies. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/auth/feature.h"
#include "features/auth/key_uses.h"
#include "features/auth/policy/attachments.h"
#include "features/auth/policy/resource_policy.h"
#include "features/auth/row_policies.h"
#include "features/auth/sts/discovery.h"
#include "features/auth/sts/sessions.h"
#include "features/auth/system_secrets.h"

int setting_max_session_duration;

static void
init(void)
{
	setting_define_number("dynamo.max_session_duration",
						  "Longest life of temporary credentials.",
						  &setting_max_session_duration, SESSION_MAX_SECONDS,
						  1, SESSION_MAX_SECONDS, PGC_SIGHUP, GUC_UNIT_S);
	key_uses_init();
	discovery_init();
	attachments_init();
	resource_policies_init();
	row_policies_init();
	system_secrets_init();
}

DEFINE_FEATURE(auth) = {
	.init = init,
	.tasks = TASKS(&key_uses_task, &resource_policies_task),
	.operations = OPERATIONS(&op_put_resource_policy, &op_get_resource_policy,
							 &op_delete_resource_policy),
	.options = OPTIONS(&policy_binding_option, &resource_policy_option),
};
