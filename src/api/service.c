/* DescribeEndpoints and DescribeLimits. */
#include "postgres.h"

#include "api/feature.h"
#include "core/request/context.h"
#include "core/request/operation.h"
#include "core/util/exception.h"

#define ENDPOINT_CACHE_MINUTES 1440

/* These are AWS's default quotas.  Tools read them, but we enforce neither. */
#define ACCOUNT_MAX_UNITS 80000
#define TABLE_MAX_UNITS 40000

static const Field no_fields[] = {{0}};

static Json *
describe_endpoints(const Json *request)
{
	Json *reply = json_new(JSON_OBJECT);
	Json *endpoints = json_put(reply, "Endpoints", json_new(JSON_ARRAY));
	Json *endpoint = json_append(endpoints, json_new(JSON_OBJECT));
	Str address = request_current()->endpoint;

	if (address.data == NULL)
		validation_error("DescribeEndpoints is served only over HTTP");
	json_put(endpoint, "Address", json_new_string(address));
	json_put(endpoint, "CachePeriodInMinutes",
			 json_new_integer(ENDPOINT_CACHE_MINUTES));
	return reply;
}

static Json *
describe_limits(const Json *request)
{
	Json *reply = json_new(JSON_OBJECT);

	json_put(reply, "AccountMaxReadCapacityUnits",
			 json_new_integer(ACCOUNT_MAX_UNITS));
	json_put(reply, "AccountMaxWriteCapacityUnits",
			 json_new_integer(ACCOUNT_MAX_UNITS));
	json_put(reply, "TableMaxReadCapacityUnits",
			 json_new_integer(TABLE_MAX_UNITS));
	json_put(reply, "TableMaxWriteCapacityUnits",
			 json_new_integer(TABLE_MAX_UNITS));
	return reply;
}

const Operation op_describe_endpoints = {"DescribeEndpoints", no_fields,
										 describe_endpoints,
										 CONSISTENCY_EVENTUAL,
										 .effort = EFFORT_BRIEF};
const Operation op_describe_limits = {"DescribeLimits", no_fields,
									  describe_limits, CONSISTENCY_EVENTUAL,
									  .effort = EFFORT_BRIEF};
