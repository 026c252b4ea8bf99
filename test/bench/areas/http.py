"""Reads, writes, batches and transactions over HTTP, beside Dynoxide and any other peer."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from bench import calls
from bench.backlog import wait_for_indexes_and_stream
from bench.measure import Options, Result, compare_rates, processor
from bench.operations import (
    BASIC,
    BATCH_GET,
    BATCH_WRITE,
    COLLECTION,
    GET_ITEM,
    INDEXED_PUT,
    PUT_ITEM,
    QUERY,
    TRANSACTION,
    UPDATE_ITEM,
    Operation,
    chosen,
)
from bench.report import CONNECTIONS, alternate, figures, p50s, rates, show, speedup
from bench.servers import Server, dynoxide, open_endpoint, our_server, peer, wait_for_workers
from bench.tables import COLLECTION_KEYS, filled_table, global_index, settle, wait_until_active
from bench.wrk import Load, Run
from cluster import stream_settings
from harness import Database
from harness.indexes import attribute_definitions
from harness.streams import specification
from harness.values import Item

# Times Dynoxide's rate.
TARGETS = {
    GET_ITEM: 5,
    PUT_ITEM: 9,
    UPDATE_ITEM: 8,
    QUERY: 18,
    BATCH_GET: 4,
    BATCH_WRITE: 4,
    TRANSACTION: 4,
    INDEXED_PUT: 4,
}

# Every put gives this attribute a new value, and so moves its item in the index.
INDEX_KEY = "number0"

# As doc/performance.md has it, for `make chart`.
HEADER = (
    "| operation | server | /s | p50 µs | p99 µs | CPU µs | ratio |\n|---|---|--:|--:|--:|--:|--:|"
)

# The rows of the page's table.
Rows = dict[Operation, list[str]]


def measure(
    name: str, loads: Sequence[Load], connections: int, options: Options
) -> list[list[Run]]:
    runs = alternate(loads, connections, options.duration, options.rounds)
    sides = {load.server.name: each for load, each in zip(loads, runs, strict=True)}
    show(name, sides, with_ratio=True)
    return runs


def race(
    servers: Sequence[Server],
    operation: Operation,
    table: str,
    options: Options,
    rows: Rows,
    catch_up: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """Ours is the first server, and Dynoxide the second. catch_up waits for ours. Adds to rows."""
    pool = operation.pool(table, options)
    with contextlib.ExitStack() as stack:
        loads = [stack.enter_context(Load(servers[0], pool, operation.least_bytes, catch_up))]
        loads += [stack.enter_context(Load(s, pool, operation.least_bytes)) for s in servers[1:]]

        if operation in BASIC:
            name = f"{operation.name}, 1 connection"
            runs = measure(name, loads, 1, options)
            ours, theirs = (median(p50s(side)) for side in runs[:2])
            yield Result(
                f"{name}: p50 {ours:,.0f} µs against {theirs:,.0f} µs, target lower", ours < theirs
            )

        name = f"{operation.name}, {CONNECTIONS} connections"
        runs = measure(name, loads, CONNECTIONS, options)
        for server, side in zip(servers, runs, strict=True):
            cells = [operation.name, server.name, *figures(side), speedup(runs[0], side)]
            rows.setdefault(operation, []).append(f"| {' | '.join(cells)} |")
        yield compare_rates(name, rates(runs[0]), rates(runs[1]), TARGETS[operation])


def new_items(count: int) -> list[Item]:
    rng = random.Random(0)
    return [calls.new_item(key, rng) for key in range(1, count + 1)]


def single_items(
    db: Database,
    servers: Sequence[Server],
    operations: Sequence[Operation],
    options: Options,
    rows: Rows,
) -> Iterator[Result]:
    with filled_table(servers, {"id": "S"}, new_items(GET_ITEM.key_count(options))) as table:
        for operation in operations:
            settle(db)
            yield from race(servers, operation, table, options, rows)


def collections(
    db: Database, servers: Sequence[Server], options: Options, rows: Rows
) -> Iterator[Result]:
    items = calls.collection_items(QUERY.key_count(options), COLLECTION, random.Random(0))
    with filled_table(servers, COLLECTION_KEYS, items) as table:
        settle(db)
        [query] = calls.query_collections(table, [1])
        for server in servers:
            if server.call("Query", query.body)["Count"] != COLLECTION:
                raise RuntimeError(f"{server.name} did not return {COLLECTION} items")
        yield from race(servers, QUERY, table, options, rows)


def indexed_and_streamed(
    db: Database, servers: Sequence[Server], options: Options, rows: Rows
) -> Iterator[Result]:
    with filled_table(
        servers,
        {"id": "S"},
        new_items(INDEXED_PUT.key_count(options)),
        AttributeDefinitions=attribute_definitions({"id": "S", INDEX_KEY: "N"}),
        GlobalSecondaryIndexes=[global_index("by_number", INDEX_KEY)],
    ) as table:
        # Each record in Dynoxide's stream slows its later writes, so the streams start empty.
        for server in servers:
            server.call("UpdateTable", {"TableName": table, "StreamSpecification": specification()})
            wait_until_active(server, table)
            described = server.call("DescribeTable", {"TableName": table})["Table"]
            if described.get("StreamSpecification") != specification():
                raise RuntimeError(f"{server.name} has not turned the stream on")
        catch_up = partial(wait_for_indexes_and_stream, db, table)
        catch_up()
        settle(db)
        yield from race(servers, INDEXED_PUT, table, options, rows, catch_up)


def run(db: Database, options: Options) -> Iterator[Result]:
    operations = chosen(TARGETS)
    peers = [peer(options.peer)] if options.peer else []
    rows: Rows = {}
    endpoint = open_endpoint(db)
    with dynoxide() as rival:
        servers = [our_server(endpoint), rival, *peers]
        if plain := [each for each in operations if each not in (QUERY, INDEXED_PUT)]:
            yield from single_items(db, servers, plain, options, rows)
        if QUERY in operations:
            yield from collections(db, servers, options, rows)
        if INDEXED_PUT in operations:
            # Only this operation needs the logical wal_level, which adds to every update's WAL.
            db.close()
            db.cluster.configure(stream_settings())
            db.cluster.restart()
            endpoint.wait_until_healthy()
            wait_for_workers(db)
            servers[0] = our_server(endpoint)
            yield from indexed_and_streamed(db, servers, options, rows)
    table = [row for operation in operations for row in rows[operation]]
    print("", f"CPU: {processor()}.", "", HEADER, *table, "", sep="\n", flush=True)
