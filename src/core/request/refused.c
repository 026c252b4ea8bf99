/* DynamoDB's operations that we do not have: see doc/compatibility.md. */
#include "postgres.h"

#include "core/request/refused.h"
#include "core/request/shape.h"
#include "core/util/exception.h"

typedef struct Family
{
	const char *const *operations;
	const char *advice;
} Family;

static const Family families[] = {
	{CHOICES("RestoreTableToPointInTime"),
	 "Recover a copy of the server from PostgreSQL's WAL archive, as "
	 "\"Point-in-time recovery\" in doc/tables.md shows"},
	{CHOICES("EnableKinesisStreamingDestination",
			 "DisableKinesisStreamingDestination",
			 "UpdateKinesisStreamingDestination",
			 "DescribeKinesisStreamingDestination"),
	 "Send the table's stream to a function or a URL with dynamo_subscribe()"},
	{CHOICES("PutResourcePolicy", "GetResourcePolicy", "DeleteResourcePolicy"),
	 "Use GRANT, or attach the policy to a role with dynamo_attach_policy()"},
	{CHOICES("CreateGlobalTable", "UpdateGlobalTable", "DescribeGlobalTable",
			 "ListGlobalTables", "UpdateGlobalTableSettings",
			 "DescribeGlobalTableSettings"),
	 "It is of global tables version 2017.11.29. Use UpdateTable with "
	 "ReplicaUpdates, and DescribeTable"},
	{CHOICES("UpdateTableReplicaAutoScaling",
			 "DescribeTableReplicaAutoScaling"),
	 "There is no auto scaling. Use BillingMode PAY_PER_REQUEST"},
	{CHOICES("UpdateContributorInsights", "DescribeContributorInsights",
			 "ListContributorInsights"),
	 "The view dynamo_stat_hot_keys has the busiest keys"},
	{CHOICES("StartBulkPutItems", "CancelBulkOperation",
			 "DescribeBulkOperation", "ListBulkOperations"),
	 "Load an existing table with dynamo_import()"},
	{CHOICES("SearchVectors"), "There are no vector indexes"},
};

void
refuse_operation(Str name)
{
	for (int i = 0; i < (int) lengthof(families); i++)
	{
		for (const char *const *known = families[i].operations; *known;
			 known++)
		{
			if (str_is(name, *known))
				exception_raise(EXC_UNKNOWN_OPERATION,
								"%s is not supported. %s", *known,
								families[i].advice);
		}
	}
	exception_raise(EXC_UNKNOWN_OPERATION,
					"Unknown or unsupported operation: %s",
					exception_excerpt(name));
}
