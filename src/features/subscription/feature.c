/* Subscriptions, which deliver a stream's records to a function or a URL. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/stream/capture.h"
#include "features/subscription/deletion.h"
#include "features/subscription/feature.h"
#include "features/subscription/subscription.h"

int setting_subscription_timeout;

static const StreamListener listener = {&subscription_task,
										subscriptions_exist};

static void
init(void)
{
	setting_define_number("dynamo.subscription_timeout",
						  "Longest that a subscriber may take over a batch.",
						  &setting_subscription_timeout, 3000, 500,
						  PG_INT32_MAX, PGC_SIGHUP, GUC_UNIT_MS);

	deletion_init();
	capture_add_listener(&listener);
}

DEFINE_FEATURE(subscription) = {
	.init = init,
	.tasks = TASKS(&subscription_task, &slow_subscription_task),
};
