"""Global indexes: their lag, their cost as a table grows, and their cost at rest."""

import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from bench.data import item_tail
from bench.indexed import create, move_script, move_sql
from bench.measure import Options, Result, compare, idle_cost, percentile_99, pgbench
from bench.servers import open_endpoint
from harness import Database

LAG_ITEMS = 100_000
LAG_INDEXES = ["g0", "g1", "g2"]
LAG_TARGET_MS = 100
WRITES_A_SECOND = 1500
PLAIN_SECONDS = 20
SNAPSHOT_SECONDS = 60
PROBE_PAUSE = 0.03

SMALL_ITEMS = 200_000
LARGE_ITEMS = 2_000_000
ROUNDS = 3

IDLE_SECONDS = 30
IDLE_LIMIT = 0.01


def probe(db: Database, place: int) -> float:
    """Milliseconds from a commit until every index shows it."""
    db.sql(move_sql("Lag", LAG_INDEXES, "'probe'", "%s"), place)
    committed = time.perf_counter()
    for g in LAG_INDEXES:
        query = f"SELECT dynamo_query('Lag', '{g} = :p', %s, index_name => 'by_{g}', plain => true)"
        while not db.sql(query, {":p": place}):
            time.sleep(0.001)
    return (time.perf_counter() - committed) * 1000


def lag(db: Database, name: str, items: int, seconds: int, rng: random.Random) -> Result:
    script = move_script("Lag", LAG_INDEXES, items)
    lags = []
    with ThreadPoolExecutor(1) as pool:
        writers = pool.submit(
            pgbench, db, script, clients=8, seconds=seconds, variables={}, rate=WRITES_A_SECOND
        )
        while not writers.done():
            lags.append(probe(db, -rng.randrange(1, 10**9)))
            time.sleep(rng.uniform(0, PROBE_PAUSE))
    rate, p99 = writers.result(), percentile_99(lags)
    return Result(
        f"{name}: p50 {median(lags):.1f} ms, p99 {p99:.1f} ms of {len(lags)} probes "
        f"at {rate:,.0f} writes/s, target {LAG_TARGET_MS} ms",
        p99 < LAG_TARGET_MS and rate > 0.97 * WRITES_A_SECOND,
    )


def settled_rate(db: Database, table: str, items: int, seconds: int) -> float:
    """Updates a second, counting the time that the index then takes to catch up."""
    rate = pgbench(db, move_script(table, ["g0"], items), clients=8, seconds=seconds, variables={})
    written = time.perf_counter()
    db.sql("SELECT dynamo_wait_for_indexes(%s)", table)
    return rate * seconds / (seconds + time.perf_counter() - written)


def run(db: Database, options: Options) -> Iterator[Result]:
    rng = random.Random(0)
    db.sql("ALTER SYSTEM SET dynamo.index_read_wait = 0")  # or the probes would hurry the worker
    items = options.scaled(LAG_ITEMS)
    create(db, "Lag", LAG_INDEXES, items, item_tail(rng))
    open_endpoint(db)
    yield idle_cost(db, options.scaled(IDLE_SECONDS), IDLE_LIMIT)
    yield lag(db, "index lag", items, options.scaled(PLAIN_SECONDS), rng)

    with db.connect(autocommit=False) as holder:
        holder.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        holder.execute("SELECT pg_current_xact_id()")
        yield lag(db, "beside a held snapshot", items, options.scaled(SNAPSHOT_SECONDS), rng)
    db.sql("SELECT dynamo_delete_table('Lag')")

    sizes = {"Large": options.scaled(LARGE_ITEMS), "Small": options.scaled(SMALL_ITEMS)}
    for table, count in sizes.items():
        create(db, table, ["g0"], count, f'"}},"text":{{"S":"{"x" * 160}"}}}}')
    large, small = (partial(settled_rate, db, *size, options.duration) for size in sizes.items())
    name = "moving updates at {:,} items / at {:,}".format(*sizes.values())
    yield compare(name, large, small, options.rounds or ROUNDS, round(1 / 1.5, 3))
