/* Reads and checks the arguments that set a subscription's options. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "core/request/arguments.h"
#include "core/util/exception.h"
#include "features/stream/feature.h"
#include "features/subscription/filter.h"
#include "features/subscription/lambda.h"
#include "features/subscription/options.h"
#include "features/subscription/subscriber.h"
#include "features/subscription/webhook.h"

#define MAX_ATTEMPTS 10000

/* Secrets must fit in their row, since others can read a TOAST table. */
#define MAX_SECRET_BYTES 7000

const DeliveryOptions default_delivery_options = {
	.batch_size = DEFAULT_BATCH_SIZE,
	.parallelism = 1,
};

/* An option that is a count, or a time in milliseconds. */
typedef struct NumberOption
{
	const char *name;
	OptionArgument argument;
	size_t offset;
	int least;
	int most;
	const char *time_range; /* NULL for a count */
} NumberOption;

#define OPTION(field, argument) \
#field, argument, offsetof(DeliveryOptions, field)

static const NumberOption number_options[] = {
	{OPTION(batch_size, OPTION_BATCH_SIZE), 1, BATCH_MAX_RECORDS},
	{OPTION(max_attempts, OPTION_MAX_ATTEMPTS), 1, MAX_ATTEMPTS},
	{OPTION(parallelism, OPTION_PARALLELISM), 1, MAX_PARALLELISM},
	{OPTION(batch_window, OPTION_BATCH_WINDOW), 0, 5 * SECS_PER_MINUTE * 1000,
	 "0 to 5 minutes"},
	{OPTION(timeout, OPTION_TIMEOUT), 100, MAX_TIMEOUT_MS,
	 "100 milliseconds to 15 minutes"},
	{OPTION(max_record_age, OPTION_MAX_RECORD_AGE), 1000,
	 7 * SECS_PER_DAY * 1000, "1 second to 7 days"},
	{0},
};

static int *
field_of(const DeliveryOptions *options, const NumberOption *option)
{
	return (int *) ((char *) options + option->offset);
}

static int
read_number(FunctionCallInfo fcinfo, const NumberOption *option)
{
	Datum argument = PG_GETARG_DATUM(option->argument);
	double value = DatumGetInt32(argument);

	if (option->time_range != NULL)
		value = rint(
			1000 *
			DatumGetFloat8(DirectFunctionCall2(interval_part,
											   CStringGetTextDatum("epoch"),
											   argument)));
	if (value >= option->least && value <= option->most)
		return (int) value;
	if (option->time_range != NULL)
		validation_error("%s must be from %s", option->name,
						 option->time_range);
	validation_error("%s must be from %d to %d", option->name, option->least,
					 option->most);
}

void
options_read(FunctionCallInfo fcinfo, DeliveryOptions *options)
{
	for (const NumberOption *option = number_options; option->name; option++)
	{
		if (!PG_ARGISNULL(option->argument))
			*field_of(options, option) = read_number(fcinfo, option);
	}
	if (!PG_ARGISNULL(OPTION_MAX_RECORD_AGE) &&
		options->max_record_age / 1000 >= setting_stream_retention)
		ereport(WARNING,
				errmsg(
					"records may be trimmed before they reach max_record_age"),
				errhint("Keep it well under dynamo.stream_retention."));
	if (!PG_ARGISNULL(OPTION_FILTER))
	{
		const Jsonb *patterns = PG_GETARG_JSONB_P(OPTION_FILTER);

		options->filter = filter_compile(patterns) ? patterns : NULL;
		filter_warn(patterns);
	}
}

static void
warn_of_image(const char *patterns, const char *name, bool is_in_stream)
{
	if (!is_in_stream && strstr(patterns, name) != NULL)
		ereport(WARNING,
				errmsg("the filter mentions %s, which this stream's records "
					   "do not have",
					   name));
}

void
options_warn_of_images(FunctionCallInfo fcinfo, const Stream *stream)
{
	const char *patterns;

	if (stream == NULL || PG_ARGISNULL(OPTION_FILTER))
		return;
	patterns = DatumGetCString(
		DirectFunctionCall1(jsonb_out, PG_GETARG_DATUM(OPTION_FILTER)));
	warn_of_image(patterns, "NewImage", stream->view & VIEW_NEW_IMAGE);
	warn_of_image(patterns, "OldImage", stream->view & VIEW_OLD_IMAGE);
}

/* Returns the option's argument. */
static OptionArgument
reset_option(Subscription *subscription, const char *name)
{
	for (const NumberOption *option = number_options; option->name; option++)
	{
		if (strcmp(name, option->name) != 0)
			continue;
		*field_of(&subscription->options,
				  option) = *field_of(&default_delivery_options, option);
		return option->argument;
	}
	if (strcmp(name, "filter") == 0)
	{
		subscription->options.filter = NULL;
		return OPTION_FILTER;
	}
	if (strcmp(name, "headers") != 0)
		validation_error("reset names %s, which is not an option that has a "
						 "default",
						 exception_excerpt(str_from_cstring(name)));
	subscription->receiver.headers = NULL;
	return OPTION_HEADERS;
}

void
options_reset(FunctionCallInfo fcinfo, Subscription *subscription)
{
	Datum *names;
	bool *nulls;
	int count = 0;

	if (!PG_ARGISNULL(OPTION_RESET))
		deconstruct_array(PG_GETARG_ARRAYTYPE_P(OPTION_RESET), TEXTOID, -1,
						  false, TYPALIGN_INT, &names, &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		const char *name = nulls[i] ? "NULL" : TextDatumGetCString(names[i]);

		if (!PG_ARGISNULL(reset_option(subscription, name)))
			validation_error("%s cannot be both given and reset", name);
	}
}

/*
 * Nobody can read the headers back, so nobody may have them sent to a host of
 * their own either.
 */
static void
choose_url(FunctionCallInfo fcinfo, BatchReceiver *receiver,
		   const BatchReceiver *old)
{
	receiver->url = cstring_argument(fcinfo, OPTION_URL);
	receiver->headers = old->headers;
	webhook_check_role(GetUserId());
	if (!outbound_url_is_valid(receiver->url))
		validation_error(
			"url must be a valid URL that starts with http:// or https://, and holds no user name or password");
	if (old->url != NULL && old->headers != NULL &&
		PG_ARGISNULL(OPTION_HEADERS) &&
		(*old->url == '\0' || !outbound_same_origin(old->url, receiver->url)))
		validation_error("The headers are secret, so they do not follow the "
						 "url to another host or port. Give headers again, or "
						 "reset them");
}

/* What belongs to another kind of receiver goes with that. */
static void
choose_receiver(FunctionCallInfo fcinfo, BatchReceiver *receiver)
{
	BatchReceiver old = *receiver;

	*receiver = (BatchReceiver){0};
	if (!PG_ARGISNULL(OPTION_FUNCTION))
		subscriber_choose(receiver, PG_GETARG_OID(OPTION_FUNCTION));
	else if (!PG_ARGISNULL(OPTION_URL))
		choose_url(fcinfo, receiver, &old);
	else
		*receiver = (BatchReceiver){
			.lambda = cstring_argument(fcinfo, OPTION_LAMBDA),
			.server = old.server,
		};
}

static size_t
length_of(const char *text)
{
	return text != NULL ? strlen(text) : 0;
}

static void
read_headers(FunctionCallInfo fcinfo, BatchReceiver *receiver)
{
	if (receiver->url == NULL)
		validation_error("headers go only with a url");
	receiver->headers = webhook_headers_from_json(
		jsonb_argument(fcinfo, OPTION_HEADERS));
}

bool
options_read_receiver(FunctionCallInfo fcinfo, Subscription *subscription)
{
	BatchReceiver *receiver = &subscription->receiver;
	int given = !PG_ARGISNULL(OPTION_FUNCTION) + !PG_ARGISNULL(OPTION_URL) +
				!PG_ARGISNULL(OPTION_LAMBDA);
	bool has_one = receiver->function || receiver->url || receiver->lambda;

	if (given > 1 || (given == 0 && !has_one))
		validation_error("Give either a function or a url or a lambda");
	if (given == 0 && PG_ARGISNULL(OPTION_HEADERS) &&
		PG_ARGISNULL(OPTION_SERVER))
		return false;

	if (given == 1)
		choose_receiver(fcinfo, receiver);
	if (!PG_ARGISNULL(OPTION_HEADERS))
		read_headers(fcinfo, receiver);
	if (!PG_ARGISNULL(OPTION_SERVER))
		receiver->server = cstring_argument(fcinfo, OPTION_SERVER);
	if (receiver->server != NULL && receiver->lambda == NULL)
		validation_error("server goes only with a lambda");
	if (receiver->lambda != NULL)
		lambda_check(receiver, subscription->role);
	if (length_of(receiver->url) + length_of(receiver->headers) +
			length_of(subscription->settings) >
		MAX_SECRET_BYTES)
		validation_error("The url, the headers and the session's settings may "
						 "take %d bytes in all",
						 MAX_SECRET_BYTES);
	return true;
}
