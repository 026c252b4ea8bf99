"""How a request's members are read: unknown ones, and booleans that come as strings."""

import pytest

from harness.answers import ABSENT, Containing, Exactly, Refusal, expect, rows, served_table
from harness.errors import VALIDATION, refused
from harness.tables import table_request
from harness.values import L, M, S

KEY = {"pk": S("a")}
ITEM = {**KEY, "on": {"BOOL": True}}
NO_BOOLEAN = Refusal(error="SerializationException")


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"pk": "S"}, [ITEM]) as table:
        yield table


@rows(
    "operation, members, answer",
    {
        "a client's own option is ignored": ("Scan", {"paginate": False}, {"Items": [ITEM]}),
        "whatever it holds": ("GetItem", {"Key": KEY, "opts": [{"a": 1}]}, {"Item": ITEM}),
        "so is one inside another member": (
            "Scan",
            {"ScanFilter": {"on": {"ComparisonOperator": "NULL", "note": 1}}},
            {"Items": []},
        ),
        "and one beside a value's type": (
            "GetItem",
            {"Key": {"pk": {"note": 1, "S": "a", "more": 2}}},
            {"Item": ITEM},
        ),
        "but it is no type itself": (
            "GetItem",
            {"Key": {"pk": {"note": 1}}},
            Refusal(Containing("Supplied AttributeValue is empty")),
        ),
        "another operation's filter does nothing": (
            "GetItem",
            {"Key": KEY, "FilterExpression": 7, "ExpressionAttributeValues": 7, "Expected": 7},
            {"Item": ITEM},
        ),
        "nor does its projection": (
            "PutItem",
            {"Item": ITEM, "ReturnValues": "ALL_OLD", "AttributesToGet": 7, "ConsistentRead": 7},
            {"Attributes": Exactly(ITEM)},
        ),
        "nor its update": (
            "PutItem",
            {"Item": ITEM, "condition": "attribute_exists(pk)", "UpdateExpression": []},
            Exactly({}),
        ),
        "nor its request for capacity": (
            "DescribeTable",
            {"ReturnConsumedCapacity": "TOTAL"},
            {"ConsumedCapacity": ABSENT},
        ),
        "a real member that we lack is refused": (
            "UpdateTable",
            {"VectorIndexUpdates": []},
            Refusal("Unknown or unsupported parameter: VectorIndexUpdates"),
        ),
        "a boolean member may be quoted": (
            "GetItem",
            {"Key": KEY, "ConsistentRead": "true", "ReturnConsumedCapacity": "TOTAL"},
            {"ConsumedCapacity": {"CapacityUnits": 1}},
        ),
        "and may then be false": (
            "GetItem",
            {"Key": KEY, "ConsistentRead": "No", "ReturnConsumedCapacity": "TOTAL"},
            {"ConsumedCapacity": {"CapacityUnits": 0.5}},
        ),
        "another word is no boolean": ("Scan", {"ConsistentRead": "tru"}, NO_BOOLEAN),
        "nor is a number": ("Scan", {"ConsistentRead": 1}, NO_BOOLEAN),
        "nor in a value": ("PutItem", {"Item": {**KEY, "x": {"BOOL": "maybe"}}}, NO_BOOLEAN),
        "a quoted NULL must still be true": (
            "PutItem",
            {"Item": {**KEY, "x": {"NULL": "false"}}},
            Refusal(Containing("Null attribute value types must have the value of true")),
        ),
    },
)
def test_members(table, operation, members, answer):
    table.expect(operation, members, answer)


def test_quoted_booleans_are_stored_as_booleans(endpoint):
    sent = {**KEY, "all": L({"BOOL": "true"}, M(off={"BOOL": "false"}), {"NULL": "true"})}
    with served_table(endpoint, {"pk": "S"}, [sent]) as table:
        assert table.get(KEY)["all"] == L({"BOOL": True}, M(off={"BOOL": False}), {"NULL": True})


def test_a_member_beside_a_type_is_ignored_at_any_depth(endpoint):
    sent = {**KEY, "all": {"L": [{"M": {"S": {"S": "b", "x": 1}, "x": S("c")}, "x": 1}], "x": 1}}
    with served_table(endpoint, {"pk": "S"}, [sent]) as table:
        assert table.get(KEY)["all"] == L(M(S=S("b"), x=S("c")))


def test_an_ignored_member_is_not_stored(endpoint):
    throughput = {"ReadCapacityUnits": 2, "WriteCapacityUnits": 3}
    with served_table(endpoint, {"pk": "S"}, ProvisionedThroughput=throughput | {"x": 1}) as table:
        described = {"Table": {"ProvisionedThroughput": throughput | {"x": ABSENT}}}
        table.expect("DescribeTable", {}, described)


def test_an_ignored_member_does_not_make_a_repeated_transaction_another(table):
    request = {
        "TransactItems": [{"Put": {"TableName": table.name, "Item": ITEM}}],
        "ClientRequestToken": "ignoring",
    }
    for attempt in range(2):
        expect(table.endpoint, "TransactWriteItems", request | {"attempt": attempt}, {})


def test_sql_refuses_what_http_ignores(db):
    db.call("CreateTable", table_request("Strict", {"pk": "S"}))
    with refused("Unknown or unsupported parameter: paginate", VALIDATION):
        db.call("Scan", {"TableName": "Strict", "paginate": False})
    with refused("unknown member beside its type: note", VALIDATION):
        db.call("GetItem", {"TableName": "Strict", "Key": {"pk": {"S": "a", "note": 1}}})
