"""The WAL that an UpdateItem writes with a stream of both images, against that without."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from bench import calls
from bench.backlog import wait_for_stream
from bench.measure import Options, Result, figure
from bench.report import CONNECTIONS
from bench.servers import open_endpoint, our_server
from bench.tables import generated_table
from bench.wrk import Load
from cluster import Settings, stream_settings
from harness import Database
from harness.streams import changes, latest_stream, specification, stream_worker
from harness.tables import Table

SETTINGS: Settings = stream_settings()

ITEMS = 20_000
LIMIT = 2.5

# A run ends when it has sent its pool, and after this many seconds at the latest.
PATIENCE = 120


@dataclass(frozen=True)
class Wal:
    """size is in bytes for one update. page_images is the share of it in full-page images."""

    updates: int
    size: float
    page_images: float


def flushed_position(db: Database) -> str:
    """The end of the WAL. A commit that writes some flushes all that came before it."""
    db.sql("SELECT pg_logical_emit_message(true, 'bench', '')")
    return str(db.value("SELECT pg_current_wal_flush_lsn()::text"))


def redo_position(db: Database) -> str:
    return str(db.value("SELECT redo_lsn::text FROM pg_control_checkpoint()"))


def page_image_bytes(db: Database, start: str, end: str) -> float:
    """pg_waldump needs the files' names, or it may take a spare segment's zeros for a header."""
    [names] = db.sql(
        "SELECT pg_walfile_name(%s::pg_lsn + 1), pg_walfile_name(%s::pg_lsn)", start, end
    )
    files = [db.cluster.data / "pg_wal" / name for name in names]
    totals = db.run("pg_waldump", "--stats", f"--start={start}", f"--end={end}", *files)
    return figure(r"^Total +\d+ +\d+ +\[.*?\] +(\d+)", totals)


def measure(db: Database, load: Load, update: Callable[[], object]) -> Wal:
    """All the WAL that the server writes during update(), which sends requests of the load."""
    start, sent = flushed_position(db), load.sent
    update()
    end, updates = flushed_position(db), load.sent - sent
    size = float(db.value("SELECT %s::pg_lsn - %s::pg_lsn", end, start))
    return Wal(updates, size / updates, page_image_bytes(db, start, end) / size)


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    count = options.scaled(ITEMS)
    keys = calls.uniform_keys(count, random.Random(0))
    with (
        generated_table(db, server, count) as name,
        Load(server, calls.update_counters(name, keys)) as load,
    ):
        checkpoint = redo_position(db)
        update = partial(load.run, connections=CONNECTIONS, seconds=PATIENCE, limit=len(keys))

        def update_and_log() -> None:
            update()
            wait_for_stream(db, name)

        update()  # this logs an image of every page, which no later change does
        plain = measure(db, load, update)

        table = Table(db.connection, name, ("id",))
        table.call("UpdateTable", StreamSpecification=specification())
        stream_worker(db)
        update_and_log()
        stream = latest_stream(table)
        iterator, answered = stream.iterator("LATEST"), load.answered
        streamed = measure(db, load, update_and_log)

        if redo_position(db) != checkpoint:
            raise RuntimeError("a checkpoint fell among the updates: lower SCALE")
        records = stream.take(load.answered - answered, iterator)
        if not all(old and new and old != new for _, old, new in changes(records)):
            raise RuntimeError("a record of the stream does not have two different images")

    print("\n        WAL for an UpdateItem of a 1 KB item")
    for side, wal in {"with both images": streamed, "without a stream": plain}.items():
        print(
            f"          {side:<20}{wal.size:>7,.0f} bytes, over {wal.updates:,} updates;"
            f" {wal.page_images:.1%} is full-page images"
        )
    ratio = streamed.size / plain.size
    yield Result(
        f"WAL of UpdateItem with a stream / without: {streamed.size:,.0f} bytes against "
        f"{plain.size:,.0f} bytes, ratio {ratio:.3f}, limit {LIMIT}",
        ratio <= LIMIT,
    )
