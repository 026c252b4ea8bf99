"""What a parallel Scan costs in all, and what a page of a sparse segment costs."""

import random
from collections.abc import Callable, Iterator
from functools import partial

from bench.data import item_sql, item_tail
from bench.measure import Options, Result, compare_costs, cpu_seconds, median_ratio, take_turns
from bench.servers import Server, open_endpoint, our_server
from bench.tables import WRITES_A_PARTITION, settle
from harness import Database
from harness.partitions import partitions as partition_names
from harness.tables import table_request

SMALL_ITEMS = 300_000
LARGE_ITEMS = 100_000
ROUNDS = 3
SEGMENTS = 100
LIMIT = 2
SPARSE_TOTAL = 1_000_000
SPARSE_LIMIT = 1.5

SMALL_TAIL = '"},"text":{"S":"' + "x" * 80 + '"}}'


def load(db: Database, server: Server, name: str, count: int, tail: str, partitions: int) -> None:
    units = {"ReadCapacityUnits": 1, "WriteCapacityUnits": partitions * WRITES_A_PARTITION}
    server.call("CreateTable", table_request(name, {"id": "S"}, ProvisionedThroughput=units))
    if len(partition_names(db, f'dynamo."{name}"')) != partitions:
        raise RuntimeError(f"the table does not have {partitions} partitions")
    db.sql(
        f"""INSERT INTO dynamo."{name}" (pk, item)
            SELECT key, {item_sql("key", "1", "%s")} FROM generate_series(1, %s) AS key""",
        tail,
        count,
    )
    # Counted only after the vacuum, the inserts would set off an autovacuum.
    db.sql("SELECT pg_stat_force_next_flush()")
    settle(db)


def scan(server: Server, name: str, count: int, total: int) -> None:
    found = 0
    for segment in range(total):
        request = {"TableName": name, "Segment": segment, "TotalSegments": total}
        while True:
            page = server.call("Scan", request)
            found += page["Count"]
            if "LastEvaluatedKey" not in page:
                break
            request["ExclusiveStartKey"] = page["LastEvaluatedKey"]
    if found != count:
        raise RuntimeError(f"{total} segments gave {found} of {count} items")


def first_pages(server: Server, name: str) -> None:
    """Of the first segments, which have items, and of others spread over the rest."""
    request = {"TableName": name, "TotalSegments": SPARSE_TOTAL, "Limit": 1}
    for segment in [*range(100)] * 10 + [*range(0, SPARSE_TOTAL, 1000)]:
        server.call("Scan", request | {"Segment": segment})


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    postmaster = db.cluster.postmaster()
    small, large = options.scaled(SMALL_ITEMS), options.scaled(LARGE_ITEMS)

    def cpu_microseconds(work: Callable[[], None]) -> float:
        before = cpu_seconds(postmaster)
        work()
        return (cpu_seconds(postmaster) - before) * 1e6

    def costs(*sides: Callable[[], None]) -> list[list[float]]:
        timed = [partial(cpu_microseconds, side) for side in sides]
        return take_turns(timed, options.rounds or ROUNDS, warm_up=False)

    def both_scans(name: str, count: int, tail: str, partitions: int = 4) -> list[list[float]]:
        load(db, server, name, count, tail, partitions)
        return costs(*(partial(scan, server, name, count, total) for total in (SEGMENTS, 1)))

    title = f"CPU of {SEGMENTS} segments / one pass"
    segments, one_pass = both_scans("Small", small, SMALL_TAIL)
    yield compare_costs(f"{title}, {small:,} items of 100 bytes", segments, one_pass, LIMIT)

    segments, one_pass = both_scans("Large", large, item_tail(random.Random(0)))
    yield compare_costs(f"{title}, {large:,} items of 1 KB", segments, one_pass, LIMIT)

    segments, one_pass = both_scans("Single", small // 2, SMALL_TAIL, partitions=1)
    _, figures = median_ratio(segments, one_pass, " µs")
    print(f"        {title}, items of 100 bytes in one partition: {figures}", flush=True)

    load(db, server, "Tenth", small // 10, SMALL_TAIL, partitions=4)
    more, fewer = costs(*(partial(first_pages, server, name) for name in ("Small", "Tenth")))
    yield compare_costs("CPU of sparse segments at 10 times the items", more, fewer, SPARSE_LIMIT)
