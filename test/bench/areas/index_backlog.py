"""Global indexes under more writes than their workers can apply."""

import contextlib
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from typing import NamedTuple

from bench.generator import Generator
from bench.indexed import create, create_empty, move_sql
from bench.measure import Options, Result, compare, pgbench, with_samples
from bench.servers import Server, open_endpoint, our_server
from bench.wrk import Call
from harness import Database
from harness.values import N, S

SETTINGS = {"dynamo.small_table_size": "128MB"}  # the default

# Each is a number of tables, and of indexes on each.
SHAPES = [(1, 20), (40, 5), (100, 1)]
SECONDS = 300
WRITERS = 16  # in SQL, and as many again over HTTP
BATCH = 25
ITEMS = 20_000  # in all the tables together
POOL_BATCHES = 4000
IDLE_LAG_LIMIT_MS = 200
PROBE_PAUSE = 0.2

DRAINED_CHANGES = 200_000
ROUNDS = 5


def batch_script(tables: int, indexes: list[str]) -> str:
    moved = "".join(f", '{g}', jsonb_build_object('N', place::text)" for g in indexes)
    return f"""\\set table random(1, {tables})
        \\set first random(0, {ITEMS // tables - BATCH})
        SELECT dynamo_call('BatchWriteItem', jsonb_build_object('RequestItems',
            jsonb_build_object('Busy' || :table::text, jsonb_agg(jsonb_build_object('PutRequest',
                jsonb_build_object('Item', jsonb_build_object(
                    'id', jsonb_build_object('S', n::text){moved})))))))
        FROM (SELECT n, (random() * 1e9)::int AS place
              FROM generate_series(:first::int, :first::int + {BATCH - 1}) n) items"""


def batch_call(rng: random.Random, tables: int, indexes: list[str]) -> Call:
    puts = [
        {"PutRequest": {"Item": {"id": S(str(n))} | dict.fromkeys(indexes, N(rng.getrandbits(30)))}}
        for n in rng.sample(range(ITEMS // tables), BATCH)
    ]
    return Call("BatchWriteItem", {"RequestItems": {f"Busy{rng.randint(1, tables)}": puts}})


def worst_lag(db: Database) -> float:
    return float(db.value("SELECT extract(epoch FROM max(lag)) * 1000 FROM dynamo_index_status"))


class Probe(NamedTuple):
    """Milliseconds for a write to commit, and then for the index to show it."""

    commit: float
    lag: float


def probe_idle_table(db: Database, place: int) -> Probe:
    """The reader does not hurry the index."""
    query = "SELECT dynamo_query('Idle', 'g = :p', %s, index_name => 'by_g', plain => true)"
    began = time.perf_counter()
    db.sql(move_sql("Idle", ["g"], "'probe'", "%s"), place)
    committed = time.perf_counter()
    while not db.sql(query, {":p": place}):
        time.sleep(0.002)
    return Probe((committed - began) * 1000, (time.perf_counter() - committed) * 1000)


def overload(
    db: Database, server: Server, shape: tuple[int, int], seconds: int
) -> Iterator[Result]:
    tables, indexes = shape[0], [f"g{number}" for number in range(shape[1])]
    rng = random.Random(0)
    for number in range(1, tables + 1):
        create_empty(db, f"Busy{number}", indexes)
    calls = [batch_call(rng, tables, indexes) for _ in range(POOL_BATCHES)]
    script = batch_script(tables, indexes)
    write = partial(pgbench, db, script, clients=WRITERS, seconds=seconds, variables={})

    probes = []
    with (
        contextlib.closing(Database(db.cluster)) as watcher,
        Generator(server, calls) as generator,
        generator.running(connections=WRITERS) as recording,
        ThreadPoolExecutor(1) as pool,
    ):
        load = pool.submit(with_samples, partial(worst_lag, watcher), write, interval=0.5)
        while not load.done():
            probes.append(probe_idle_table(db, rng.getrandbits(30)))
            time.sleep(rng.uniform(0, PROBE_PAUSE))
    sql_rate, lags = load.result()
    idle_lags = [probe.lag for probe in probes]

    name = f"{tables} × {len(indexes)} indexes"
    limit = 2 * int(db.value("SELECT setting FROM pg_settings WHERE name = 'dynamo.index_max_lag'"))
    failures = recording.failures()
    yield Result(
        f"{name}: lag p50 {median(lags):,.0f} ms, at most {max(lags):,.0f} ms in {seconds} s, "
        f"limit {limit:,}; {sql_rate * BATCH:,.0f} items/s in SQL and "
        f"{recording.success_rate() * BATCH:,.0f} over HTTP, refused {dict(failures)}",
        max(lags) < limit and failures.keys() <= {"ThrottlingException"},
    )
    yield Result(
        f"{name}, an idle table: lag p50 {median(idle_lags):.0f} ms, at most "
        f"{max(idle_lags):.0f} ms of {len(idle_lags)} probes, limit {IDLE_LAG_LIMIT_MS}; "
        f"its slowest write took {max(probe.commit for probe in probes):.0f} ms",
        max(idle_lags) < IDLE_LAG_LIMIT_MS,
    )
    for number in range(1, tables + 1):
        db.sql("SELECT dynamo_delete_table(%s)", f"Busy{number}")
    db.sql("VACUUM")
    db.sql("CHECKPOINT")


def drain_rate(db: Database, changes: int, workers: int) -> float:
    """Changes a second, from the commit of one UPDATE that moves every entry."""
    db.sql(f"ALTER SYSTEM SET dynamo.index_workers = {workers}")
    db.sql("SELECT pg_reload_conf()")
    db.sql("VACUUM")
    db.sql("CHECKPOINT")
    db.sql("""UPDATE dynamo."Drained"
              SET item = jsonb_set(item, '{g,N}', to_jsonb((random() * 1e9)::int::text))""")
    committed = time.perf_counter()
    db.sql("SELECT dynamo_wait_for_indexes('Drained')")
    return changes / (time.perf_counter() - committed)


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    db.sql("SET dynamo.index_read_wait = 0")
    create_empty(db, "Idle", ["g"])
    for shape in SHAPES:
        yield from overload(db, server, shape, options.scaled(SECONDS))

    changes = options.scaled(DRAINED_CHANGES)
    create(db, "Drained", ["g"], changes, f'"}},"text":{{"S":"{"x" * 160}"}}}}')
    two, one = (partial(drain_rate, db, changes, workers) for workers in (2, 1))
    yield compare("one backlog, two workers / one", two, one, options.rounds or ROUNDS, 1.5)
