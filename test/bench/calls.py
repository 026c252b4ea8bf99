"""The requests that the HTTP areas time. The caller chooses the keys, and so their skew."""

import random
from collections.abc import Iterable, Iterator

from bench.data import random_attributes
from bench.wrk import Call
from harness.values import Item, N, S

# No item's JSON is shorter.
ITEM_BYTES = 1000

BATCH_ITEMS = 25
TRANSACTION_ITEMS = 3


def uniform_keys(count: int, rng: random.Random, most: int | None = None) -> list[int]:
    """1 to count, or a sample of at most so many of them, twice each, in random order.

    A load goes round in a circle. If it put a key only once, it would then
    write what is already there.
    """
    keys = rng.sample(range(1, count + 1), min(count, most or count)) * 2
    rng.shuffle(keys)
    return keys


def distant_keys(count: int, group: int, rng: random.Random) -> list[int]:
    """Keys up to count, in random order and then in the same order again, in whole groups.

    A key comes back only after all the others, so requests in flight share no item.
    """
    if count < group:
        raise ValueError(f"a request needs {group} items, and the table has {count}: raise SCALE")
    return rng.sample(range(1, count + 1), count - count % group) * 2


def key_of(key: int) -> Item:
    return {"id": S(str(key))}


def new_item(key: int, rng: random.Random) -> Item:
    return key_of(key) | {"version": N(1)} | random_attributes(rng)


def collection_items(count: int, size: int, rng: random.Random) -> list[Item]:
    keys = range(1, count + 1)
    return [new_item(key, rng) | {"place": N(place)} for key in keys for place in range(size)]


def get_items(table: str, keys: Iterable[int]) -> list[Call]:
    members = {"TableName": table, "ConsistentRead": True}
    return [Call("GetItem", members | {"Key": key_of(key)}) for key in keys]


def put_items(table: str, keys: Iterable[int], rng: random.Random) -> list[Call]:
    """Each with new values for all but the key."""
    return [
        Call("PutItem", {"TableName": table, "Item": new_item(key, rng) | {"version": N(version)}})
        for version, key in enumerate(keys, 2)
    ]


def update_counters(table: str, keys: Iterable[int]) -> list[Call]:
    members = {
        "TableName": table,
        "UpdateExpression": "ADD version :one",
        "ExpressionAttributeValues": {":one": N(1)},
    }
    return [Call("UpdateItem", members | {"Key": key_of(key)}) for key in keys]


def groups(keys: Iterable[int], size: int) -> Iterator[list[int]]:
    """The keys in groups of that size. One request may not name a key twice."""
    group: list[int] = []
    for key in keys:
        group += [] if key in group else [key]
        if len(group) == size:
            yield group
            group = []


def batch_gets(table: str, keys: Iterable[int]) -> list[Call]:
    reads = (
        {"Keys": [key_of(key) for key in group], "ConsistentRead": True}
        for group in groups(keys, BATCH_ITEMS)
    )
    return [Call("BatchGetItem", {"RequestItems": {table: read}}) for read in reads]


def batch_writes(table: str, keys: Iterable[int], rng: random.Random) -> list[Call]:
    batches = (
        [{"PutRequest": {"Item": new_item(key, rng)}} for key in group]
        for group in groups(keys, BATCH_ITEMS)
    )
    return [Call("BatchWriteItem", {"RequestItems": {table: batch}}) for batch in batches]


def transactions(table: str, keys: Iterable[int], rng: random.Random) -> list[Call]:
    """Each puts one item, and raises the counters of two that must exist."""
    pool = []
    for first, *others in groups(keys, TRANSACTION_ITEMS):
        [put] = put_items(table, [first], rng)
        exists = {"ConditionExpression": "attribute_exists(id)"}
        updates = [{"Update": call.body | exists} for call in update_counters(table, others)]
        pool.append(Call("TransactWriteItems", {"TransactItems": [{"Put": put.body}, *updates]}))
    return pool


def query_collections(table: str, keys: Iterable[int]) -> list[Call]:
    members = {"TableName": table, "KeyConditionExpression": "id = :id", "ConsistentRead": True}
    return [
        Call("Query", members | {"ExpressionAttributeValues": {":id": S(str(key))}}) for key in keys
    ]
