"""Global tables: how soon a write shows in another region, and what a replica costs writers.

Both regions run on this machine, and share its cores and its disk.
"""

import contextlib
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from bench.data import item_sql, item_tail
from bench.measure import Options, Result, compare, percentile_99, pgbench
from cluster import Settings, stream_settings, temporary_cluster
from harness import Database, wait_until
from harness.regions import Region, replicate
from harness.tables import Table, create_table
from harness.values import S

SETTINGS: Settings = {**stream_settings(), "dynamo.region": "east"}

ITEMS = 100_000
CLIENTS = 32
ROUNDS = 5
RATE_TARGET = 0.25

LAG_SECONDS = 20
LAG_TARGET_MS = 1000
WRITES_A_SECOND = 1000
GIVE_UP_SECONDS = 600

Variables = dict[str, str | int]


def put_items(
    db: Database,
    table: Table,
    variables: Variables,
    seconds: int,
    clients: int,
    rate: int | None = None,
) -> float:
    item = item_sql(":key", "(random() * 1e9)::bigint", ":tail")
    script = f"\\set key random(1, :items)\nSELECT dynamo_put_item('{table.name}', {item})"
    return pgbench(db, script, seconds=seconds, variables=variables, clients=clients, rate=rate)


def seconds_to_arrive(table: Table, west: Region) -> float:
    """From the commit of one write until the other region can read it."""
    key = {"id": S(f"probe {time.perf_counter()}")}
    table.put(key)
    written = time.perf_counter()
    wait_until(lambda: west.table(table).get(key), GIVE_UP_SECONDS, interval=0.001)
    return time.perf_counter() - written


def lag(east: Region, west: Region, table: Table, variables: Variables, seconds: int) -> Result:
    lags = []
    with ThreadPoolExecutor(1) as pool:
        writers = pool.submit(
            put_items, east, table, variables, seconds, clients=8, rate=WRITES_A_SECOND
        )
        while not writers.done():
            lags.append(seconds_to_arrive(table, west) * 1000)
    p99 = percentile_99(lags)
    return Result(
        f"write to GetItem in another region: p50 {median(lags):.1f} ms, p99 {p99:.1f} ms of "
        f"{len(lags):,} probes at {writers.result():,.0f} writes/s, target {LAG_TARGET_MS} ms",
        p99 < LAG_TARGET_MS,
    )


def replicated_rate(
    east: Region, west: Region, table: Table, variables: Variables, seconds: int
) -> float:
    """Writes a second, counting the time that the replica then takes to catch up."""
    rate = put_items(east, table, variables, seconds, clients=CLIENTS)
    return rate * seconds / (seconds + seconds_to_arrive(table, west))


def filled_table(db: Database, name: str, variables: Variables) -> Table:
    table = create_table(db, name, {"id": "S"})
    db.sql(
        f"""INSERT INTO dynamo."{name}" SELECT n, {item_sql("n", "1", "%s::text")}"""
        " FROM generate_series(1, %s::int) n",
        variables["tail"],
        variables["items"],
    )
    return table


@contextlib.contextmanager
def two_regions(db: Database) -> Iterator[tuple[Region, Region]]:
    """The area's cluster, and a second with the same settings."""
    with (
        temporary_cluster() as cluster,
        contextlib.closing(Region(db.cluster, "east")) as east,
        contextlib.closing(Region(cluster, "west")) as west,
    ):
        cluster.create()
        (cluster.data / "postgresql.conf").write_text(
            (db.cluster.data / "postgresql.conf").read_text()
        )
        cluster.configure({"dynamo.region": "west"})
        cluster.start()
        west.sql("CREATE EXTENSION dynamo")
        for here, there in ((east, west), (west, east)):
            here.sql("SELECT dynamo_add_region(%s, %s)", there.region, there.cluster.conninfo())
        yield east, west


def run(db: Database, options: Options) -> Iterator[Result]:
    variables: Variables = {"items": options.scaled(ITEMS), "tail": item_tail(random.Random(0))}
    with two_regions(db) as (east, west):
        plain, table = (filled_table(east, name, variables) for name in ("Plain", "Global"))
        replicate(table, east, west, timeout=GIVE_UP_SECONDS)
        for region in (east, west):
            region.sql("VACUUM ANALYZE")
            region.sql("CHECKPOINT")

        yield lag(east, west, table, variables, options.scaled(LAG_SECONDS))
        yield compare(
            "dynamo_put_item with a replica / without",
            partial(replicated_rate, east, west, table, variables, options.duration),
            partial(put_items, east, plain, variables, options.duration, clients=CLIENTS),
            options.rounds or ROUNDS,
            RATE_TARGET,
        )
