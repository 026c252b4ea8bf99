"""Bad attribute values, wherever a request can hold one, and how each operation words them."""

import pytest

from harness.answers import (
    BAD_PARAMETER,
    ONE_ERROR,
    Refusal,
    canceled,
    expect,
    nested,
    rows,
    served_table,
    spelled_out,
)
from harness.values import L, M, N, S

KEY = {"pk": S("a")}
NOWHERE = "Nowhere"

NO_NUMBER = "The parameter cannot be converted to a numeric value"
TOO_BIG = "Number overflow. Attempting to store a number with magnitude larger than supported range"
TOO_SMALL = (
    "Number underflow. Attempting to store a number with magnitude smaller than supported range"
)
SHORT_TOO_DEEP = "Nesting Levels have exceeded supported limits"
TOO_DEEP = f"{SHORT_TOO_DEEP}: Attributes in the item have nested levels beyond supported limit"
REPEATS = f"{BAD_PARAMETER}Input collection"


def single(**members):
    return spelled_out({"TableName": NOWHERE, **members})


def action(kind, **members):
    return {"TransactItems": [{kind: single(**members)}]}


def compared(value):
    return {"condition": "a = :v", "values": {":v": value}}


def equal_to(value):
    return {"a": {"ComparisonOperator": "EQ", "AttributeValueList": [value]}}


def queried(**members):
    return single(key_condition="pk = :v", **{"values": {":v": S("a")}, **members})


def batch(kind, **members):
    return {"RequestItems": {NOWHERE: [{kind: members}]}}


LED_PLACES = {
    "an item": ("PutItem", lambda v: single(Item={**KEY, "a": v})),
    "inside a document": ("PutItem", lambda v: single(Item={**KEY, "a": M(b=L(v))})),
    "a put's condition": ("PutItem", lambda v: single(Item=KEY, **compared(v))),
    "Expected": ("PutItem", lambda v: single(Item=KEY, Expected={"a": {"Value": v}})),
    "an update's key": ("UpdateItem", lambda v: single(Key={"pk": v})),
    "an update": ("UpdateItem", lambda v: single(Key=KEY, update="SET a = :v", values={":v": v})),
    "AttributeUpdates": (
        "UpdateItem",
        lambda v: single(Key=KEY, AttributeUpdates={"a": {"Value": v}}),
    ),
    "a delete's key": ("DeleteItem", lambda v: single(Key={"pk": v})),
    "a delete's condition": ("DeleteItem", lambda v: single(Key=KEY, **compared(v))),
}

BARE_PLACES = {
    "a read's key": ("GetItem", lambda v: single(Key={"pk": v})),
    "a batch's key": ("BatchGetItem", lambda v: {"RequestItems": {NOWHERE: {"Keys": [{"pk": v}]}}}),
    "a key condition": ("Query", lambda v: queried(values={":v": v})),
    "a starting key": ("Query", lambda v: queried(ExclusiveStartKey={"pk": v})),
    "QueryFilter": (
        "Query",
        lambda v: single(KeyConditions=equal_to(S("a")), QueryFilter=equal_to(v)),
    ),
    "a transaction's item": ("TransactWriteItems", lambda v: action("Put", Item={"a": v})),
    "a transaction's key": ("TransactWriteItems", lambda v: action("Delete", Key={"pk": v})),
    "a transaction's condition": (
        "TransactWriteItems",
        lambda v: action("ConditionCheck", Key=KEY, **compared(v)),
    ),
    "a transaction's read": ("TransactGetItems", lambda v: action("Get", Key={"pk": v})),
}

OLDER_PLACES = {
    "a batch's item": ("BatchWriteItem", lambda v: batch("PutRequest", Item={"a": v}), "{}"),
    "a batch's key": ("BatchWriteItem", lambda v: batch("DeleteRequest", Key={"pk": v}), "{}"),
    "a scan's filter": (
        "Scan",
        lambda v: single(filter="a = :v", values={":v": v}),
        "ExpressionAttributeValues contains invalid value: {} for key :v",
    ),
}

# Each row has the value, the newer layer's text and the older layer's.
FAULTS = {
    "a word": (N("ten"), f"{NO_NUMBER}: ten", f"{NO_NUMBER}: ten"),
    "an empty number": (N(""), f"{NO_NUMBER}: ", NO_NUMBER),
    "a huge number": (N("2e126"), TOO_BIG, TOO_BIG),
    "one whose magnitude wraps in 32 bits": (N(f"2e{2**31 - 1}"), TOO_BIG, TOO_SMALL),
    "a repeated string": (
        {"SS": ["z", "m", "z", "c"]},
        f'{REPEATS} ["m", "z", "z", "c"] contains duplicates.',
        f"{REPEATS} [z, m, z, c] contains duplicates.",
    ),
    "a repeated binary": (
        {"BS": ["+g==", "AQ==", "AQ=="]},
        f'{REPEATS} ["AQ==","+g==","AQ=="]of type BS contains duplicates.',
        f"{REPEATS} [+g==, AQ==, AQ==]of type BS contains duplicates.",
    ),
    "a repeated number": (
        {"NS": ["5", "3", "5.0"]},
        f"{REPEATS} contains duplicates.",
        "Input collection contains duplicates",
    ),
}


@rows("operation, holding", LED_PLACES)
@rows("value, newer, older", FAULTS)
def test_single_writes_count_the_error(endpoint, operation, holding, value, newer, older):
    expect(endpoint, operation, holding(value), Refusal(ONE_ERROR + newer))


@rows("operation, holding", BARE_PLACES)
@rows("value, newer, older", FAULTS)
def test_reads_and_transactions_do_not(endpoint, operation, holding, value, newer, older):
    expect(endpoint, operation, holding(value), Refusal(newer))


@rows("operation, holding, frame", OLDER_PLACES)
@rows("value, newer, older", FAULTS)
def test_the_older_layer(endpoint, operation, holding, frame, value, newer, older):
    expect(endpoint, operation, holding(value), Refusal(frame.format(older)))


@rows(
    "value, text",
    {
        "an exponent past 32 bits": (N("3e4294967297"), TOO_BIG),
        "a negative one": (N("-3e-4294967297"), TOO_SMALL),
        "the largest of 64 bits": (N(f"1e{2**63 - 1}"), TOO_BIG),
        "one past that": (N(f"1e{2**63}"), f"{NO_NUMBER}: 1e{2**63}"),
        "just too small": (N("9e-131"), TOO_SMALL),
        "zero with too high an exponent": (N("0e126"), TOO_BIG),
        "zero with too low an exponent": (N("0.0e-131"), TOO_SMALL),
        "39 digits": (
            N("7" * 39),
            "Attempting to store more than 38 significant digits in a Number",
        ),
        "a space": (N("7 "), f"{NO_NUMBER}: 7 "),
        "an exponent without digits": (N("7e"), f"{NO_NUMBER}: 7e"),
        "infinity": (N("Infinity"), f"{NO_NUMBER}: Infinity"),
        "an empty member of a number set": ({"NS": ["1", ""]}, f"{NO_NUMBER}: "),
        "two empty strings": ({"SS": ["", ""]}, f'{REPEATS} ["", ""] contains duplicates.'),
        "no strings": ({"SS": []}, f"{BAD_PARAMETER}An string set  may not be empty"),
        "no numbers": ({"NS": []}, f"{BAD_PARAMETER}An number set  may not be empty"),
        "no binaries": ({"BS": []}, f"{BAD_PARAMETER}Binary sets should not be empty"),
        "a false NULL": (
            {"NULL": False},
            f"{BAD_PARAMETER}Null attribute value types must have the value of true",
        ),
    },
)
def test_values(endpoint, value, text):
    expect(endpoint, "PutItem", single(Item={"a": value}), Refusal(ONE_ERROR + text))


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"pk": "S"}) as table:
        yield table


@rows("text", {"the highest": "0e125", "the lowest": "-0e-130", "none": "0." + "0" * 200})
def test_zero_with_an_exponent_in_range(table, text):
    table.put({**KEY, "n": N(text)})
    assert table.get(KEY)["n"] == N(0)


def setting(value):
    return {"Key": KEY, "update": "SET a = :v", "values": {":v": value}}


NAMING_THE_VALUE = Refusal(
    f"ExpressionAttributeValues contains invalid value: {TOO_DEEP} for key :v"
)


@rows(
    "operation, members, answer",
    {
        "an item may have 32 levels": ("PutItem", {"Item": {**KEY, "a": nested(31)}}, {}),
        "and no more": (
            "PutItem",
            {"Item": {**KEY, "a": nested(32)}},
            Refusal(ONE_ERROR + TOO_DEEP),
        ),
        "the newer layer reads 62": (
            "PutItem",
            {"Item": {**KEY, "a": nested(62)}},
            Refusal(ONE_ERROR + TOO_DEEP),
        ),
        "the older one reads more": (
            "PutItem",
            {"Item": {**KEY, "a": nested(63)}},
            Refusal(TOO_DEEP),
        ),
        "a condition may have one more level": (
            "UpdateItem",
            {"Key": KEY, **compared(nested(32))},
            Refusal(error="ConditionalCheckFailedException"),
        ),
        "which cannot be stored": ("UpdateItem", setting(nested(32)), Refusal(SHORT_TOO_DEEP)),
        "the older layer names the value": ("UpdateItem", setting(nested(63)), NAMING_THE_VALUE),
        "and first checks ReturnValues": (
            "DeleteItem",
            {"Key": KEY, "ReturnValues": "ALL_NEW", **compared(nested(100))},
            Refusal("ReturnValues can only be ALL_OLD or NONE"),
        ),
    },
)
def test_nesting(table, operation, members, answer):
    table.expect(operation, members, answer)


@rows(
    "kind, members, answer",
    {
        "an item with 32 levels": ("Put", {"Item": {**KEY, "a": nested(31)}}, {}),
        "one with more": ("Put", {"Item": {**KEY, "a": nested(32)}}, Refusal(TOO_DEEP)),
        "an update that would store more": (
            "Update",
            setting(nested(32)),
            canceled({"Code": "ValidationError", "Message": SHORT_TOO_DEEP}),
        ),
        "a value two levels too deep": ("Update", setting(nested(33)), Refusal(TOO_DEEP)),
        "the deepest for the newer layer": ("Update", setting(nested(60)), Refusal(TOO_DEEP)),
        "one for the older layer": ("Update", setting(nested(61)), NAMING_THE_VALUE),
        "an empty name comes before depth": (
            "Put",
            {"Item": {"a": nested(100), "": S("b")}},
            Refusal("Empty attribute name"),
        ),
    },
)
def test_nesting_in_a_transaction(table, kind, members, answer):
    request = action(kind, TableName=table.name, **members)
    expect(table.endpoint, "TransactWriteItems", request, answer)


def test_nesting_in_a_batch(endpoint):
    request = batch("PutRequest", Item={"a": nested(32)})
    expect(endpoint, "BatchWriteItem", request, Refusal(TOO_DEEP))
