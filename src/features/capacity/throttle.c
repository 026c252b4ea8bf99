/* Why a read or a write is refused, in DynamoDB's words. */
#include "postgres.h"

#include "core/request/table_name.h"
#include "core/table/definition.h"
#include "features/capacity/throttle.h"
#include "core/messages/capacity.h"

static Throttle *
throttle_new(bool on_demand, bool of_index, bool by_partition)
{
	Throttle *throttle = palloc(sizeof(Throttle));

	if (!on_demand)
		*throttle = (Throttle){EXC_THROUGHPUT, "ProvisionedThroughputExceeded",
							   of_index ? MSG_INDEX_PROVISIONED :
										  MSG_TABLE_PROVISIONED};
	else if (!by_partition)
		*throttle = (Throttle){EXC_THROTTLING, "ThrottlingError",
							   MSG_ON_DEMAND_MAXIMUM};
	else
		*throttle = (Throttle){EXC_THROTTLING, "ThrottlingError",
							   of_index ? MSG_INDEX_ON_DEMAND :
										  MSG_TABLE_ON_DEMAND};
	throttle->reasons = json_new(JSON_ARRAY);
	return throttle;
}

static bool
same_member(const Json *a, const Json *b, const char *name)
{
	return str_equal(json_get(a, name)->text, json_get(b, name)->text);
}

static void
add_reason(Throttle *throttle, Json *reason)
{
	for (int i = 0; i < throttle->reasons->count; i++)
	{
		const Json *known = throttle->reasons->elements[i];

		if (same_member(known, reason, "reason") &&
			same_member(known, reason, "resource"))
			return;
	}
	json_append(throttle->reasons, reason);
}

Throttle *
throttle_add(Throttle *throttle, const Table *table,
			 const SecondaryIndex *index, Flow flow, bool by_partition)
{
	bool on_demand = definition_is_on_demand(table->definition);
	const char *limit = on_demand ? "MaxOnDemand" : "Provisioned";
	const char *arn = table_arn(table->name);
	Json *reason = json_new(JSON_OBJECT);

	json_put(reason, "reason",
			 json_new_cstring(psprintf("%s%s%sThroughputExceeded",
									   index ? "Index" : "Table",
									   flow == FLOW_READ ? "Read" : "Write",
									   by_partition ? "KeyRange" : limit)));
	json_put(reason, "resource",
			 json_new_cstring(
				 index ? psprintf("%s/index/%s", arn, index->name) : arn));
	if (throttle == NULL)
		throttle = throttle_new(on_demand, index != NULL, by_partition);
	add_reason(throttle, reason);
	return throttle;
}

Throttle *
throttle_merge(Throttle *throttle, Throttle *other)
{
	if (throttle == NULL)
		return other;
	for (int i = 0; other != NULL && i < other->reasons->count; i++)
		add_reason(throttle, other->reasons->elements[i]);
	return throttle;
}

void
throttle_raise_if_any(const Throttle *throttle)
{
	Json *body;

	if (throttle == NULL)
		return;

	/* DynamoDB's two exceptions really do spell this member differently. */
	body = json_new(JSON_OBJECT);
	json_put(body,
			 throttle->exception == EXC_THROTTLING ? "throttlingReasons" :
													 "ThrottlingReasons",
			 throttle->reasons);
	exception_raise_with(throttle->exception, throttle->message,
						 json_to_cstring(body));
}
