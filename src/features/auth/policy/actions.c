/* IAM's actions, and how each operation is authorized. */
#include "postgres.h"

#include "features/auth/policy/actions.h"

const IamAction iam_actions[] = {
	{"GetItem", CLASS_DATA},
	{"PutItem", CLASS_DATA},
	{"UpdateItem", CLASS_DATA},
	{"Query", CLASS_DATA},
	{"DeleteItem", CLASS_DATA},
	{"Scan", CLASS_DATA},
	{"BatchGetItem", CLASS_DATA},
	{"BatchWriteItem", CLASS_DATA},
	{"ConditionCheckItem", CLASS_DATA},
	{"PartiQLSelect", CLASS_DATA},
	{"PartiQLInsert", CLASS_DATA},
	{"PartiQLUpdate", CLASS_DATA},
	{"PartiQLDelete", CLASS_DATA},
	{"GetRecords", CLASS_DATA},
	{"GetShardIterator", CLASS_DATA},
	{"DescribeStream", CLASS_DATA},

	{"TransactGetItems", CLASS_COMPOUND},
	{"TransactWriteItems", CLASS_COMPOUND},
	{"ExecuteStatement", CLASS_COMPOUND},
	{"BatchExecuteStatement", CLASS_COMPOUND},
	{"ExecuteTransaction", CLASS_COMPOUND},

	{"DescribeTable", CLASS_DESCRIBE},
	{"DescribeTimeToLive", CLASS_DESCRIBE},
	{"DescribeContinuousBackups", CLASS_DESCRIBE},
	{"ListTagsOfResource", CLASS_DESCRIBE},
	{"DescribeContributorInsights", CLASS_DESCRIBE},
	{"GetResourcePolicy", CLASS_DESCRIBE},
	{"DescribeKinesisStreamingDestination", CLASS_DESCRIBE},

	{"UpdateTable", CLASS_CHANGE},
	{"DeleteTable", CLASS_CHANGE},
	{"UpdateTimeToLive", CLASS_CHANGE},
	{"TagResource", CLASS_CHANGE},
	{"UntagResource", CLASS_CHANGE},
	{"UpdateContributorInsights", CLASS_CHANGE},
	{"UpdateKinesisStreamingDestination", CLASS_CHANGE},
	{"DisableKinesisStreamingDestination", CLASS_CHANGE},

	{"ListTables", CLASS_OPEN},
	{"ListStreams", CLASS_OPEN},
	{"ListBackups", CLASS_OPEN},
	{"ListExports", CLASS_OPEN},
	{"ListImports", CLASS_OPEN},
	{"ListContributorInsights", CLASS_OPEN},
	{"DescribeEndpoints", CLASS_OPEN},
	{"DescribeLimits", CLASS_OPEN},

	{"CreateTable", CLASS_GRANT_ONLY},
	{"CreateTableReplica", CLASS_GRANT_ONLY},
	{"DeleteTableReplica", CLASS_GRANT_ONLY},
	{"ImportTable", CLASS_GRANT_ONLY},
	{"DescribeImport", CLASS_GRANT_ONLY},
	{"ExportTableToPointInTime", CLASS_GRANT_ONLY},
	{"DescribeExport", CLASS_GRANT_ONLY},
	{"CreateBackup", CLASS_GRANT_ONLY},
	{"DescribeBackup", CLASS_GRANT_ONLY},
	{"DeleteBackup", CLASS_GRANT_ONLY},
	{"RestoreTableFromBackup", CLASS_GRANT_ONLY},
	{"RestoreTableToPointInTime", CLASS_GRANT_ONLY},
	{"UpdateContinuousBackups", CLASS_GRANT_ONLY},
	{"EnableKinesisStreamingDestination", CLASS_GRANT_ONLY},

	/* Whoever could do these could give itself, or anyone, all the rest. */
	{"PutResourcePolicy", CLASS_GRANT_ONLY},
	{"DeleteResourcePolicy", CLASS_GRANT_ONLY},

	{"CreateGlobalTable", CLASS_UNSERVED},
	{"UpdateGlobalTable", CLASS_UNSERVED},
	{"DescribeGlobalTable", CLASS_UNSERVED},
	{"ListGlobalTables", CLASS_UNSERVED},
	{"UpdateGlobalTableSettings", CLASS_UNSERVED},
	{"DescribeGlobalTableSettings", CLASS_UNSERVED},
	{"UpdateGlobalTableVersion", CLASS_UNSERVED},
	{"DescribeTableReplicaAutoScaling", CLASS_UNSERVED},
	{"UpdateTableReplicaAutoScaling", CLASS_UNSERVED},
	{"DescribeReservedCapacity", CLASS_UNSERVED},
	{"DescribeReservedCapacityOfferings", CLASS_UNSERVED},
	{"PurchaseReservedCapacityOfferings", CLASS_UNSERVED},
	{"GetAbacStatus", CLASS_UNSERVED},
	{"UpdateAbacStatus", CLASS_UNSERVED},
	{"StartAwsBackupJob", CLASS_UNSERVED},
	{"RestoreTableFromAwsBackup", CLASS_UNSERVED},
	{"SearchVectors", CLASS_UNSERVED},
	{0},
};

ActionClass
action_class(const char *name)
{
	const IamAction *action = iam_actions;

	while (action->name != NULL && strcmp(action->name, name) != 0)
		action++;
	return action->class;
}
