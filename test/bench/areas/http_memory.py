"""The memory of HTTP workers and executors, over many connections and many mixed requests."""

import contextlib
import random
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median
from typing import Any

from bench import calls
from bench.measure import Options, Result, memory_of_living, private_memory, with_samples
from bench.servers import (
    Server,
    allow_many_connections,
    executor_pids,
    open_endpoint,
    our_server,
    worker_pids,
)
from bench.tables import filled_table
from bench.wrk import Call, Load
from harness import Database
from harness.endpoint import AccessKey, Endpoint
from harness.tables import table_request
from harness.values import Item, L, M, N, S

CONNECTIONS = 1000
FEW_CONNECTIONS = 16
REQUESTS = 1_000_000
STAGES = 10
SECONDS = 300

COLLECTIONS = 500
COLLECTION = 10

PEAK_LIMIT_MB = 64
GROWTH_LIMIT_KB = 256

FORBIDDEN = "Forbidden"


def mix(table: str, key: Item, access_key: AccessKey, rng: random.Random) -> list[Call]:
    """One call of each kind. Each has the same outcome in any order, and if repeated."""

    def call(operation: str, outcome: str = "OK", **members: Any) -> Call:
        return Call(operation, {"TableName": table, **members}, outcome)

    item = calls.new_item(0, rng) | key
    spare = key | {"place": N(-1)}
    partition = {":id": key["id"]}
    nested = M(list=L(S("a"), N("1.50")), set={"SS": ["b", "a"]})
    unknown_key = AccessKey(f"No{rng.getrandbits(64)}", "secret")
    return [
        call("GetItem", Key=key),
        call("GetItem", Key=spare, ProjectionExpression="version, nested.#l[0]",
             ExpressionAttributeNames={"#l": "list"}),
        call("PutItem", Item=item, ReturnValues="ALL_OLD", ReturnConsumedCapacity="TOTAL"),
        call("UpdateItem", Key=key, UpdateExpression="SET nested = :n ADD version :one",
             ConditionExpression="attribute_exists(id)", ReturnValues="ALL_NEW",
             ExpressionAttributeValues={":n": nested, ":one": N(1)}),
        call("DeleteItem", Key=spare),
        call("Query", KeyConditionExpression="id = :id", FilterExpression="size(text0) > :n",
             ExpressionAttributeValues=partition | {":n": N(1)}),
        call("Scan", Limit=5, ExclusiveStartKey=key),
        Call("BatchGetItem", {"RequestItems": {table: {"Keys": [key, spare]}}}),
        Call("BatchWriteItem", {"RequestItems": {table: [{"PutRequest": {"Item": item | spare}}]}}),
        Call("ListTables", {}),
        call("PutItem", "ConditionalCheckFailedException", Item=item,
             ConditionExpression="attribute_not_exists(id)",
             ReturnValuesOnConditionCheckFailure="ALL_OLD"),
        call("UpdateItem", "ValidationException", Key=key, UpdateExpression="SET a = (b +"),
        call("UpdateItem", "ValidationException", Key=key, UpdateExpression="SET a = absent"),
        call("PutItem", "ValidationException", Item=item | {"bad": N("one")}),
        call("PutItem", "ValidationException", Item=item | {"against_constraint": N(1)}),
        call("GetItem", "ResourceNotFoundException", Key=key, TableName=f"No{rng.getrandbits(64)}"),
        call("GetItem", "AccessDeniedException", Key=key, TableName=FORBIDDEN),
        Call("GetItem", b'{"TableName": [{"a": ', "SerializationException"),
        Call("Dance", {}, "UnknownOperationException"),
        Call("ListTables", {}, "UnrecognizedClientException", unknown_key),
        Call("ListTables", {}, "InvalidSignatureException", AccessKey(access_key.id, "wrong")),
    ]  # fmt: skip


def count_served(endpoint: Endpoint, call: Call) -> int:
    """How many connections, all open at once, answer twice. wrk cannot tell if one starves."""
    request = endpoint.signed(call.operation, call.body)
    with contextlib.ExitStack() as stack:
        served = [stack.enter_context(endpoint.connect()) for _ in range(CONNECTIONS)]
        for _ in range(2):
            served = [each for each in served if endpoint.send(request, each).status == 200]
    return len(served)


def sample(
    db: Database, server: Server, pool: Sequence[Call], connections: int, workers: Sequence[int]
) -> list[list[float]]:
    """Each worker's memory while the pool is sent once, and last the largest executor's.

    Executors come and go, so that series has samples only for when there was one.
    """

    def probe() -> list[float]:
        largest = max(memory_of_living(executor_pids(db)), default=0)
        return [*map(private_memory, workers), largest]

    with Load(server, pool) as load:
        load.sign()
        work = partial(load.run, connections=connections, seconds=SECONDS, limit=len(pool))
        done, samples = with_samples(probe, work, interval=0.05)
    if done.requests < len(pool):
        raise RuntimeError(f"only {done.requests:,} of {len(pool):,} requests in {SECONDS} s")
    return [[size for size in series if size] for series in zip(*samples, strict=True)]


def judge(name: str, stages: Sequence[Sequence[float]]) -> Iterator[Result]:
    """The first stage fills caches, and the last is the one with many connections."""
    if not all(stages):
        yield Result(f"{name}: there was none to measure in some stages", False)
        return
    levels = [median(stage) / 1024 for stage in stages[1:-1]]
    growth = levels[-1] - levels[0]
    yield Result(
        f"{name}: grew by {growth:,.0f} KB from {levels[0]:,.0f} KB, limit {GROWTH_LIMIT_KB} KB",
        growth <= GROWTH_LIMIT_KB,
    )
    peak = max(map(max, stages)) / 1024**2
    yield Result(
        f"{name}: peak private memory {peak:.1f} MB, limit {PEAK_LIMIT_MB} MB", peak < PEAK_LIMIT_MB
    )


def run(db: Database, options: Options) -> Iterator[Result]:
    allow_many_connections()
    endpoint = open_endpoint(db)
    server = our_server(endpoint)
    workers = sorted(worker_pids(db))

    rng = random.Random(0)
    schema = {"id": "S", "place": "N"}
    keys = [
        calls.key_of(key) | {"place": N(place)}
        for key in range(COLLECTIONS)
        for place in range(COLLECTION)
    ]
    size = options.scaled(REQUESTS // STAGES)
    db.call("CreateTable", table_request(FORBIDDEN, schema))
    with filled_table([server], schema, [calls.new_item(0, rng) | key for key in keys]) as table:
        db.sql(f"""ALTER TABLE dynamo."{table}" ADD CHECK (NOT item ? 'against_constraint')""")

        # Each stage has new calls, as a cache that keeps every name grows only on new ones.
        # The buffers of many connections come and go by megabytes, which would hide a leak.
        stages = []
        for connections in [FEW_CONNECTIONS] * STAGES + [CONNECTIONS]:
            pool: list[Call] = []
            while len(pool) < size:
                pool += mix(table, rng.choice(keys), server.key, rng)
            rng.shuffle(pool)
            stages.append(sample(db, server, pool, connections, workers))
        served = count_served(endpoint, Call("GetItem", {"TableName": table, "Key": keys[0]}))

    yield Result(f"{served:,} of {CONNECTIONS:,} open connections served", served == CONNECTIONS)
    names = [f"worker {number}" for number, _ in enumerate(workers, 1)] + ["largest executor"]
    for name, its_stages in zip(names, zip(*stages, strict=True), strict=True):
        yield from judge(f"{name}, {size * STAGES:,} requests in all", its_stages)
