"""Subscriptions: what parallelism gains, their top rate and memory, and bad neighbours."""

import contextlib
import random
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median

from bench.backlog import wait_for_stream
from bench.indexed import create_empty, move_sql
from bench.measure import (
    Options,
    Result,
    compare_rates,
    memory_of_living,
    percentile_99,
    take_turns,
    with_samples,
)
from bench.receiver import running_receiver
from bench.servers import DUMMY_KEY
from cluster import stream_settings
from harness import Database, wait_until
from harness.endpoint import HOST
from harness.remote import create_server
from harness.streams import specification, streamed_table

SETTINGS = stream_settings()

KINDS = ["URL", "Lambda", "function"]
HANDLER_SECONDS = 0.05
PARALLELISM = 8
SPEEDUP_TARGET = 6
ROUNDS = 3

# Records in each table's stream. Short takes one call at a time as long as Medium takes eight.
BACKLOGS = {"Short": 3000, "Medium": 24_000, "Long": 240_000}
MEGABYTE = 1024 * 1024
GROWTH_LIMIT_MB = 4

PROBES = 150
PROBE_PAUSE = 0.01
LAG_LIMIT_MS = 100
STUCK_SECONDS = 60


@dataclass(frozen=True)
class Subscriber:
    """arguments name it to dynamo_subscribe. The others are about the batches that it has had."""

    arguments: str
    records: Callable[[], int]
    last_arrival: Callable[[], float]

    def has_more_than(self, records: int) -> bool:
        return self.records() > records


def remote_arguments(db: Database, kind: str, name: str, url: str) -> str:
    if kind == "URL":
        return f"url => '{url}'"
    create_server(db, name, url, DUMMY_KEY)
    return f"lambda => 'function', server => '{name}'"


@contextlib.contextmanager
def subscriber(db: Database, kind: str, delay: float) -> Iterator[Subscriber]:
    """One that takes so many seconds over each batch."""
    name = f"subscriber_{time.monotonic_ns()}"
    if kind != "function":
        with running_receiver(delay) as receiver:
            yield Subscriber(
                remote_arguments(db, kind, name, receiver.url),
                lambda: sum(batch.records for batch in receiver.batches),
                lambda: receiver.batches[-1].arrived,
            )
        return
    db.sql(f"""
        CREATE TABLE {name} (arrived timestamptz, records int);
        CREATE FUNCTION {name}(event jsonb) RETURNS void LANGUAGE sql AS $$
            INSERT INTO {name} VALUES (clock_timestamp(), jsonb_array_length(event -> 'Records'));
            SELECT pg_sleep({delay}) $$""")
    yield Subscriber(
        f"function => '{name}'",
        lambda: int(db.value(f"SELECT coalesce(sum(records), 0) FROM {name}")),
        lambda: float(db.value(f"SELECT extract(epoch FROM max(arrived)) FROM {name}")),
    )


@contextlib.contextmanager
def subscribed(db: Database, table: str, name: str, arguments: str) -> Iterator[None]:
    start = "starting_position => 'TRIM_HORIZON'"
    db.sql(f"SELECT dynamo_subscribe(%s, %s, {start}, {arguments})", table, name)
    yield
    db.sql("SELECT dynamo_unsubscribe(%s, %s)", table, name)


def fill(db: Database, table: str, items: int) -> None:
    streamed_table(db, table)
    insert = f"""INSERT INTO dynamo."{table}" SELECT n, dynamo_marshal(jsonb_build_object(
                     'id', n::text, 'amount', n, 'note', repeat(md5(n::text), 5)))
                 FROM generate_series(%s::int, %s::int) n"""
    for first in range(1, items + 1, 1000):
        db.sql(insert, first, min(first + 999, items))


def drain_rate(
    db: Database, kind: str, delay: float, table: str, records: int, parallelism: int
) -> float:
    """Records a second, from subscribing until the whole backlog has been accepted."""
    with subscriber(db, kind, delay) as target:
        began = time.perf_counter()
        with subscribed(db, table, "drain", f"{target.arguments}, parallelism => {parallelism}"):
            db.sql("SELECT dynamo_wait_for_subscription(%s, 'drain')", table)
            seconds = time.perf_counter() - began
        if target.records() != records:
            raise RuntimeError(f"the {kind} got {target.records()} records of {records}")
    return records / seconds


def speedup(db: Database, kind: str, backlogs: dict[str, int], rounds: int) -> Result:
    sides = [
        partial(drain_rate, db, kind, HANDLER_SECONDS, table, backlogs[table], parallelism)
        for table, parallelism in [("Medium", PARALLELISM), ("Short", 1)]
    ]
    parallel, serial = take_turns(sides, rounds, warm_up=False)
    name = f"a {kind} that takes 50 ms a batch, parallelism {PARALLELISM} / 1"
    return compare_rates(name, parallel, serial, SPEEDUP_TARGET)


def idle_subscriber(db: Database, kind: str, backlogs: dict[str, int]) -> Result:
    task = "(slow )?subscriptions" if kind == "function" else "subscription requests"
    query = f"SELECT pid FROM pg_stat_activity WHERE application_name ~ '^dynamo {task}'"
    with contextlib.closing(Database(db.cluster)) as watcher:

        def largest_worker() -> float:
            return max(memory_of_living(pid for [pid] in watcher.sql(query)), default=0) / MEGABYTE

        def drain(table: str, parallelism: int) -> tuple[float, float]:
            work = partial(drain_rate, db, kind, 0, table, backlogs[table], parallelism)
            rate, sizes = with_samples(largest_worker, work, interval=0.02)
            return rate, max(sizes)

        serial_rate, _ = drain("Medium", 1)
        _, small = drain("Medium", PARALLELISM)
        parallel_rate, large = drain("Long", PARALLELISM)
    return Result(
        f"a {kind} that does nothing: {serial_rate:,.0f} records/s, and {parallel_rate:,.0f} with "
        f"parallelism {PARALLELISM}; the largest worker has {small:.1f} MB for a backlog of "
        f"{backlogs['Medium']:,} and {large:.1f} MB for {backlogs['Long']:,}, "
        f"limit {GROWTH_LIMIT_MB} MB more",
        min(small, large) > 0 and large <= small + GROWTH_LIMIT_MB,
    )


@contextlib.contextmanager
def bad_subscribers(db: Database) -> Iterator[None]:
    """A slow and a dead one of each kind, on the long backlog. Each has failed once already."""
    db.sql("""CREATE FUNCTION dead(event jsonb) RETURNS void LANGUAGE plpgsql
              AS $$ BEGIN RAISE 'out of order'; END $$""")
    with contextlib.ExitStack() as stack:
        closed = stack.enter_context(socket.socket())
        closed.bind((HOST, 0))  # without listening, so that connections are refused
        url = f"http://{HOST}:{closed.getsockname()[1]}"
        for kind in KINDS:
            slow = stack.enter_context(subscriber(db, kind, STUCK_SECONDS)).arguments
            is_remote = kind != "function"
            dead = remote_arguments(db, kind, "dead", url) if is_remote else "function => 'dead'"
            for name, target in [(f"slow_{kind}", slow), (f"dead_{kind}", dead)]:
                arguments = f"{target}, parallelism => {PARALLELISM}, timeout => '1 s'"
                stack.enter_context(subscribed(db, "Long", name, arguments))
        failed = "SELECT count(failed_at) FROM dynamo_subscriptions WHERE table_name = 'Long'"
        wait_until(lambda: db.value(failed) == 2 * len(KINDS))
        yield


def probe_lags(
    db: Database, neighbours: dict[str, Subscriber], rng: random.Random
) -> dict[str, list[float]]:
    """Milliseconds from the start of each write until the index and each neighbour has it."""
    query = "SELECT dynamo_query('Near', 'g = :p', %s, index_name => 'by_g', plain => true)"
    lags: dict[str, list[float]] = defaultdict(list)
    for _ in range(PROBES):
        counts = {name: neighbour.records() for name, neighbour in neighbours.items()}
        place, began = rng.getrandbits(40), time.time()
        db.sql(move_sql("Near", ["g"], "'probe'", "%s"), place)
        wait_until(partial(db.sql, query, {":p": place}), interval=0.001)
        lags["an index"].append((time.time() - began) * 1000)
        for name, neighbour in neighbours.items():
            wait_until(partial(neighbour.has_more_than, counts[name]), interval=0.002)
            lags[name].append((neighbour.last_arrival() - began) * 1000)
        time.sleep(rng.uniform(0, PROBE_PAUSE))
    return lags


def isolation(db: Database) -> Iterator[Result]:
    rng = random.Random(0)
    create_empty(db, "Near", ["g"])
    db.call("UpdateTable", {"TableName": "Near", "StreamSpecification": specification()})
    db.sql("SET dynamo.index_read_wait = 0")  # or the Query would hurry the index
    with contextlib.ExitStack() as stack:
        neighbours = {f"a {kind}": stack.enter_context(subscriber(db, kind, 0)) for kind in KINDS}
        for number, neighbour in enumerate(neighbours.values()):
            stack.enter_context(subscribed(db, "Near", f"near{number}", neighbour.arguments))
        alone = probe_lags(db, neighbours, rng)
        with bad_subscribers(db):
            beside = probe_lags(db, neighbours, rng)
    for name, lags in beside.items():
        yield Result(
            f"lag of {name} beside slow and dead subscribers: p50 {median(lags):.1f} ms, "
            f"p99 {percentile_99(lags):.1f} ms, against {median(alone[name]):.1f} and "
            f"{percentile_99(alone[name]):.1f} without them, limit {LAG_LIMIT_MS} ms",
            percentile_99(lags) < LAG_LIMIT_MS,
        )


def run(db: Database, options: Options) -> Iterator[Result]:
    backlogs = {table: options.scaled(records) for table, records in BACKLOGS.items()}
    for table, records in backlogs.items():
        fill(db, table, records)
    streamed_table(db, "Marker")
    wait_for_stream(db, "Marker")
    db.sql("VACUUM ANALYZE")
    for kind in KINDS:
        yield speedup(db, kind, backlogs, options.rounds or ROUNDS)
    for kind in KINDS:
        yield idle_subscriber(db, kind, backlogs)
    yield from isolation(db)
