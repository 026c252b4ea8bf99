"""A Scan's members, pages, starting keys and segments."""

import pytest

from harness.answers import ABSENT, ONE_ERROR, Containing, Refusal, rows, served_table
from harness.values import N, S

CRATES = [{"crate": S(f"c{number:02}"), "kilos": N(number)} for number in range(24)]
NO_TABLE = {"TableName": "NeverCreated"}
TOO_HEAVY = {"filter": "kilos > :most", "values": {":most": N(99)}}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"crate": "S"}, CRATES) as table:
        yield table


def pages(table, **members):
    found = [table.expect("Scan", members, {})]
    while start := found[-1].get("LastEvaluatedKey"):
        found.append(table.expect("Scan", members | {"ExclusiveStartKey": start}, {}))
    return found


def in_key_order(replies):
    items = [item for reply in replies for item in reply["Items"]]
    return sorted(items, key=lambda item: item["crate"]["S"])


def at_least(member, least):
    return Refusal(
        f"{ONE_ERROR}Value at '{member}' failed to satisfy constraint: "
        f"Member must have value greater than or equal to {least}"
    )


@rows(
    "members, answer",
    {
        "a whole table has no cursor": (
            {},
            {"Count": 24, "ScannedCount": 24, "LastEvaluatedKey": ABSENT},
        ),
        "Limit ends a page": ({"Limit": 5}, {"Count": 5, "LastEvaluatedKey": {"kilos": ABSENT}}),
        "a filter may remove every item": (
            TOO_HEAVY,
            {"Items": [], "Count": 0, "ScannedCount": 24},
        ),
        "an empty page can have a cursor": (
            TOO_HEAVY | {"Limit": 1},
            {"Items": [], "ScannedCount": 1, "LastEvaluatedKey": {}},
        ),
        "a filter may name the key": (
            {"filter": "crate = :crate", "values": {":crate": S("c07")}},
            {"Items": [CRATES[7]]},
        ),
        "a filtered page is charged for what it read": (
            TOO_HEAVY | {"Limit": 1, "ConsistentRead": True, "ReturnConsumedCapacity": "TOTAL"},
            {"ConsumedCapacity": {"CapacityUnits": 1, "ReadCapacityUnits": ABSENT}},
        ),
        "the last of a million segments": ({"Segment": 999_999, "TotalSegments": 1_000_000}, {}),
        "a starting key with other attributes": (
            {"ExclusiveStartKey": {"box": S("c01")}},
            Refusal("The provided starting key is invalid"),
        ),
        "a table that does not exist": (
            NO_TABLE,
            Refusal("Requested resource not found", "ResourceNotFoundException"),
        ),
    },
)
def test_one_page(table, members, answer):
    table.expect("Scan", members, answer)


@rows(
    "members, answer",
    {
        "Limit 0": ({"Limit": 0}, at_least("Limit", 1)),
        "a negative segment": ({"Segment": -1, "TotalSegments": 3}, at_least("Segment", 0)),
        "over a million segments": ({"Segment": 0, "TotalSegments": 1_000_001}, Refusal()),
        "a segment without a total": (
            {"Segment": 0},
            Refusal(
                "The TotalSegments parameter is required but was not present in the request "
                "when Segment parameter is present"
            ),
        ),
        "a total without a segment": (
            {"TotalSegments": 3},
            Refusal(
                "The Segment parameter is required but was not present in the request "
                "when parameter TotalSegments is present"
            ),
        ),
        "a segment that equals the total": (
            {"Segment": 3, "TotalSegments": 3},
            Refusal(
                "The Segment parameter is zero-based and must be less than parameter TotalSegments"
            ),
        ),
    },
)
def test_faults_that_need_no_table(table, members, answer):
    table.expect("Scan", members, answer)
    table.expect("Scan", members | NO_TABLE, answer)


@rows(
    "total, limit",
    {"one segment in pages": (1, 5), "whole segments": (3, None), "segments in pages": (5, 2)},
)
def test_every_item_comes_once(table, total, limit):
    replies = []
    for segment in range(total):
        replies += pages(table, Segment=segment, TotalSegments=total, Limit=limit)
    assert in_key_order(replies) == CRATES


def test_a_starting_key_belongs_to_its_segment(table):
    first = table.expect("Scan", {"Segment": 0, "TotalSegments": 2, "Limit": 1}, {})
    other = {"Segment": 1, "TotalSegments": 2, "ExclusiveStartKey": first["LastEvaluatedKey"]}
    table.expect("Scan", other, Refusal(Containing("The provided starting key is invalid")))


def test_a_page_ends_at_one_megabyte(endpoint):
    items = [crate | {"cargo": S("w" * 390_000)} for crate in CRATES[:4]]
    with served_table(endpoint, {"crate": "S"}, items) as table:
        replies = pages(table)
    assert [reply["Count"] for reply in replies] == [3, 1]
    assert in_key_order(replies) == items
