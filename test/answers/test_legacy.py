"""Expected, AttributeUpdates and AttributesToGet, which came before expressions."""

import pytest

from harness.answers import BAD_PARAMETER, Containing, Exactly, Refusal, expect, rows, served_table
from harness.values import N, S

KEY = {"id": S("mill")}
ITEM = {**KEY, "name": S("Upper Mill"), "sacks": N(30), "grains": {"SS": ["oat", "rye"]}}
FAILED = Refusal("The conditional request failed", "ConditionalCheckFailedException")
MIXED = Refusal(Containing("Can not use both expression and non-expression parameters"))


def compare(operator, *values):
    return {"ComparisonOperator": operator, "AttributeValueList": list(values)}


def bad_parameter(sentence):
    return Refusal(Containing(BAD_PARAMETER + sentence))


TRUE = compare("EQ", N(30))
FALSE = compare("EQ", S("Lower Mill"))


@pytest.fixture(scope="module")
def served(endpoint):
    with served_table(endpoint, {"id": "S"}) as table:
        yield table


@pytest.fixture
def table(served):
    served.put(ITEM)
    return served


@rows(
    "expected, joiner, holds",
    {
        "a missing attribute does not exist": ({"sails": {"Exists": False}}, None, True),
        "the key of an item exists": ({"id": {"Exists": False}}, None, False),
        "Exists with its value": ({"sacks": {"Exists": True, "Value": N(30)}}, None, True),
        "Exists with another value": ({"sacks": {"Exists": True, "Value": N(3)}}, None, False),
        "a value alone": ({"sacks": {"Value": N(30)}}, None, True),
        "EQ of its value": ({"sacks": TRUE}, None, True),
        "EQ of another value": ({"name": FALSE}, None, False),
        "BEGINS_WITH": ({"name": compare("BEGINS_WITH", S("Upp"))}, None, True),
        "AND of two that hold": ({"sacks": TRUE, "id": {"Value": S("mill")}}, "AND", True),
        "AND of one that holds": ({"sacks": TRUE, "name": FALSE}, "AND", False),
        "AND by default": ({"sacks": TRUE, "name": FALSE}, None, False),
        "OR of one that holds": ({"sacks": TRUE, "name": FALSE}, "OR", True),
        "OR of none that holds": ({"sacks": FALSE, "name": FALSE}, "OR", False),
    },
)
def test_expected(table, expected, joiner, holds):
    members = {"Expected": expected, "ConditionalOperator": joiner}
    answer = {} if holds else FAILED
    table.expect("PutItem", {"Item": ITEM, **members}, answer)
    table.expect("UpdateItem", {"Key": KEY, **members}, answer)
    table.expect("DeleteItem", {"Key": KEY, **members}, answer)
    assert table.get(KEY) == (None if holds else ITEM)


def test_expected_lets_a_put_create_its_item_once(table):
    members = {"Item": {"id": S("barn")}, "Expected": {"id": {"Exists": False}}}
    table.expect("PutItem", members, {})
    table.expect("PutItem", members, FAILED)


@rows(
    "entry, sentence",
    {
        "nothing": ({}, "Value must be provided when Exists is null"),
        "Exists alone": ({"Exists": True}, "Value must be provided when Exists is true"),
        "a value of what must not exist": (
            {"Exists": False, "Value": N(1)},
            "Value cannot be used when Exists is false",
        ),
        "a value and a list": (
            TRUE | {"Value": N(1)},
            "Value and AttributeValueList cannot be used together",
        ),
        "Exists and an operator": (
            TRUE | {"Exists": True},
            "Exists and ComparisonOperator cannot be used together",
        ),
        "an operator alone": (
            {"ComparisonOperator": "LT"},
            "Value or AttributeValueList must be used with ComparisonOperator: LT",
        ),
        "a list alone": (
            {"AttributeValueList": [N(1)]},
            "AttributeValueList can only be used with a ComparisonOperator",
        ),
    },
)
def test_members_of_expected_that_do_not_go_together(table, entry, sentence):
    answer = bad_parameter(f"{sentence} for Attribute: sacks")
    table.expect("DeleteItem", {"Key": KEY, "Expected": {"sacks": entry}}, answer)


@rows(
    "updates, changes",
    {
        "PUT of a new attribute": ({"sails": {"Action": "PUT", "Value": N(4)}}, {"sails": N(4)}),
        "PUT by default": ({"name": {"Value": N(4)}}, {"name": N(4)}),
        "ADD to a number": ({"sacks": {"Action": "ADD", "Value": N(-4)}}, {"sacks": N(26)}),
        "ADD to a set": (
            {"grains": {"Action": "ADD", "Value": {"SS": ["rye", "barley"]}}},
            {"grains": {"SS": ["barley", "oat", "rye"]}},
        ),
        "DELETE from a set": (
            {"grains": {"Action": "DELETE", "Value": {"SS": ["oat"]}}},
            {"grains": {"SS": ["rye"]}},
        ),
        "one of each, and DELETE without a value removes": (
            {
                "name": {"Action": "PUT", "Value": S("Tide Mill")},
                "sacks": {"Action": "ADD", "Value": N(1)},
                "grains": {"Action": "DELETE"},
            },
            {"name": S("Tide Mill"), "sacks": N(31), "grains": None},
        ),
    },
)
def test_attribute_updates(table, updates, changes):
    item = {name: value for name, value in (ITEM | changes).items() if value}
    members = {"Key": KEY, "AttributeUpdates": updates, "ReturnValues": "ALL_NEW"}
    table.expect("UpdateItem", members, {"Attributes": Exactly(item)})
    assert table.get(KEY) == item


def test_attribute_updates_create_an_item(table):
    key = {"id": S("weir")}
    table.expect("UpdateItem", {"Key": key, "AttributeUpdates": {"sluices": {"Value": N(2)}}}, {})
    assert table.get(key) == key | {"sluices": N(2)}


@rows(
    "names, found",
    {
        "one name, without the key": (["name"], ["name"]),
        "the key if it is named": (["sacks", "id"], ["id", "sacks"]),
        "a missing attribute is left out": (["sails", "grains"], ["grains"]),
    },
)
def test_attributes_to_get(table, names, found):
    item = Exactly({name: ITEM[name] for name in found})
    members = {"AttributesToGet": names}
    table.expect("GetItem", {"Key": KEY, **members}, {"Item": item})

    request = {"RequestItems": {table.name: {"Keys": [KEY], **members}}}
    expect(table.endpoint, "BatchGetItem", request, {"Responses": {table.name: [item]}})

    by_key = {"id": compare("EQ", KEY["id"])}
    table.expect("Query", {"KeyConditions": by_key, **members}, {"Items": [item]})
    table.expect("Scan", {"ScanFilter": by_key, **members}, {"Items": [item]})


@rows(
    "operation, members, answer",
    {
        "Expected with a put's condition": (
            "PutItem",
            {"Item": KEY, "Expected": {"sacks": TRUE}, "condition": "attribute_exists(id)"},
            MIXED,
        ),
        "Expected with a delete's condition": (
            "DeleteItem",
            {"Key": KEY, "Expected": {"sacks": TRUE}, "condition": "attribute_exists(id)"},
            MIXED,
        ),
        "AttributeUpdates with an update": (
            "UpdateItem",
            {"Key": KEY, "AttributeUpdates": {"a": {"Value": N(1)}}, "update": "REMOVE sacks"},
            MIXED,
        ),
        "AttributesToGet with a projection": (
            "GetItem",
            {"Key": KEY, "AttributesToGet": ["sacks"], "projection": "sacks"},
            MIXED,
        ),
        "AttributeUpdates of the key": (
            "UpdateItem",
            {"Key": KEY, "AttributeUpdates": {"id": {"Value": S("barn")}}},
            Refusal(Containing("Cannot update attribute id. This attribute is part of the key")),
        ),
    },
)
def test_refusals(table, operation, members, answer):
    table.expect(operation, members, answer)
    assert table.get(KEY) == ITEM
