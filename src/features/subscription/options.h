/* Reads and checks the arguments that set a subscription's options. */
#ifndef DYNAMO_SUBSCRIPTION_OPTIONS_H
#define DYNAMO_SUBSCRIPTION_OPTIONS_H

#include "fmgr.h"

#include "features/stream/stream.h"
#include "features/subscription/subscription.h"

/* These are the same in dynamo_subscribe and dynamo_alter_subscription. */
typedef enum OptionArgument
{
	OPTION_FUNCTION = 2,
	OPTION_URL,
	OPTION_STARTING_POSITION,
	OPTION_PAUSED = OPTION_STARTING_POSITION,
	OPTION_BATCH_SIZE,
	OPTION_LAMBDA,
	OPTION_SERVER,
	OPTION_HEADERS,
	OPTION_FILTER,
	OPTION_BATCH_WINDOW,
	OPTION_TIMEOUT,
	OPTION_MAX_ATTEMPTS,
	OPTION_MAX_RECORD_AGE,
	OPTION_PARALLELISM,
	OPTION_RESET
} OptionArgument;

extern const DeliveryOptions default_delivery_options;

/* Returns the options that the argument "reset" names to their defaults. */
extern void options_reset(FunctionCallInfo fcinfo, Subscription *subscription);

/* These change what is not NULL in the call. */
extern void options_read(FunctionCallInfo fcinfo, DeliveryOptions *options);

/* Warns if the call's filter names an image that the stream, if any, lacks. */
extern void options_warn_of_images(FunctionCallInfo fcinfo,
								   const Stream *stream);

/* Returns whether the call says anything about the receiver. */
extern bool options_read_receiver(FunctionCallInfo fcinfo,
								  Subscription *subscription);

#endif
