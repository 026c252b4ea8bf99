"""Whether a stream keeps up with unlimited updates of large items, and at what cost."""

import base64
import contextlib
import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import calls
from bench.generator import Generator
from bench.measure import Options, Result, with_samples
from bench.servers import Server, executor_pids, open_endpoint, our_server, worker_pids
from cluster import Settings, stream_settings
from harness import Database, wait_until
from harness.streams import stream_worker, streamed_table
from harness.values import N, S

# Short retention keeps the log from filling the disk.
SETTINGS: Settings = {**stream_settings(), "dynamo.stream_retention": "6s"}

ITEMS = 200
ITEM_BYTES = 100_000
CONNECTIONS = 16
SECONDS = 25
MEGABYTE = 1024 * 1024
UNCONFIRMED_LIMIT = 256 * MEGABYTE
IDLE_BYTES = 2 * MEGABYTE  # more than an idle slot leaves unconfirmed


def prose(rng: random.Random) -> str:
    """Text from a vocabulary of 500 words, which compresses."""
    words = [rng.randbytes(rng.randint(2, 5)).hex() for _ in range(500)]
    return " ".join(rng.choices(words, k=ITEM_BYTES // 4))[:ITEM_BYTES]


def noise(rng: random.Random) -> str:
    """Text that TOAST cannot compress."""
    return base64.b64encode(rng.randbytes(ITEM_BYTES * 3 // 4)).decode()


CONTENTS = {"text": prose, "noise": noise}


class CpuMeter:
    """The CPU seconds of a changing set of processes. One that exits keeps its last reading."""

    def __init__(self, find: Callable[[], set[int]]) -> None:
        self._find = find
        self._seconds: dict[int, float] = {}
        self._start = self._total()

    def read(self) -> float:
        return self._total() - self._start

    def _total(self) -> float:
        for pid in self._find():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                self._seconds[pid] = sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")
        return sum(self._seconds.values())


def unconfirmed(db: Database) -> int:
    return int(db.value("SELECT unconfirmed_bytes FROM dynamo_stream_slot"))


def measure(db: Database, server: Server, content: str, seconds: int) -> Iterator[Result]:
    rng = random.Random(0)
    table, _ = streamed_table(db, content)
    for key in range(1, ITEMS + 1):
        table.put(calls.key_of(key) | {"version": N(1), "body": S(CONTENTS[content](rng))})
    db.sql(f'GRANT ALL ON dynamo."{content}" TO app')

    def probe() -> int:
        writers.read()
        return unconfirmed(db)

    wait_until(lambda: unconfirmed(db) < IDLE_BYTES, 120)
    decoder = CpuMeter(lambda: {stream_worker(db)})
    writers = CpuMeter(lambda: worker_pids(db) | executor_pids(db))
    with Generator(server, calls.update_counters(content, calls.uniform_keys(ITEMS, rng))) as load:
        recording, samples = with_samples(
            probe, lambda: load.run(connections=CONNECTIONS, seconds=seconds), interval=0.1
        )
    wait_until(lambda: unconfirmed(db) < IDLE_BYTES, 120)

    failures = recording.failures()
    updates = len(recording.exchanges) - failures.total()
    name = f"updates of 100 KB of {content}, both images"
    yield Result(
        f"{name}: at most {max(samples) / MEGABYTE:.0f} MB of WAL unconfirmed at "
        f"{recording.success_rate():,.0f} updates/s, failures {dict(failures)}, "
        f"limit {UNCONFIRMED_LIMIT // MEGABYTE} MB",
        max(samples) < UNCONFIRMED_LIMIT and set(failures) <= {"ThrottlingException"},
    )
    ours, theirs = (meter.read() / updates * 1e6 for meter in (decoder, writers))
    yield Result(
        f"{name}: the stream's CPU is {ours:,.0f} µs an update against the writers' "
        f"{theirs:,.0f} µs, ratio {ours / theirs:.2f}, limit 1",
        ours <= theirs,
    )


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    for content in CONTENTS:
        yield from measure(db, server, content, options.scaled(SECONDS))
