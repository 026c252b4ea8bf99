"""The limit of 400 KB, to the byte, by every way of writing."""

import pytest

from harness.answers import Containing, Refusal, canceled, expect, rows, served_table, spelled_out
from harness.values import L, M, N, S

LIMIT = 409_600
KEY = {"pk": S("a")}
KEY_BYTES = 3

PUT_TEXT = "Item size has exceeded the maximum allowed size"
UPDATE_TEXT = "Item size to update has exceeded the maximum allowed size"


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"pk": "S"}) as table:
        yield table


def setting(value, update="SET p = :v", **members):
    return spelled_out({"Key": KEY, "update": update, "values": {":v": value}, **members})


def statement(text, *parameters):
    return {"Statement": text, "Parameters": parameters}


@rows(
    "operation, writing, refusal",
    {
        "PutItem": (
            "PutItem",
            lambda t, v: {"TableName": t, "Item": {**KEY, "p": v}},
            Refusal(PUT_TEXT),
        ),
        "a batch": (
            "BatchWriteItem",
            lambda t, v: {"RequestItems": {t: [{"PutRequest": {"Item": {**KEY, "p": v}}}]}},
            Refusal(PUT_TEXT),
        ),
        "a transaction's put is refused outright": (
            "TransactWriteItems",
            lambda t, v: {"TransactItems": [{"Put": {"TableName": t, "Item": {**KEY, "p": v}}}]},
            Refusal(PUT_TEXT),
        ),
        "its update cancels it": (
            "TransactWriteItems",
            lambda t, v: {"TransactItems": [{"Update": setting(v, TableName=t)}]},
            canceled({"Code": "ValidationError", "Message": UPDATE_TEXT}),
        ),
        "UpdateItem": ("UpdateItem", lambda t, v: setting(v, TableName=t), Refusal(UPDATE_TEXT)),
        "AttributeUpdates": (
            "UpdateItem",
            lambda t, v: {"TableName": t, "Key": KEY, "AttributeUpdates": {"p": {"Value": v}}},
            Refusal(UPDATE_TEXT),
        ),
        "UPDATE": (
            "ExecuteStatement",
            lambda t, v: statement(f"UPDATE \"{t}\" SET p = ? WHERE pk = 'a'", v),
            Refusal(Containing(UPDATE_TEXT)),
        ),
    },
)
def test_the_finished_item(table, operation, writing, refusal):
    table.put(KEY)
    room = LIMIT - KEY_BYTES - len("p")
    expect(table.endpoint, operation, writing(table.name, S("x" * (room + 1))), refusal)
    expect(table.endpoint, operation, writing(table.name, S("x" * room)), {})
    assert len(table.get(KEY)["p"]["S"]) == room


def test_insert(table):
    text = f"INSERT INTO \"{table.name}\" VALUE {{'pk': 'i', 'p': ?}}"
    room = LIMIT - KEY_BYTES - len("p")
    for excess, answer in [(1, Refusal(Containing(PUT_TEXT))), (0, {})]:
        request = statement(text, S("x" * (room + excess)))
        expect(table.endpoint, "ExecuteStatement", request, answer)


@rows(
    "kept, update, overhead",
    {
        "an attribute left alone": ({"other": S("12345")}, "SET p = :v", 5 + 5 + 1),
        "a list around the value": ({"p": L(S("old"))}, "SET p[0] = :v", 1 + 3 + 1),
        "a map around the value": ({"p": M(q=S("old"))}, "SET p.q = :v", 1 + 3 + 1 + 1),
    },
)
def test_an_update_counts_the_rest_of_the_item(table, kept, update, overhead):
    table.put(KEY | kept)
    room = LIMIT - KEY_BYTES - overhead
    table.expect("UpdateItem", setting(S("x" * (room + 1)), update), Refusal(UPDATE_TEXT))
    table.expect("UpdateItem", setting(S("x" * room), update), {})


SMALL = {**KEY, "p": S("x"), "longer": S("x")}


@rows(
    "update, names, room",
    {
        "the target and the value count": ("SET p = if_not_exists(p, :v)", None, LIMIT - 1),
        "a longer target": ("SET longer = if_not_exists(p, :v)", None, LIMIT - 6),
        "an operand's path does not": ("SET p = if_not_exists(longer, :v)", None, LIMIT - 1),
        "an alias counts as its name": (
            "SET #alias = if_not_exists(p, :v)",
            {"#alias": "p"},
            LIMIT - 1,
        ),
        "a value counts at each use": (
            "SET p = if_not_exists(p, :v), longer = if_not_exists(p, :v)",
            None,
            (LIMIT - 7) // 2,
        ),
    },
)
def test_what_an_update_offers_is_limited_too(table, update, names, room):
    table.put(SMALL)
    table.expect("UpdateItem", setting(S("x" * room), update, names=names), {})
    assert table.get(KEY) == SMALL

    # The condition is false, so it cannot have been tried first.
    over = setting(S("x" * (room + 1)), update, names=names, condition="p <> longer")
    table.expect("UpdateItem", over, Refusal(UPDATE_TEXT))
    actions = [{"Update": {"TableName": table.name, **over}}]
    expect(table.endpoint, "TransactWriteItems", {"TransactItems": actions}, Refusal(UPDATE_TEXT))


def test_a_value_that_only_a_condition_uses_is_not(table):
    table.expect("UpdateItem", setting(S("x" * (LIMIT + 1)), "REMOVE p", condition="p <> :v"), {})


@rows(
    "number, size",
    {
        "zero": ("0", 1),
        "zero has no sign": ("-0", 1),
        "one digit": ("7", 2),
        "two digits": ("73", 2),
        "three digits": ("735", 3),
        "four digits": ("7351", 3),
        "38 digits": ("73" * 19, 20),
        "leading zeros": ("0073", 2),
        "trailing zeros": ("700", 2),
        "a zero inside": ("7030", 3),
        "a high exponent": ("7E125", 2),
        "a low exponent": ("7E-100", 2),
        "a small fraction": ("0.0000007", 2),
        "a pure fraction": ("0.73", 2),
        "digits on both sides of the point": ("7.3", 3),
        "and zeros after them": ("7.300", 3),
        "six such digits": ("7.35197", 5),
        "zeros before the point": ("700.3", 4),
        "a sign": ("-73", 3),
    },
)
def test_a_number(table, number, size):
    room = LIMIT - KEY_BYTES - len("n") - size - len("p")
    for excess, answer in [(1, Refusal(PUT_TEXT)), (0, {})]:
        item = {**KEY, "n": N(number), "p": S("x" * (room + excess))}
        table.expect("PutItem", {"Item": item}, answer)
