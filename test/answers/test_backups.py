"""Backups, and what exports and imports answer without S3. test/transfer has those with it."""

import pytest

from harness import wait_until
from harness.answers import ABSENT, Refusal, expect, rows, served_table
from harness.definitions import ARN_PREFIX
from harness.values import S

ITEM = {"id": S("kept")}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "S"}, [ITEM]) as table:
        yield table


def test_life_of_a_backup(endpoint, table, table_name):
    arn = table.expect("CreateBackup", {"BackupName": "nightly"}, {})["BackupDetails"]["BackupArn"]
    backup, copy = {"BackupArn": arn}, {"TableName": table_name}

    def details():
        return endpoint.call("DescribeBackup", backup)["BackupDescription"]["BackupDetails"]

    wait_until(lambda: details()["BackupStatus"] == "AVAILABLE")
    table.expect("ListBackups", {}, {"BackupSummaries": [backup]})

    taken = Refusal(f"Table already exists: {table.name}", "TableAlreadyExistsException")
    expect(endpoint, "RestoreTableFromBackup", backup | {"TargetTableName": table.name}, taken)

    # DynamoDB would still be restoring, but a small backup needs no background job here.
    restored = copy | {"RestoreSummary": {"SourceBackupArn": arn, "RestoreInProgress": False}}
    override = {"MaxReadRequestUnits": 9, "ignored": True}
    restored["OnDemandThroughput"] = {"MaxReadRequestUnits": 9, "ignored": ABSENT}
    request = backup | {"TargetTableName": table_name, "OnDemandThroughputOverride": override}
    expect(endpoint, "RestoreTableFromBackup", request, {"TableDescription": restored})
    expect(endpoint, "Scan", copy, {"Items": [ITEM]})

    expect(endpoint, "DeleteBackup", backup, {"BackupDescription": {"BackupDetails": backup}})
    gone = Refusal(f"Backup not found: {arn}", "BackupNotFoundException")
    expect(endpoint, "DescribeBackup", backup, gone)


def test_recovery_starts_disabled(table):
    recovery = {"PointInTimeRecoveryDescription": {"PointInTimeRecoveryStatus": "DISABLED"}}
    table.expect("DescribeContinuousBackups", {}, {"ContinuousBackupsDescription": recovery})


@rows(
    "operation, members, answer",
    {
        "a backup of a missing table": (
            "CreateBackup",
            {"TableName": "Nowhere", "BackupName": "nightly"},
            Refusal("Table not found: Nowhere", "TableNotFoundException"),
        ),
        "a table with no exports": (
            "ListExports",
            {"TableArn": ARN_PREFIX + "Nowhere"},
            {"ExportSummaries": []},
        ),
        "a table with no imports": (
            "ListImports",
            {"TableArn": ARN_PREFIX + "Nowhere"},
            {"ImportSummaryList": []},
        ),
        "a missing export": (
            "DescribeExport",
            {"ExportArn": ARN_PREFIX + "Nowhere/export/01700000000000-0badf00d"},
            Refusal(error="ExportNotFoundException"),
        ),
        "a missing import": (
            "DescribeImport",
            {"ImportArn": ARN_PREFIX + "Nowhere/import/01700000000000-0badf00d"},
            Refusal(error="ImportNotFoundException"),
        ),
    },
)
def test_nothing_there(endpoint, operation, members, answer):
    expect(endpoint, operation, members, answer)
