"""Tables to measure: filled over HTTP, for any server, or far sooner in SQL, for ours."""

import contextlib
import random
import secrets
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bench.data import item_sql, item_tail
from bench.servers import Server
from harness import Database, wait_until
from harness.partitions import partitions
from harness.tables import BATCH_WRITE_MAX, table_request
from harness.values import Item

COLLECTION_KEYS = {"id": "S", "place": "N"}
WRITES_A_PARTITION = 1000


def global_index(name: str, key: str) -> dict[str, Any]:
    return {
        "IndexName": name,
        "KeySchema": [{"AttributeName": key, "KeyType": "HASH"}],
        "Projection": {"ProjectionType": "ALL"},
    }


def fill(server: Server, table: str, items: Sequence[Item]) -> None:
    for first in range(0, len(items), BATCH_WRITE_MAX):
        batch = items[first : first + BATCH_WRITE_MAX]
        pending = {table: [{"PutRequest": {"Item": item}} for item in batch]}
        while pending:
            reply = server.call("BatchWriteItem", {"RequestItems": pending})
            pending = reply.get("UnprocessedItems", {})


@contextlib.contextmanager
def filled_table(
    servers: Sequence[Server], keys: Mapping[str, str], items: Sequence[Item], **members: Any
) -> Iterator[str]:
    """The name of a table that holds the items on each server, until the block ends."""
    name = f"bench-{secrets.token_hex(4)}"  # a peer may have tables of its own
    with contextlib.ExitStack() as tables:
        for server in servers:
            server.call("CreateTable", table_request(name, keys, **members))
            tables.callback(server.call, "DeleteTable", {"TableName": name})
            wait_until_active(server, name)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: fill(server, name, items), servers))
        yield name


@contextlib.contextmanager
def generated_table(
    db: Database, server: Server, count: int, collection: int = 0, partition_count: int = 4
) -> Iterator[str]:
    """Likewise, with keys 1 to count. Each has one item, or a collection of that size."""
    keys = COLLECTION_KEYS if collection else {"id": "S"}
    warm = {"WriteUnitsPerSecond": partition_count * WRITES_A_PARTITION}
    with filled_table([server], keys, [], WarmThroughput=warm) as name:
        relation = f'dynamo."{name}"'
        if len(partitions(db, relation)) != partition_count:
            raise RuntimeError(f"the table does not have {partition_count} partitions")
        item = item_sql("key", "1", "%s")
        if collection:
            rows = f"""(pk, sk, item) SELECT key, place,
                {item} || jsonb_build_object('place', jsonb_build_object('N', place::text))
                FROM generate_series(0, {count * collection - 1}) AS number, LATERAL
                (VALUES (number / {collection} + 1, mod(number, {collection}))) AS _(key, place)"""
        else:
            rows = f"(pk, item) SELECT key, {item} FROM generate_series(1, {count}) AS key"
        db.sql(f"INSERT INTO {relation} {rows}", item_tail(random.Random(0)))
        # Counted only after the vacuum, the inserts would set off an autovacuum.
        db.sql("SELECT pg_stat_force_next_flush()")
        settle(db)
        yield name


def settle(db: Database) -> None:
    """So that cleaning up after one load falls in no run of the next, ours or a peer's."""
    db.sql("VACUUM ANALYZE")
    db.sql("CHECKPOINT")


def wait_until_active(server: Server, table: str) -> None:
    request = {"TableName": table}
    wait_until(lambda: server.call("DescribeTable", request)["Table"]["TableStatus"] == "ACTIVE")
