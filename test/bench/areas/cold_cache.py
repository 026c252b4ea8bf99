"""GetItem over HTTP against dynamo_get_item in as many SQL sessions, when reads go to disk."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median

from bench import calls, disk
from bench.areas.items import GET_ITEM
from bench.generator import Generator
from bench.measure import Options, Result, compare_rates, cpu_seconds, pgbench, take_turns
from bench.report import CONNECTIONS, ROUNDS
from bench.servers import open_endpoint, our_server
from bench.tables import generated_table
from cluster import Settings
from harness import Database

SETTINGS: Settings = {"shared_buffers": "32MB"}

ITEMS = 400_000
POOL = 100_000
TARGET = 0.9


@dataclass(frozen=True)
class ColdRun:
    """pages come from the disk, and cpu is in microseconds. Both are for one request."""

    rate: float
    pages: float
    cpu: float


def run_cold(db: Database, table: str, seconds: int, side: Callable[[int], float]) -> ColdRun:
    """side() reads for so many seconds, and returns its rate."""
    postmaster = db.cluster.postmaster()
    with disk.kept_cold(db, table):
        pages_before, cpu_before = disk.pages_read(postmaster), cpu_seconds(postmaster)
        rate = side(seconds)
        pages = disk.pages_read(postmaster) - pages_before
        cpu = cpu_seconds(postmaster) - cpu_before
    requests = max(1, rate * seconds)
    return ColdRun(rate, pages / requests, cpu / requests * 1e6)


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    count = options.scaled(ITEMS)
    keys = random.Random(0).choices(range(1, count + 1), k=options.scaled(POOL))
    failures = Counter[str]()
    with (
        generated_table(db, server, count) as table,
        Generator(server, calls.get_items(table, keys), calls.ITEM_BYTES) as reader,
    ):

        def over_http(seconds: int) -> float:
            recording = reader.run(connections=CONNECTIONS, seconds=seconds)
            failures.update(recording.failures())
            return recording.success_rate()

        def in_sql(seconds: int) -> float:
            script = GET_ITEM.replace("'Items'", f"'{table}'")
            variables = {"items": count}
            return pgbench(db, script, clients=CONNECTIONS, seconds=seconds, variables=variables)

        sides = [partial(run_cold, db, table, options.duration, s) for s in (over_http, in_sql)]
        ours, baseline = take_turns(sides, options.rounds or ROUNDS)

    for name, runs in [("GetItem", ours), ("dynamo_get_item", baseline)]:
        pages = median(each.pages for each in runs)
        yield Result(
            f"cold {name}: CPU {median(each.cpu for each in runs):,.0f} µs and {pages:.2f} pages "
            f"from disk for each request, target at least {disk.LEAST_PAGES_A_READ} pages",
            pages >= disk.LEAST_PAGES_A_READ,
        )
    result = compare_rates(
        f"cold GetItem / {CONNECTIONS} SQL sessions",
        [each.rate for each in ours],
        [each.rate for each in baseline],
        TARGET,
    )
    yield Result(f"{result.text}; reads failed: {dict(failures)}", False) if failures else result
