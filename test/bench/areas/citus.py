"""What distribution costs: a table on a Citus coordinator, against one spread over two workers."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

from bench import calls, measure
from bench.measure import Options, Result, cpu_seconds, take_turns
from bench.report import CONNECTIONS, ROUNDS
from bench.servers import our_server
from bench.tables import generated_table, settle
from bench.wrk import Call, Load
from harness import Database, indexes, wait_until
from harness.citus import MISSING, Citus, has_citus, running_citus
from harness.endpoint import Endpoint, free_port
from harness.internals import STREAM_LOGS, STREAMS, index_queue_length
from harness.streams import changes, latest_stream, specification
from harness.tables import Table
from harness.values import N

ITEMS = 100_000
COLLECTION = 100
SHARDS = 8
SIDES = ("local", "distributed")

# Every put changes this attribute, and so moves its item in the index.
INDEX = indexes.Index("by_number", {"number0": "N"}, {})

PATIENCE = 600
POLL_PAUSE = 0.02

HEADER = (
    "| request | table | p50 µs, 1 connection | /s | coordinator CPU µs | workers' CPU µs |\n"
    "|---|---|--:|--:|--:|--:|"
)
BACKLOG_HEADER = "| table | collector | to the stream | index worker |\n|---|--:|--:|--:|"


@dataclass(frozen=True)
class Sample:
    """The CPU is in microseconds for one request."""

    p50: float
    rate: float
    coordinator_cpu: float
    workers_cpu: float


class Bench:
    def __init__(self, citus: Citus, endpoint: Endpoint, options: Options) -> None:
        self.citus = citus
        self.db = endpoint.db
        self.server = our_server(endpoint)
        self.options = options
        self.rng = random.Random(0)

    @contextlib.contextmanager
    def tables(self, count: int, collection: int = 0) -> Iterator[list[str]]:
        """One for each side, with the same items."""
        make = partial(generated_table, self.db, self.server, count, collection)
        with make() as local, make() as distributed:
            self.db.sql("SELECT dynamo_distribute_table(%s, %s)", distributed, SHARDS)
            self.settle()
            yield [local, distributed]

    def settle(self) -> None:
        for node in self.citus.nodes:
            with contextlib.closing(Database(node)) as db:
                settle(db)

    def table(self, name: str) -> Table:
        return Table(self.db.connection, name, ("id",))

    def compare(
        self,
        name: str,
        pools: Sequence[Sequence[Call]],
        least_bytes: int = 0,
        catch_up: Callable[[], None] = lambda: None,
    ) -> None:
        """Prints a row for each side."""
        with contextlib.ExitStack() as stack:
            loads = [stack.enter_context(Load(self.server, pool, least_bytes)) for pool in pools]
            for load in loads:
                load.run(connections=CONNECTIONS, seconds=1)
            catch_up()
            sides = [partial(self._sample, load, catch_up) for load in loads]
            results = take_turns(sides, self.options.rounds or ROUNDS, warm_up=False)
        for side, samples in zip(SIDES, results, strict=True):
            columns = zip(*(vars(sample).values() for sample in samples), strict=True)
            cells = [name, side, *(f"{median(column):,.0f}" for column in columns)]
            print(f"| {' | '.join(cells)} |", flush=True)
        self.settle()

    def _sample(self, load: Load, catch_up: Callable[[], None]) -> Sample:
        """The rate and the CPU include catching up."""
        seconds = self.options.duration
        p50 = load.run(connections=1, seconds=seconds).p50
        catch_up()

        before = self._cpu()
        run = load.run(connections=CONNECTIONS, seconds=seconds)
        behind = timed(catch_up)
        coordinator, *workers = (
            (now - then) / run.requests * 1e6 for now, then in zip(self._cpu(), before, strict=True)
        )
        rate = run.requests / (run.requests / run.rate + behind)
        return Sample(p50, rate, coordinator, sum(workers))

    def _cpu(self) -> list[float]:
        return [cpu_seconds(node.postmaster()) for node in self.citus.nodes]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def pairs_across_nodes(bench: Bench, table: str, count: int) -> list[tuple[int, int]]:
    """No key is in two of them, so that no transaction waits for another."""
    query = """SELECT array_agg(key ORDER BY random()) FROM generate_series(1, %s::int) key
               JOIN pg_dist_placement
               ON shardid = get_shard_id_for_distribution_column(%s::regclass, key::text)
               GROUP BY groupid"""
    [first], [second] = bench.db.sql(query, count, f'dynamo."{table}"')
    return list(zip(first, second, strict=False))


def transactions(table: str, pairs: Sequence[tuple[int, int]]) -> list[Call]:
    actions = ([{"Update": call.body} for call in calls.update_counters(table, p)] for p in pairs)
    return [Call("TransactWriteItems", {"TransactItems": each}) for each in actions]


def single_items(bench: Bench) -> None:
    count = bench.options.scaled(ITEMS)
    keys = calls.uniform_keys(count, bench.rng)
    with bench.tables(count) as tables:
        bench.compare("GetItem", [calls.get_items(t, keys) for t in tables], calls.ITEM_BYTES)
        bench.compare("PutItem", [calls.put_items(t, keys, bench.rng) for t in tables])
        bench.compare("UpdateItem", [calls.update_counters(t, keys) for t in tables])
        pairs = pairs_across_nodes(bench, tables[1], count)
        bench.compare("TransactWriteItems of 2", [transactions(t, pairs) for t in tables])


def collections(bench: Bench) -> None:
    count = bench.options.scaled(ITEMS // COLLECTION)
    keys = calls.uniform_keys(count, bench.rng)
    with bench.tables(count, COLLECTION) as tables:
        pools = [calls.query_collections(table, keys) for table in tables]
        bench.compare(f"Query of {COLLECTION}", pools, COLLECTION * calls.ITEM_BYTES)


def stream_length(bench: Bench, table: str) -> int:
    segments = ", ".join(
        f"(SELECT max(ordinal) FROM {log} WHERE stream = id)" for log in STREAM_LOGS
    )
    query = f"SELECT greatest(0, {segments}) FROM {STREAMS} WHERE table_name = %s"
    return int(bench.db.value(query, table))


def catch_up(bench: Bench, tables: Sequence[str]) -> None:
    """Wait for their indexes, and then for a further write to reach each one's stream."""
    for table in map(bench.table, tables):
        indexes.settle(table, f"{PATIENCE} s")
        stream, marker = latest_stream(table), calls.key_of(0) | {"time": N(time.monotonic_ns())}
        page: Any = {"Records": [], "NextShardIterator": stream.iterator("LATEST")}
        table.put(marker)
        deadline = time.monotonic() + PATIENCE
        while all(new != marker for _, _, new in changes(page["Records"])):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the stream of {table.name} has not caught up")
            time.sleep(0.001)
            page = stream.page(page["NextShardIterator"])


def move_every_item(bench: Bench, table: str) -> None:
    """In one transaction, each to a new index key of its own."""
    number = f"hashtextextended(pk, {bench.rng.randrange(2**31)})::text"
    change = f"""('{{"number0": {{"N": "' || {number} || '"}}}}')::jsonb"""
    bench.db.sql(f'UPDATE dynamo."{table}" SET item = item || {change}')


def drain(bench: Bench, name: str, count: int) -> tuple[float, float, float]:
    """Changes a second into the index queue, into the stream, and from the queue into the index."""
    table, last = bench.table(name), stream_length(bench, name) + count
    stages: list[Callable[[], bool]] = [
        lambda: index_queue_length(bench.db) >= count,
        lambda: stream_length(bench, name) >= last,
    ]
    with indexes.frozen(bench.db, table, INDEX):
        move_every_item(bench, name)
        queued, streamed = (timed(partial(wait_until, s, PATIENCE, POLL_PAUSE)) for s in stages)
    indexed = timed(partial(indexes.settle, table, f"{PATIENCE} s"))
    return count / queued, count / (queued + streamed), count / indexed


def backlogs(bench: Bench, tables: Sequence[str]) -> Iterator[Result]:
    count = bench.db.value(f'SELECT count(*) FROM dynamo."{tables[0]}"')
    sides = [partial(drain, bench, table, count) for table in tables]
    results = take_turns(sides, bench.options.rounds or ROUNDS, warm_up=False)
    print(f"\nChanges a second, from a backlog of {count:,}\n\n{BACKLOG_HEADER}")
    for side, rounds in zip(SIDES, results, strict=True):
        queued, *rest = (f"{median(column):,.0f}" for column in zip(*rounds, strict=True))
        cells = [side, queued if side == "distributed" else "", *rest]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)

    for side, table in zip(SIDES, tables, strict=True):
        relation = indexes.index_relation(bench.db, bench.table(table), INDEX)
        entries = bench.db.value(f"SELECT count(*) FROM {relation}")
        yield Result(f"the {side} index has {entries:,} entries, of {count:,}", entries == count)


def indexed_and_streamed(bench: Bench) -> Iterator[Result]:
    count = bench.options.scaled(ITEMS)
    keys = calls.uniform_keys(count, bench.rng)
    with bench.tables(count) as tables:
        for table in map(bench.table, tables):
            move_every_item(bench, table.name)  # or all would have one index key
            indexes.add_index(table, INDEX)
            indexes.settle(table, f"{PATIENCE} s")
            table.call("UpdateTable", StreamSpecification=specification())
        bench.settle()
        pools = [calls.put_items(table, keys, bench.rng) for table in tables]
        bench.compare("PutItem, GSI and stream", pools, catch_up=partial(catch_up, bench, tables))
        yield from backlogs(bench, tables)


def run(_: Database, options: Options) -> Iterator[Result]:
    if not has_citus():
        print(f"citus is skipped, since {MISSING}", flush=True)
        return
    with running_citus({**measure.SETTINGS, "dynamo.http_port": free_port()}) as citus:
        endpoint = Endpoint(citus.coordinator)
        with contextlib.closing(endpoint.db):
            bench = Bench(citus, endpoint, options)
            print(f"\n{HEADER}")
            single_items(bench)
            collections(bench)
            yield from indexed_and_streamed(bench)
