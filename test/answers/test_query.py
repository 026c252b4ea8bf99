"""A Query's members, pages, starting keys and consumed capacity."""

import pytest

from harness.answers import ABSENT, ONE_ERROR, Containing, Exactly, Refusal, rows, served_table
from harness.values import N, S

IN_LOG = {"key_condition": "book = :book", "values": {":book": S("log")}}
IN_ATLAS = {"values": {":book": S("atlas")}}
ONLY_ODD = {"filter": "odd = :yes", "values": {":book": S("log"), ":yes": {"BOOL": True}}}
LAST_PAGE = {"LastEvaluatedKey": ABSENT}
BAD_START = Refusal("The provided starting key is invalid")


def key(leaf, book="log"):
    return {"book": S(book), "leaf": N(leaf)}


def leaves(*numbers):
    return {"Items": [{"leaf": N(number)} for number in numbers], "Count": len(numbers)}


def ends_at(leaf, book="log"):
    return {"LastEvaluatedKey": Exactly(key(leaf, book))}


@pytest.fixture(scope="module")
def table(endpoint):
    """The log has six small items. The atlas has six of 300 kB, of which four fill a page."""
    log = [key(leaf) | {"odd": {"BOOL": leaf % 2 == 1}} for leaf in range(1, 7)]
    atlas = [key(leaf, "atlas") | {"plate": S("m" * 300_000)} for leaf in range(1, 7)]
    with served_table(endpoint, {"book": "S", "leaf": "N"}, log + atlas) as table:
        yield table


@rows(
    "members, answer",
    {
        "a whole partition has no cursor": (
            {},
            leaves(1, 2, 3, 4, 5, 6) | {"ScannedCount": 6, "ConsumedCapacity": ABSENT} | LAST_PAGE,
        ),
        "Limit ends a page": ({"Limit": 2}, leaves(1, 2) | ends_at(2)),
        "a page that ends at Limit has a cursor though nothing follows": ({"Limit": 6}, ends_at(6)),
        "a filter lowers Count but not ScannedCount": (
            ONLY_ODD,
            leaves(1, 3, 5) | {"ScannedCount": 6},
        ),
        "Limit counts items before the filter": (
            ONLY_ODD | {"Limit": 2},
            leaves(1) | {"ScannedCount": 2} | ends_at(2),
        ),
        "a page starts after its starting key": (
            {"ExclusiveStartKey": key(4)},
            leaves(5, 6) | LAST_PAGE,
        ),
        "backwards, it starts below": (
            {"ExclusiveStartKey": key(3), "ScanIndexForward": False},
            leaves(2, 1),
        ),
        "a starting key need not exist": ({"ExclusiveStartKey": key("4.5")}, leaves(5, 6)),
        "the item that passes 1 MB ends a page": (
            IN_ATLAS,
            leaves(1, 2, 3, 4) | ends_at(4, "atlas"),
        ),
        "1 MB counts items before the projection": (
            IN_ATLAS | {"projection": "leaf"},
            ends_at(4, "atlas"),
        ),
        "1 MB ends a count too": (IN_ATLAS | {"Select": "COUNT"}, ends_at(4, "atlas")),
        "the rest follows a full page": (
            IN_ATLAS | {"ExclusiveStartKey": key(4, "atlas")},
            leaves(5, 6) | LAST_PAGE,
        ),
        "Limit may come before 1 MB": (IN_ATLAS | {"Limit": 1}, leaves(1) | ends_at(1, "atlas")),
    },
)
def test_pages(table, members, answer):
    table.expect("Query", IN_LOG | members, answer)


@rows(
    "start, answer",
    {
        "other attributes": ({"page": N(1)}, BAD_START),
        "no sort key": ({"book": S("log")}, BAD_START),
        "a spare attribute": (key(1) | {"odd": {"BOOL": True}}, BAD_START),
        "another type": (key(1) | {"leaf": S("1")}, BAD_START),
        "another partition": (key(1, "atlas"), Refusal(Containing("The provided starting key"))),
        "outside the sort key's range": (key(6), Refusal(Containing("The provided starting key"))),
    },
)
def test_bad_starting_keys(table, start, answer):
    members = {
        "key_condition": "book = :book AND leaf < :four",
        "values": {":book": S("log"), ":four": N(4)},
    }
    table.expect("Query", members | {"ExclusiveStartKey": start}, answer)


@rows(
    "members, units",
    {
        "small items share half a unit": ({}, 0.5),
        "a consistent read costs twice as much": ({"ConsistentRead": True}, 1),
        "finding nothing still costs": ({"values": {":book": S("none")}}, 0.5),
        "sizes are summed before they are rounded": (IN_ATLAS | {"Limit": 2}, 73.5),
        "a projection saves nothing": (IN_ATLAS | {"Limit": 2, "projection": "leaf"}, 73.5),
        "a filter saves nothing": (IN_ATLAS | {"Limit": 2, "filter": "attribute_exists(x)"}, 73.5),
        "a count saves nothing": (IN_ATLAS | {"Limit": 2, "Select": "COUNT"}, 73.5),
    },
)
def test_consumed_capacity(table, members, units):
    total = {"TableName": table.name, "CapacityUnits": units}
    by_index = total | {"Table": {"CapacityUnits": units}}
    for detail, consumed in (("TOTAL", total), ("INDEXES", by_index)):
        request = IN_LOG | members | {"ReturnConsumedCapacity": detail}
        table.expect("Query", request, {"ConsumedCapacity": Exactly(consumed)})


IS_NULL = {"ComparisonOperator": "NULL"}


@rows(
    "members, answer",
    {
        "Limit 0": (
            {"Limit": 0},
            Refusal(
                ONE_ERROR + "Value at 'Limit' failed to satisfy constraint: "
                "Member must have value greater than or equal to 1"
            ),
        ),
        "an unknown Select": (
            {"Select": "SOME"},
            Refusal(
                ONE_ERROR + "Value 'SOME' at 'select' failed to satisfy constraint: Member must "
                "satisfy enum value set: "
                "[SPECIFIC_ATTRIBUTES, COUNT, ALL_ATTRIBUTES, ALL_PROJECTED_ATTRIBUTES]"
            ),
        ),
        "a bad table name beside an unknown Select": (
            {"TableName": "what?", "Select": "SOME"},
            Refusal(Containing("validation error")),
        ),
        "an unknown ReturnConsumedCapacity is reported beside an unknown Select": (
            {"ReturnConsumedCapacity": "MOST", "Select": "SOME"},
            Refusal(Containing("'returnConsumedCapacity'")),
        ),
        "an unknown ConditionalOperator is reported beside an unknown Select": (
            {
                "key_condition": None,
                "values": None,
                "KeyConditions": {
                    "book": {"ComparisonOperator": "EQ", "AttributeValueList": [S("log")]}
                },
                "QueryFilter": {"odd": IS_NULL, "plate": IS_NULL},
                "ConditionalOperator": "NOR",
                "Select": "SOME",
            },
            Refusal(
                Containing(
                    "Value 'NOR' at 'conditionalOperator' failed to satisfy constraint: "
                    "Member must satisfy enum value set: [AND, OR]"
                )
            ),
        ),
        "an unused name": (
            {"names": {"#spare": "odd"}},
            Refusal(
                "Value provided in ExpressionAttributeNames unused in expressions: keys: {#spare}"
            ),
        ),
        "an empty key condition outranks its unused value": (
            {"key_condition": ""},
            Refusal("Invalid KeyConditionExpression: The expression can not be empty;"),
        ),
        "a filter on the sort key": (
            {"filter": "attribute_exists(leaf)"},
            Refusal(Containing("non-primary key attributes: Primary key attribute: leaf")),
        ),
    },
)
def test_bad_members(table, members, answer):
    table.expect("Query", IN_LOG | members, answer)
