"""UpdateTimeToLive and DescribeTimeToLive."""

import pytest

from harness import wait_until
from harness.answers import Containing, Exactly, Refusal, rows, served_table
from harness.definitions import no_table


def setting(enabled, attribute):
    return {"TimeToLiveSpecification": {"Enabled": enabled, "AttributeName": attribute}}


def description(table):
    return table.expect("DescribeTimeToLive", {}, {})["TimeToLiveDescription"]


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "S"}) as table:
        yield table


@rows(
    "operation, members, answer",
    {
        "it starts disabled, with no attribute": (
            "DescribeTimeToLive",
            {},
            Exactly({"TimeToLiveDescription": {"TimeToLiveStatus": "DISABLED"}}),
        ),
        "disabling it again": (
            "UpdateTimeToLive",
            setting(False, "until"),
            Refusal("TimeToLive is already disabled"),
        ),
        "an empty attribute name": (
            "UpdateTimeToLive",
            setting(True, ""),
            Refusal(Containing("greater than or equal to 1")),
        ),
        "updating a missing table": (
            "UpdateTimeToLive",
            {"TableName": "Nowhere"} | setting(True, "until"),
            no_table("Nowhere"),
        ),
        "describing a missing table": (
            "DescribeTimeToLive",
            {"TableName": "Nowhere"},
            no_table("Nowhere"),
        ),
    },
)
def test_disabled(table, operation, members, answer):
    table.expect(operation, members, answer)


def test_enabled(endpoint):
    with served_table(endpoint, {"id": "S"}) as table:
        table.expect("UpdateTimeToLive", setting(True, "until"), Exactly(setting(True, "until")))
        assert description(table)["TimeToLiveStatus"] in ("ENABLING", "ENABLED")
        enabled = {"TimeToLiveStatus": "ENABLED", "AttributeName": "until"}
        wait_until(lambda: description(table) == enabled)

        again = Refusal("TimeToLive is already enabled")
        table.expect("UpdateTimeToLive", setting(True, "until"), again)
        other = Refusal(Containing("active on a different AttributeName"))
        table.expect("UpdateTimeToLive", setting(True, "before"), other)
