"""Faults in expressions and placeholders, which are found before any table is looked up."""

import pytest

from harness.answers import (
    BAD_PARAMETER,
    ONE_ERROR,
    Containing,
    Refusal,
    expect,
    nested,
    rows,
    served_table,
    spelled_out,
)
from harness.values import S

KEY = {"pk": S("a")}
VALUES = {":v": S("b")}
TOO_LONG = "Expression size has exceeded the maximum allowed size;"
MIXED = "Can not use both expression and non-expression parameters in the same request"
UNUSED = "Value provided in ExpressionAttributeValues unused in expressions: keys: {:v}"


def nowhere(**members):
    return spelled_out({"TableName": "Nowhere", **members})


def syntax(parameter, token, near):
    return f'Invalid {parameter}Expression: Syntax error; token: "{token}", near: "{near}"'


CONDITION_FAULTS = {
    "empty": ({"condition": ""}, "Invalid ConditionExpression: The expression can not be empty;"),
    "unfinished": ({"condition": "contains("}, syntax("Condition", "<EOF>", "(")),
    "a leading underscore": ({"condition": "size(_id) > a"}, syntax("Condition", "_", "(_id")),
    "doubled parentheses": (
        {"condition": "((a = b))"},
        "Invalid ConditionExpression: The expression has redundant parentheses;",
    ),
    "too long": (
        {"condition": "a = b".ljust(4097)},
        f"Invalid ConditionExpression: {TOO_LONG} expression size: 4097",
    ),
    "an undefined value": (
        {"condition": "a = :w"},
        "Invalid ConditionExpression: An expression attribute value used in expression is not "
        "defined; attribute value: :w",
    ),
    "an unused value": ({"condition": "a = b", "values": VALUES}, UNUSED),
    "an unused name": (
        {"condition": "a = b", "names": {"#n": "c"}},
        "Value provided in ExpressionAttributeNames unused in expressions: keys: {#n}",
    ),
    "no values": (
        {"condition": "a = b", "values": {}},
        "ExpressionAttributeValues must not be empty",
    ),
    "no names": ({"condition": "a = b", "names": {}}, "ExpressionAttributeNames must not be empty"),
}

SINGLE_FAULTS = {
    "values without an expression": (
        {"values": VALUES},
        "ExpressionAttributeValues can only be specified when using expressions",
    ),
    "names without an expression": (
        {"names": {"#n": "c"}, "Expected": {"a": {"Exists": False}}},
        "ExpressionAttributeNames can only be specified when using expressions",
    ),
    "both kinds of condition": (
        {"condition": "a = b", "Expected": {"a": {"Exists": False}}},
        f"{MIXED}: Non-expression parameters: {{Expected}} "
        "Expression parameters: {ConditionExpression}",
    ),
    "a malformed Expected": (
        {"Expected": {"a": {"Exists": True}}},
        f"{BAD_PARAMETER}Value must be provided when Exists is true for Attribute: a",
    ),
}


@rows(
    "operation, target",
    {
        "PutItem": ("PutItem", "Item"),
        "UpdateItem": ("UpdateItem", "Key"),
        "DeleteItem": ("DeleteItem", "Key"),
    },
)
@rows("members, text", CONDITION_FAULTS | SINGLE_FAULTS)
def test_a_single_write_counts_the_error(endpoint, operation, target, members, text):
    expect(endpoint, operation, nowhere(**{target: KEY}, **members), Refusal(ONE_ERROR + text))


@rows(
    "kind, target",
    {"Put": ("Put", "Item"), "Delete": ("Delete", "Key"), "check": ("ConditionCheck", "Key")},
)
@rows("members, text", CONDITION_FAULTS)
def test_a_transaction_does_not_and_reads_all_actions_first(endpoint, kind, target, members, text):
    actions = [{"Put": nowhere(Item=KEY)}, {kind: nowhere(**{target: KEY}, **members)}]
    expect(endpoint, "TransactWriteItems", {"TransactItems": actions}, Refusal(text))


MALFORMED = {"Put": nowhere(Item=KEY, condition="a b")}
DEEP = {"Delete": nowhere(Key={"pk": nested(40)})}
MALFORMED_TEXT = syntax("Condition", "b", "a b")


@rows(
    "operation, body, text",
    {
        "an empty update": (
            "UpdateItem",
            nowhere(Key=KEY, update=""),
            f"{ONE_ERROR}Invalid UpdateExpression: The expression can not be empty;",
        ),
        "an update of a name with a leading underscore": (
            "UpdateItem",
            nowhere(Key=KEY, update="REMOVE _id"),
            ONE_ERROR + syntax("Update", "_", "REMOVE _id"),
        ),
        "a projection of one": (
            "GetItem",
            nowhere(Key=KEY, projection="a, _id"),
            syntax("Projection", "_", ", _id"),
        ),
        "a filter on one": ("Scan", nowhere(filter="a = _id"), syntax("Filter", "_", "= _id")),
        "a key condition on one": (
            "Query",
            nowhere(key_condition="_id = :v", values=VALUES, IndexName="absent"),
            syntax("KeyCondition", "_", "_id"),
        ),
        "a long update is not measured aloud": (
            "TransactWriteItems",
            {"TransactItems": [{"Update": nowhere(Key=KEY, update="REMOVE a".ljust(4097))}]},
            f"Invalid UpdateExpression: {TOO_LONG}",
        ),
        "a long projection": (
            "GetItem",
            nowhere(Key=KEY, projection="a".ljust(4097)),
            Containing(TOO_LONG),
        ),
        "a long filter": ("Scan", nowhere(filter="a = b".ljust(4097)), Containing(TOO_LONG)),
        "a delete cannot return the new item": (
            "DeleteItem",
            nowhere(Key=KEY, ReturnValues="UPDATED_NEW"),
            f"{ONE_ERROR}ReturnValues can only be ALL_OLD or NONE",
        ),
        "the earlier of two bad actions wins": (
            "TransactWriteItems",
            {"TransactItems": [MALFORMED, DEEP]},
            MALFORMED_TEXT,
        ),
        "whatever its fault": (
            "TransactWriteItems",
            {"TransactItems": [DEEP, MALFORMED]},
            Containing("Nesting Levels"),
        ),
        "an action's condition comes before its key": (
            "TransactWriteItems",
            {"TransactItems": [{"Delete": nowhere(Key={"pk": nested(100)}, condition="a b")}]},
            MALFORMED_TEXT,
        ),
        "a later read's projection comes before a missing table": (
            "TransactGetItems",
            {
                "TransactItems": [
                    {"Get": nowhere(Key=KEY)},
                    {"Get": nowhere(Key=KEY, projection="?")},
                ]
            },
            syntax("Projection", "?", "?"),
        ),
        "a batch's tables must use one kind of projection": (
            "BatchGetItem",
            {
                "RequestItems": {
                    "One": {"Keys": [KEY], "AttributesToGet": ["a"]},
                    "Two": {"Keys": [KEY], "ProjectionExpression": "a"},
                }
            },
            Containing(MIXED),
        ),
    },
)
def test_other_faults(endpoint, operation, body, text):
    expect(endpoint, operation, body, Refusal(text))


ITEM = {**KEY, "_id": S("b"), "my_id": S("c")}
ALIAS = {"#id": "_id"}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"pk": "S"}, [ITEM]) as table:
        yield table


@rows(
    "operation, members, answer",
    {
        "a leading underscore through an alias": (
            "Scan",
            {"filter": "#id = :v", "projection": "#id", "names": ALIAS, "values": VALUES},
            {"Items": [{"_id": S("b")}]},
        ),
        "an underscore further in": ("Scan", {"filter": "attribute_exists(my_id)"}, {"Count": 1}),
        "an expression of 4,096 bytes": (
            "UpdateItem",
            {"Key": KEY, "update": "SET #id = :v".ljust(4096), "names": ALIAS, "values": VALUES},
            {},
        ),
        "names count as they are written": (
            "GetItem",
            {"Key": KEY, "projection": "#a, #b", "names": {"#a": "a" * 3000, "#b": "b" * 3000}},
            {"Item": {}},
        ),
        "an update of the key needs the table, and has no count": (
            "UpdateItem",
            {"Key": KEY, "update": "REMOVE pk"},
            Refusal(
                f"{BAD_PARAMETER}Cannot update attribute pk. This attribute is part of the key"
            ),
        ),
    },
)
def test_with_a_table(table, operation, members, answer):
    table.expect(operation, members, answer)


def test_a_transaction_may_have_placeholders_without_an_expression(table):
    target = {"TableName": table.name, "ExpressionAttributeNames": ALIAS}
    puts = [{"Put": {**target, "Item": ITEM, "ExpressionAttributeValues": VALUES}}]
    expect(table.endpoint, "TransactWriteItems", {"TransactItems": puts}, {})
    gets = {"TransactItems": [{"Get": {**target, "Key": KEY}}]}
    expect(table.endpoint, "TransactGetItems", gets, {"Responses": [{"Item": ITEM}]})
