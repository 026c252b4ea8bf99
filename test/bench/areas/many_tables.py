"""DynamoDB's quota of tables on a stock server: memory, metrics, idling, dumps and restores."""

import contextlib
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from bench.measure import Options, Result, idle_cost, memory_of_living, with_samples
from bench.servers import open_endpoint
from harness import Database
from harness.database import call
from harness.dumps import dump, restore
from harness.endpoint import HOST, Endpoint, Request
from harness.executors import padded
from harness.indexes import Index, indexed_table_request
from harness.tables import table_request
from harness.values import N, S

TABLES = 2500
INDEXED_ONE_IN = 5
TIMED_CALLS = 5
IDLE_SECONDS = 10

MEMORY_LIMIT_MB = 96
METRICS_LIMIT_MS = 250
IDLE_LIMIT = 0.02

KEYS = {"id": "S", "place": "N"}
INDEX = Index("ByState", {"state": "S"}, {})

# The size is the default, which the other areas change.
SETTINGS = {"dynamo.http_metrics_role": "pg_read_all_stats", "dynamo.small_table_size": "128MB"}

Send = Callable[[str, dict[str, Any]], Any]


def name_of(number: int) -> str:
    return f"Table{number:04}"


def is_indexed(number: int) -> bool:
    return number % INDEXED_ONE_IN == 0


def create_tables(db: Database, count: int) -> None:
    connection = db.connect(user=Endpoint.role)
    for number in range(count):
        name = name_of(number)
        indexed = is_indexed(number)
        request = indexed_table_request(name, KEYS, INDEX) if indexed else table_request(name, KEYS)
        call(connection, "CreateTable", request)
    connection.close()


def serve_all(send: Send, count: int) -> None:
    """Leaves one item in each table."""
    for number in range(count):
        table = {"TableName": name_of(number)}
        key, spare = ({"id": S("a"), "place": N(place)} for place in (1, 2))
        values = {"ExpressionAttributeValues": {":a": S("a")}}
        send("PutItem", table | {"Item": key | {"state": S("a")}})
        send("GetItem", table | {"Key": key})
        send("UpdateItem", table | values | {"Key": spare, "UpdateExpression": "SET a = :a"})
        send("DeleteItem", table | {"Key": spare})
        send("Query", table | values | {"KeyConditionExpression": "id = :a"})
        send("Scan", table | {"Limit": 1})
        if is_indexed(number):
            by_state = {
                "IndexName": INDEX.name,
                "KeyConditionExpression": "#state = :a",
                "ExpressionAttributeNames": {"#state": "state"},
            }
            send("Query", table | values | by_state)


def succeed(endpoint: Endpoint, connection: socket.socket, request: Request) -> bytes:
    response = endpoint.send(request, connection)
    if response.status != 200:
        raise RuntimeError(f"a request got {response.status} {response.body!r}")
    return response.body


def memory(endpoint: Endpoint, count: int) -> Iterator[Result]:
    """Each front end serves every table from one connection, and so from one process."""
    watcher = endpoint.db.connect()
    kinds = ["dynamo http", "dynamo executor", "dynamo worker", "client backend"]

    def probe() -> list[float]:
        found = watcher.execute("SELECT backend_type, pid FROM pg_stat_activity").fetchall()
        return [
            max(memory_of_living(pid for its_kind, pid in found if its_kind == kind), default=0)
            for kind in kinds
        ]

    def work() -> None:
        for build in (endpoint.signed, partial(padded, endpoint)):
            with endpoint.connect() as connection:
                serve_all(partial(send, connection, build), count)
        with endpoint.db.connect() as session:
            serve_all(partial(call, session), count)

    def send(connection: socket.socket, build: Callable[..., Request], *request: Any) -> None:
        succeed(endpoint, connection, build(*request))

    _, samples = with_samples(probe, work, interval=0.2)
    for kind, sizes in zip(kinds, zip(*samples, strict=True), strict=True):
        peak = max(sizes) / 1024**2
        yield Result(
            f"{kind}: peak private memory {peak:.1f} MB, limit {MEMORY_LIMIT_MB} MB",
            0 < peak < MEMORY_LIMIT_MB,
        )


def seconds_of(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


def median_milliseconds(work: Callable[[], object]) -> float:
    return median(seconds_of(work) for _ in range(TIMED_CALLS)) * 1000


def metrics(endpoint: Endpoint) -> Iterator[Result]:
    db = endpoint.db
    with endpoint.connect() as connection:
        request = Request({"Host": HOST}, method="GET", path="/metrics")
        over_http = partial(succeed, endpoint, connection, request)
        size = len(over_http()) / 1024**2
        in_sql = partial(db.value, "SELECT dynamo_metrics()")
        for name, work in [("dynamo_metrics()", in_sql), ("/metrics", over_http)]:
            taken = median_milliseconds(work)
            yield Result(
                f"{name}: {size:.1f} MB in {taken:.0f} ms, limit {METRICS_LIMIT_MS} ms",
                taken < METRICS_LIMIT_MS,
            )
    page = median_milliseconds(partial(endpoint.call, "ListTables", {}))
    check = seconds_of(partial(db.sql, "SELECT * FROM dynamo_check()"))
    print(f"        a page of ListTables {page:.0f} ms, dynamo_check() {check:.1f} s", flush=True)


def count_whole(db: Database, count: int) -> int:
    """How many tables have their item, also in their index if they have one."""

    def is_whole(number: int) -> bool:
        request = {"TableName": name_of(number)}
        if is_indexed(number):
            db.sql("SELECT dynamo_wait_for_indexes(%s)", name_of(number))
            request["IndexName"] = INDEX.name
        return bool(db.call("Scan", request)["Count"] == 1)

    return sum(map(is_whole, range(count)))


def restoring(db: Database, archive: Path, count: int, options: Sequence[str]) -> Result:
    db.sql("CREATE DATABASE restored")
    with contextlib.closing(Database(db.cluster, "restored")) as restored:
        taken = seconds_of(partial(restore, restored, archive, *options))
        whole = count_whole(restored, count)
    db.sql("DROP DATABASE restored (FORCE)")
    command = " ".join(["pg_restore", *options])
    return Result(f"{command}: {whole:,} of {count:,} tables in {taken:.0f} s", whole == count)


def run(db: Database, options: Options) -> Iterator[Result]:
    count = options.scaled(TABLES)
    endpoint = open_endpoint(db)
    create_tables(db, count)
    yield from memory(endpoint, count)
    yield from metrics(endpoint)
    db.sql("VACUUM ANALYZE")
    yield idle_cost(db, IDLE_SECONDS, IDLE_LIMIT)
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / "dump"
        print(f"        pg_dump {seconds_of(partial(dump, db, archive)):.0f} s", flush=True)
        for restore_options in ([], ["--single-transaction"], ["--jobs=2"]):
            yield restoring(db, archive, count, restore_options)
    endpoint.db.close()
