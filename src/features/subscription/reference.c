/* Finds the subscription that a SQL function's first two arguments name. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"

#include "core/request/arguments.h"
#include "core/request/table_name.h"
#include "core/util/exception.h"
#include "features/stream/stream.h"
#include "features/subscription/reference.h"

Reference
reference_read(FunctionCallInfo fcinfo)
{
	Str parameter = str_from_cstring(required_cstring(fcinfo, 0));
	Reference reference = {.name = required_cstring(fcinfo, 1)};
	Str table_name;

	if (stream_is_arn(parameter))
		reference.stream_label = str_to_cstring(
			stream_arn_parse(parameter, &table_name));
	else
		table_name = table_name_from_parameter(parameter);
	reference.table_name = str_to_cstring(table_name);
	return reference;
}

static bool
has_label(const Subscription *subscription, const char *label)
{
	return strcmp(stream_label(&(Stream){subscription->stream_id}), label) ==
		   0;
}

Subscription *
reference_open(const Reference *reference, bool or_owner)
{
	List *named = subscriptions_named(reference->table_name, reference->name);
	bool denied = false;
	ListCell *cell;

	foreach(cell, named)
	{
		Subscription *subscription = lfirst(cell);

		if (reference->stream_label != NULL &&
			!has_label(subscription, reference->stream_label))
			continue;
		if (has_privs_of_role(GetUserId(), subscription->role) ||
			(or_owner &&
			 has_privs_of_role(GetUserId(), subscription->table_owner)))
			return subscription;
		denied = true;
	}
	if (denied)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for subscription %s",
					   reference->name));
	exception_raise(EXC_RESOURCE_NOT_FOUND,
					"Table %s has no subscription named %s",
					reference->table_name,
					exception_excerpt(str_from_cstring(reference->name)));
}

/*
 * The table is locked before the subscription, as in DeleteTable.  Another
 * change may have come first, and may have given the subscription a new id.
 */
Subscription *
reference_open_to_change(const Reference *reference, bool or_owner,
						 const Table **table)
{
	PreventCommandIfReadOnly("a change to a subscription");
	*table = catalog_find(str_from_cstring(reference->table_name),
						  AccessShareLock);
	for (;;)
	{
		Subscription *subscription = reference_open(reference, or_owner);

		if (subscription_is_changed_here(subscription->id))
			return subscription;
		subscription_begin_change(subscription->id);
	}
}
