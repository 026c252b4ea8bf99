/* Subscriptions, which deliver a stream's records to their subscribers. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/stream/capture.h"
#include "features/subscription/deletion.h"
#include "features/subscription/feature.h"
#include "features/subscription/subscription.h"

int setting_subscription_timeout;
int setting_max_dead_letters;

static bool
functions_listen(void)
{
	return subscriptions_exist(RECEIVER_FUNCTION);
}

static bool
remotes_listen(void)
{
	return subscriptions_exist(RECEIVER_REMOTE);
}

static const StreamListener function_listener = {&subscription_task,
												 functions_listen};
static const StreamListener remote_listener = {&subscription_request_task,
											   remotes_listen};

static void
init(void)
{
	setting_define_number(
		"dynamo.subscription_timeout",
		"Default timeout of a subscription to a function or a URL.",
		&setting_subscription_timeout, 3000, 500, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_MS);
	setting_define_number("dynamo.max_dead_letters",
						  "Most dead letters that a subscription may have.",
						  &setting_max_dead_letters, 100000, 1, PG_INT32_MAX,
						  PGC_SIGHUP, 0);

	deletion_init();
	capture_add_listener(&function_listener);
	capture_add_listener(&remote_listener);
}

DEFINE_FEATURE(subscription) = {
	.init = init,
	.tasks = TASKS(&subscription_task, &slow_subscription_task,
				   &subscription_request_task),
};
