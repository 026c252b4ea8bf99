"""Which conditions hold, in each operation that writes, and what a failed one reports."""

import re

import pytest

from harness.answers import (
    ABSENT,
    Containing,
    Exactly,
    Refusal,
    canceled,
    expect,
    rows,
    served_table,
)
from harness.values import M, N, S

KEY = {"id": S("loom")}
ITEM = {
    **KEY,
    "yarn": S("linen"),
    "shafts": N(8),
    "idle": {"BOOL": True},
    "reed": M(dents=N(12)),
    "serials": {"NS": ["900000000000000000001"]},
    "labels": {"SS": ["", "old"]},
}
MARKED = {"mark": N(1)}
FAILED = "The conditional request failed"

# A request gets those of these that its expressions use.
VALUES = {
    ":1": N(1),
    ":5": N(5),
    ":8": N(8),
    ":12": N(12),
    ":blank": S(""),
    ":ine": S("ine"),
    ":linen": S("linen"),
    ":wool": S("wool"),
    ":N": S("N"),
    ":false": {"BOOL": False},
    ":serials": ITEM["serials"],
    ":next_serials": {"NS": ["900000000000000000002"]},
}

# Each action's members, and what it makes of an item or of None.
ACTIONS = {
    "Put": ({"Item": KEY | MARKED}, lambda item: KEY | MARKED),
    "Update": (
        {"Key": KEY, "UpdateExpression": "SET mark = :1"},
        lambda item: (item or KEY) | MARKED,
    ),
    "Delete": ({"Key": KEY}, lambda item: None),
    "ConditionCheck": ({"Key": KEY}, lambda item: item),
}
SINGLE_ACTIONS = ["Put", "Update", "Delete"]


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "S"}) as table:
        yield table


def start_with(table, item):
    table.expect(*(("PutItem", {"Item": item}) if item else ("DeleteItem", {"Key": KEY})), {})


def request(table, action, condition, **members):
    members |= {"TableName": table.name, "ConditionExpression": condition, **ACTIONS[action][0]}
    used = re.findall(r":\w+", f"{condition} {members.get('UpdateExpression')}")
    values = {name: VALUES[name] for name in used}
    return members | ({"ExpressionAttributeValues": values} if values else {})


def expect_alone(table, action, members, answer):
    expect(table.endpoint, f"{action}Item", members, answer)


def expect_in_transaction(table, action, members, answer):
    expect(table.endpoint, "TransactWriteItems", {"TransactItems": [{action: members}]}, answer)


def failed(**body):
    return Refusal(FAILED, "ConditionalCheckFailedException", body)


@rows(
    "item, condition, holds",
    {
        "an attribute exists": (ITEM, "attribute_exists(yarn)", True),
        "an attribute is missing": (ITEM, "attribute_not_exists(weft)", True),
        "the key of an item is not missing": (ITEM, "attribute_not_exists(id)", False),
        "a member exists": (ITEM, "attribute_exists(reed.dents)", True),
        "a member is missing": (ITEM, "attribute_not_exists(reed.width)", True),
        "an equal string": (ITEM, "yarn = :linen", True),
        "another string": (ITEM, "yarn = :wool", False),
        "another boolean": (ITEM, "idle = :false", False),
        "an equal member": (ITEM, "reed.dents = :12", True),
        "a greater number": (ITEM, "shafts > :5", True),
        "numbers do not compare as text": (ITEM, "shafts > :12", False),
        "an equal number set": (ITEM, "serials = :serials", True),
        "number sets differ past a double's precision": (ITEM, "serials = :next_serials", False),
        "a string's size": (ITEM, "size(yarn) = :5", True),
        "a part of a string": (ITEM, "contains(yarn, :ine)", True),
        "the empty string in a set": (ITEM, "contains(labels, :blank)", True),
        "an attribute's type": (ITEM, "attribute_type(shafts, :N)", True),
        "AND of two that hold": (ITEM, "yarn = :linen AND shafts = :8", True),
        "AND of one that holds": (ITEM, "yarn = :linen AND shafts = :5", False),
        "OR of one that holds": (ITEM, "yarn = :wool OR shafts = :8", True),
        "parentheses around each part": (ITEM, "(yarn = :linen) AND (shafts > :5)", True),
        "parentheses around a false part": (ITEM, "(yarn = :wool) AND (shafts > :5)", False),
        "parentheses around the whole": (ITEM, "(yarn = :linen AND shafts > :5)", True),
        "parentheses within parentheses": (ITEM, "(yarn = :linen AND (shafts > :5))", True),
        "no item has no key": (None, "attribute_not_exists(id)", True),
        "no item fails attribute_exists": (None, "attribute_exists(id)", False),
        "NOT of what no item fails": (None, "NOT attribute_exists(id)", True),
        "nothing is unequal to a value": (None, "yarn <> :wool", True),
        "nothing is not equal to a value": (None, "yarn = :wool", False),
        "nothing is not greater than a value": (None, "shafts > :1", False),
        "OR survives a comparison with nothing": (None, "shafts < :5 OR yarn <> :wool", True),
    },
)
def test_condition(table, item, condition, holds):
    start_with(table, item)
    expect_in_transaction(
        table,
        "ConditionCheck",
        request(table, "ConditionCheck", condition),
        {} if holds else canceled("ConditionalCheckFailed"),
    )
    expect_alone(table, "Put", request(table, "Put", condition), {} if holds else failed())
    assert table.get(KEY) == (KEY | MARKED if holds else item)


@rows("item", {"of an item": ITEM, "of no item": None})
@pytest.mark.parametrize("action", ACTIONS)
def test_an_action_runs_only_if_its_condition_holds(table, action, item):
    conditions = ["attribute_exists(id)", "attribute_not_exists(id)"]
    true, false = conditions if item else reversed(conditions)
    ways = [(expect_in_transaction, canceled("ConditionalCheckFailed"))]
    if action in SINGLE_ACTIONS:
        ways.append((expect_alone, failed()))

    for send, refusal in ways:
        start_with(table, item)
        send(table, action, request(table, action, false), refusal)
        assert table.get(KEY) == item
        send(table, action, request(table, action, true), Exactly({}))
        assert table.get(KEY) == ACTIONS[action][1](item)


@rows(
    "item, which, reported",
    {
        "ALL_OLD gives the whole item": (ITEM, "ALL_OLD", Exactly(ITEM)),
        "ALL_OLD of no item": (None, "ALL_OLD", ABSENT),
        "NONE": (ITEM, "NONE", ABSENT),
        "by default": (ITEM, None, ABSENT),
    },
)
def test_the_item_of_a_failed_condition(table, item, which, reported):
    start_with(table, item)
    reason = {"Code": "ConditionalCheckFailed", "Message": FAILED, "Item": reported}
    for action in ACTIONS:
        members = request(table, action, "yarn = :wool", ReturnValuesOnConditionCheckFailure=which)
        expect_in_transaction(table, action, members, canceled(reason))
        if action in SINGLE_ACTIONS:
            expect_alone(table, action, members, failed(Item=reported))


@rows(
    "condition, sentence",
    {
        "doubled parentheses": ("((yarn = :linen))", "The expression has redundant parentheses"),
        "an attribute that contains itself": (
            "contains(yarn, yarn)",
            "The first operand must be distinct from the remaining operands",
        ),
        "reversed bounds": (
            "shafts BETWEEN :12 AND :5",
            "The BETWEEN operator requires upper bound to be greater than or equal to lower bound",
        ),
        "a bare reserved word": ("zone = :1", "reserved keyword: zone"),
    },
)
def test_a_bad_condition_is_refused_and_does_not_merely_fail(table, condition, sentence):
    for action in SINGLE_ACTIONS:
        expect_alone(
            table, action, request(table, action, condition), Refusal(Containing(sentence))
        )
