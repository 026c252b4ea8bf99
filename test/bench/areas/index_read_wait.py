"""Reading a global index straight after a write, and what that costs the other readers."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import median

from bench.client import Client, Failed
from bench.generator import Generator
from bench.indexed import create_empty
from bench.measure import Options, Result, compare, percentile_99
from bench.servers import Server, open_endpoint, our_server
from bench.wrk import Call
from harness import Database, wait_until
from harness.values import N, S

PAIRS = 10_000
READ_KEYS = 1000
WRITTEN_ITEMS = 1000
WRITES_A_SECOND = 1000
ROUNDS = 9


def put(name: str, key: int) -> Call:
    return Call("PutItem", {"TableName": "Read", "Item": {"id": S(name), "g": N(key)}})


def query(key: int) -> Call:
    request = {"TableName": "Read", "IndexName": "by_g", "KeyConditionExpression": "g = :g"}
    return Call("Query", request | {"ExpressionAttributeValues": {":g": N(key)}})


def put_then_query(server: Server, pairs: int) -> Result:
    misses, times = 0, []
    with Client(server) as client:
        for key in range(pairs):
            write, read = (
                client.prepare(c.operation, c.body) for c in (put(f"r{key}", key), query(key))
            )
            client.send(write)
            began = time.perf_counter()
            try:
                client.send(read, b'"Count":1')
            except Failed:
                misses += 1
            times.append((time.perf_counter() - began) * 1000)
    return Result(
        f"a put and then a Query: {misses} misses in {pairs:,}; the Query took "
        f"p50 {median(times):.1f} ms, p99 {percentile_99(times):.1f} ms",
        misses == 0,
    )


def query_rate(
    db: Database, readers: Generator, writers: Generator, seconds: int, wait: str
) -> float:
    db.sql(f"ALTER SYSTEM SET dynamo.index_read_wait = '{wait}'")
    db.sql("SELECT pg_reload_conf()")
    wait_until(lambda: db.value("SHOW dynamo.index_read_wait") == wait)
    with writers.running(connections=16, rate=WRITES_A_SECOND) as writes:
        reads = readers.run(connections=8, seconds=seconds)
    if failures := reads.failures() + writes.failures():
        raise RuntimeError(f"some requests failed: {failures}")
    return reads.success_rate()


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    create_empty(db, "Read", ["g"])
    pairs = options.scaled(PAIRS)
    yield put_then_query(server, pairs)

    queries = [query(key) for key in range(min(pairs, READ_KEYS))]
    moves = [put(f"w{n % WRITTEN_ITEMS}", -1 - n) for n in range(20 * WRITTEN_ITEMS)]
    with Generator(server, queries) as readers, Generator(server, moves) as writers:
        rate = partial(query_rate, db, readers, writers, options.duration)
        on, off = (partial(rate, wait) for wait in (db.value("SHOW dynamo.index_read_wait"), "0"))
        name = f"Queries of other keys beside {WRITES_A_SECOND:,} writes/s, wait on / off"
        yield compare(name, on, off, options.rounds or ROUNDS, round(1 / 1.1, 3))
