"""The memory that a large batch takes over HTTP, when its numbers expand fifty times."""

from collections.abc import Iterator
from functools import partial

from bench.measure import Options, Result
from bench.servers import open_endpoint, our_server
from harness import Database
from harness.memory import with_server_peaks
from harness.tables import table_request
from harness.values import L, N

ITEMS = 25
ELEMENTS = 40_000
LIMIT_MB = 150


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    server.call("CreateTable", table_request("Wide", {"id": "N"}))
    wide = L(*[N("1e125")] * options.scaled(ELEMENTS))
    puts = [{"PutRequest": {"Item": {"id": N(i), "a": wide}}} for i in range(ITEMS)]
    batch = partial(server.call, "BatchWriteItem", {"RequestItems": {"Wide": puts}})

    for name in ("new items", "replacing them"):
        reply, peaks = with_server_peaks(db.cluster, batch)
        if reply["UnprocessedItems"]:
            raise RuntimeError("the batch left items unprocessed")
        yield Result(
            f"BatchWriteItem of 1e125, {name}: the largest process had {peaks.process:.0f} MB, "
            f"and all grew by {peaks.growth:.0f} MB, limit {LIMIT_MB} MB",
            max(peaks.process, peaks.growth) < LIMIT_MB,
        )
