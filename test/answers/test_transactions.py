"""What transactions store and return, and which faults cancel one and which refuse it."""

import uuid

import pytest

from harness.answers import (
    Containing,
    Exactly,
    Refusal,
    canceled,
    expect,
    rows,
    served_table,
    spelled_out,
)
from harness.indexes import Index, index_members
from harness.values import B, L, N, S

DONE = Exactly({})
NO_TABLE = Refusal(error="ResourceNotFoundException")
TWICE = Refusal(Containing("cannot include multiple operations on one item"))
TOO_MANY = Refusal(Containing("Member must have length less than or equal to 100"))
INVALID = canceled("None", "ValidationError")
EMPTY_KEY = Refusal(Containing("cannot contain an empty string value"))
EMPTY_INDEX_KEY = Refusal(
    Containing("A value specified for a secondary index key is not supported")
)

EMPTY_UPDATED_INDEX_KEY = Refusal(
    Containing("attempted to update a secondary index key to a value that is not supported")
)


def key(number):
    return {"bank": S("north"), "id": S(f"k{number}")}


def item(number, coins=10):
    return key(number) | {"coins": N(coins)}


def put(item, **members):
    return "Put", {"Item": item, **members}


def update(key, expression="ADD coins :v", value=None, **members):
    values = {":v": value or N(1)}
    return "Update", {"Key": key, "update": expression, "values": values, **members}


def delete(key):
    return "Delete", {"Key": key}


def check(key, condition="attribute_exists(id)"):
    return "ConditionCheck", {"Key": key, "condition": condition}


def get(key, **members):
    return "Get", {"Key": key, **members}


@pytest.fixture(scope="module")
def table(endpoint):
    keys = {"bank": "S", "id": "S"}
    by_seal = Index("by_seal", {"seal": "B"}, {})
    by_clerk = Index("by_clerk", {"bank": "S"}, {"clerk": "S"}, local=True)
    members = index_members(keys, by_seal, by_clerk)
    with served_table(endpoint, keys, **members) as table:
        yield table


def transact(table, operation, actions, answer, **members):
    elements = [{name: spelled_out({"TableName": table.name, **a})} for name, a in actions]
    expect(table.endpoint, operation, {"TransactItems": elements, **members}, answer)


def write(table, actions, answer=DONE, **members):
    transact(table, "TransactWriteItems", actions, answer, **members)


def expect_items(table, numbers, items):
    """None stands for no item."""
    responses = [{"Item": item} if item else {} for item in items]
    reads = [get(key(number)) for number in numbers]
    transact(table, "TransactGetItems", reads, Exactly({"Responses": responses}))


def start(table):
    write(table, [put(item(1)), put(item(2)), delete(key(3))])


@rows(
    "actions, items",
    {
        "one of each": (
            [
                put(item(3)),
                update(key(2)),
                delete(key(1)),
                check(key(4), "attribute_not_exists(id)"),
            ],
            [None, item(2, 11), item(3)],
        ),
        "updates, of which one creates its item": (
            [update(key(number)) for number in (3, 1, 2)],
            [item(1, 11), item(2, 11), item(3, 1)],
        ),
        "deletes, of which one finds no item": (
            [delete(key(number)) for number in (1, 2, 3)],
            [None, None, None],
        ),
        "a check leaves its item": ([check(key(1)), put(item(3))], [item(1), item(2), item(3)]),
        "a set of the empty string": (
            [put(key(3) | {"v": {"SS": [""]}})],
            [item(1), item(2), key(3) | {"v": {"SS": [""]}}],
        ),
    },
)
def test_writes(table, actions, items):
    start(table)
    write(table, actions)
    expect_items(table, [1, 2, 3], items)


def test_reads_keep_the_order_of_the_request(table):
    start(table)
    expect_items(table, [2, 3, 1], [item(2), None, item(1)])


def test_one_key_in_two_tables(endpoint, table):
    with served_table(endpoint, {"bank": "S", "id": "S"}) as other:
        write(table, [put(item(1, 5)), put(item(1, 6), TableName=other.name)])
        reads = [get(key(1), TableName=other.name), get(key(1))]
        responses = [{"Item": item(1, 6)}, {"Item": item(1, 5)}]
        transact(table, "TransactGetItems", reads, {"Responses": responses})


def test_the_most_actions(table):
    numbers = range(100, 200)
    write(table, [put(item(number)) for number in numbers])
    expect_items(table, numbers, [item(number) for number in numbers])


@rows("count, answer", {"under 4 MB": (10, DONE), "over 4 MB": (11, Refusal())})
def test_the_most_bytes(table, count, answer):
    write(table, [put(key(200 + n) | {"v": S("w" * 390_000)}) for n in range(count)], answer)


@rows(
    "actions, answer",
    {
        "a failed check": ([check(key(3))], canceled("None", "ConditionalCheckFailed")),
        "every failed condition is a reason": (
            [
                update(key(3), condition="attribute_exists(id)"),
                check(key(4), "attribute_not_exists(id)"),
                put(item(2, 0), condition="attribute_not_exists(id)"),
            ],
            canceled("None", "ConditionalCheckFailed", "None", "ConditionalCheckFailed"),
        ),
        "one item twice": ([put(item(1))], TWICE),
        "101 actions": ([put(item(number)) for number in range(300, 400)], TOO_MANY),
        "a missing table": ([put(item(3), TableName="Nowhere")], NO_TABLE),
        "a put's index key of another type": ([put(key(3) | {"clerk": N(1)})], INVALID),
        "a put's list as an index key": ([put(key(3) | {"clerk": L(S("a"))})], INVALID),
        "a put's empty index key": ([put(key(3) | {"clerk": S("")})], EMPTY_INDEX_KEY),
        "a put's empty binary index key": ([put(key(3) | {"seal": B(b"")})], EMPTY_INDEX_KEY),
        "an update's index key of another type": ([update(key(3), "SET clerk = :v")], INVALID),
        "an update's list as an index key": (
            [update(key(3), "SET clerk = :v", L(S("a")))],
            INVALID,
        ),
        "an update's empty index key": (
            [update(key(3), "SET clerk = :v", S(""))],
            EMPTY_UPDATED_INDEX_KEY,
        ),
        "an update's empty binary index key": (
            [update(key(3), "SET seal = :v", B(b""))],
            EMPTY_UPDATED_INDEX_KEY,
        ),
    },
)
def test_a_fault_undoes_the_other_actions(table, actions, answer):
    start(table)
    write(table, [update(key(1)), *actions], answer)
    expect_items(table, [1, 2, 3], [item(1), item(2), None])


@rows(
    "value, answer",
    {
        "another type cancels": (N(1), INVALID),
        "a list cancels": (L(S("a")), INVALID),
        "an empty string refuses": (S(""), EMPTY_KEY),
    },
)
@pytest.mark.parametrize("action", [put, update, delete, check])
def test_a_bad_key(table, action, value, answer):
    write(table, [update(key(1)), action(key(3) | {"id": value})], answer)


@rows(
    "operation, actions, answer",
    {
        "no writes": ("TransactWriteItems", [], Refusal()),
        "no reads": ("TransactGetItems", [], Refusal()),
        "101 reads": ("TransactGetItems", [get(key(number)) for number in range(101)], TOO_MANY),
        "one item read twice": ("TransactGetItems", [get(key(1)), get(key(1))], TWICE),
        "a read of a missing table": (
            "TransactGetItems",
            [get(key(1), TableName="Nowhere")],
            NO_TABLE,
        ),
    },
)
def test_refusals(table, operation, actions, answer):
    transact(table, operation, actions, answer)


@rows(
    "second, answer",
    {
        "the same request is not applied again": (update(key(1)), DONE),
        "another request is refused": (
            update(key(1), value=N(2)),
            Refusal(error="IdempotentParameterMismatchException"),
        ),
    },
)
def test_a_repeated_token(table, second, answer):
    token = str(uuid.uuid4())
    start(table)
    write(table, [update(key(1))], ClientRequestToken=token)
    write(table, [second], answer, ClientRequestToken=token)
    assert table.get(key(1)) == item(1, 11)
