"""What BatchGetItem returns and BatchWriteItem stores."""

import pytest

from harness.answers import Containing, Exactly, Refusal, expect, rows, served_table
from harness.indexes import Index, index_members
from harness.values import L, N, S

DONE = Exactly({"UnprocessedItems": {}})
NO_TABLE = Refusal(error="ResourceNotFoundException")
DUPLICATES = Refusal(Containing("Provided list of item keys contains duplicates"))
KEY_MISMATCH = Refusal(Containing("The provided key element does not match the schema"))
INDEX_KEY_MISMATCH = Refusal(Containing("Type mismatch for Index Key colour"))


def key(number):
    return {"id": S(f"k{number}")}


def item(number):
    return key(number) | {"weight": N(number)}


def put(item):
    return {"PutRequest": {"Item": item}}


def delete(key):
    return {"DeleteRequest": {"Key": key}}


@pytest.fixture(scope="module")
def table(endpoint):
    members = index_members({"id": "S"}, Index("by_colour", {"colour": "S"}, {}))
    with served_table(endpoint, {"id": "S"}, **members) as table:
        yield table


@pytest.fixture(scope="module")
def other(endpoint):
    with served_table(endpoint, {"id": "S", "weight": "N"}) as table:
        yield table


def write(table, writes, answer=DONE):
    expect(table.endpoint, "BatchWriteItem", {"RequestItems": {table.name: writes}}, answer)


def read(table, keys, answer):
    request = {"RequestItems": {table.name: {"Keys": keys, "ConsistentRead": True}}}
    return expect(table.endpoint, "BatchGetItem", request, answer)


def found(table, numbers):
    """In the order of the numbers, since DynamoDB promises none."""
    keys = [key(number) for number in numbers]
    reply = read(table, keys, {"UnprocessedKeys": Exactly({})})
    return sorted(reply["Responses"][table.name], key=lambda item: keys.index({"id": item["id"]}))


def test_the_largest_batches(table):
    numbers = range(100, 200)
    for first in numbers[::25]:
        write(table, [put(item(number)) for number in range(first, first + 25)])
    assert found(table, numbers) == [item(number) for number in numbers]


def test_a_batch_of_large_items(table):
    items = [key(number) | {"text": S("w" * 20_480)} for number in range(200, 225)]
    write(table, [put(item) for item in items])
    assert found(table, range(200, 225)) == items


@rows(
    "writes, left",
    {
        "a put replaces an item": ([put(key(1))], [key(1), item(2)]),
        "deletes": ([delete(key(1)), delete(key(2))], []),
        "a delete of no item": ([delete(key(3))], [item(1), item(2)]),
        "a put and a delete": ([put(item(3)), delete(key(1))], [item(2), item(3)]),
        "a set of the empty string": (
            [put(key(1) | {"v": {"SS": [""]}})],
            [key(1) | {"v": {"SS": [""]}}, item(2)],
        ),
    },
)
def test_writes(table, writes, left):
    write(table, [put(item(1)), put(item(2)), delete(key(3))])
    write(table, writes)
    assert found(table, [1, 2, 3]) == left


def test_two_tables_in_one_batch(endpoint, table, other):
    def expect_responses(of_table, of_other):
        keys = {table.name: {"Keys": [key(4)]}, other.name: {"Keys": [item(4), item(5)]}}
        reply = {"Responses": {table.name: of_table, other.name: of_other}, "UnprocessedKeys": {}}
        expect(endpoint, "BatchGetItem", {"RequestItems": keys}, Exactly(reply))

    writes = {table.name: [put(item(4))], other.name: [put(item(4))]}
    expect(endpoint, "BatchWriteItem", {"RequestItems": writes}, DONE)
    expect_responses([item(4)], [item(4)])

    writes = {table.name: [delete(key(4))], other.name: [delete(item(4))]}
    expect(endpoint, "BatchWriteItem", {"RequestItems": writes}, DONE)
    expect_responses([], [])


@rows(
    "writes, answer",
    {
        "26 writes": ([put(item(number)) for number in range(300, 325)], Refusal()),
        "one item put twice": ([put(key(6))], DUPLICATES),
        "one item put and deleted": ([delete(key(6))], DUPLICATES),
        "an item without its key": ([put({"weight": N(1)})], Refusal()),
        "a key of another type": ([put({"id": N(1)})], KEY_MISMATCH),
        "a list as a key": ([put({"id": L(S("a"))})], KEY_MISMATCH),
        "an empty key": ([put({"id": S("")})], Refusal(Containing("empty string value"))),
        "an index's key of another type": ([put(key(7) | {"colour": N(1)})], INDEX_KEY_MISMATCH),
        "a list as an index's key": ([put(key(7) | {"colour": L(S("a"))})], INDEX_KEY_MISMATCH),
        "an empty key of an index": (
            [put(key(7) | {"colour": S("")})],
            Refusal(Containing("A value specified for a secondary index key is not supported")),
        ),
    },
)
def test_a_refused_batch_writes_nothing(table, writes, answer):
    write(table, [put(item(6)), *writes], answer)
    assert table.get(key(6)) is None


@rows(
    "keys, answer",
    {
        "101 keys": ([key(number) for number in range(101)], Refusal()),
        "one key twice": ([key(1), key(2), key(1)], DUPLICATES),
    },
)
def test_refused_reads(table, keys, answer):
    read(table, keys, answer)


@rows(
    "operation, tables, answer",
    {
        "a read of no tables": ("BatchGetItem", {}, Refusal()),
        "a write to no tables": ("BatchWriteItem", {}, Refusal()),
        "a read of a missing table": ("BatchGetItem", {"Nowhere": {"Keys": [key(1)]}}, NO_TABLE),
        "a write to a missing table": ("BatchWriteItem", {"Nowhere": [put(key(1))]}, NO_TABLE),
    },
)
def test_a_batch_needs_tables(endpoint, operation, tables, answer):
    expect(endpoint, operation, {"RequestItems": tables}, answer)
