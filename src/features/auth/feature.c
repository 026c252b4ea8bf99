/* Access keys and IAM policies. */
#include "postgres.h"

#include "core/feature.h"
#include "features/auth/policy/attachments.h"
#include "features/auth/feature.h"
#include "features/auth/row_policies.h"
#include "features/auth/system_secrets.h"

static void
init(void)
{
	attachments_init();
	row_policies_init();
	system_secrets_init();
}

DEFINE_FEATURE(auth) = {
	.init = init,
	.options = OPTIONS(&policy_binding_option),
};
