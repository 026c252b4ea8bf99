"""GetItem's latency beside one client's heavy requests, against that beside a busy core."""

import contextlib
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from bench import calls
from bench.client import Client, Failed
from bench.generator import Generator, Recording
from bench.heavy import CONTROLS, HEAVY_REQUESTS, Heavy, Site
from bench.measure import Options, Result, compare_costs, percentile_99, take_turns
from bench.report import ROUNDS
from bench.servers import open_endpoint, our_server, worker_pids
from bench.tables import generated_table
from cluster import Settings
from harness import Database

# This is PostgreSQL's default, and too little for the table of the cold reads.
SETTINGS: Settings = {"shared_buffers": "128MB"}

# So few items are each read often enough to stay in shared buffers.
ITEMS = 1000
READS_A_SECOND = 1000
LIMIT = 3
NEIGHBOURS = HEAVY_REQUESTS | CONTROLS

# The kernel shares connections out by hash. With so many, it misses a worker once in millions.
CONNECTIONS_A_WORKER = 16


@dataclass(frozen=True)
class Reads:
    """Times are in microseconds. lateness is the p99 of the generator's own delay in sending."""

    p50: float
    p99: float
    lateness: float
    failures: Counter[str]

    @classmethod
    def of(cls, recording: Recording) -> "Reads":
        exchanges = recording.exchanges
        latencies = [each.latency * 1e6 for each in exchanges]
        delays = [(e.sent - e.sendable) * 1e6 for e in exchanges if e.outcome != "NotSent"]
        return cls(
            median(latencies), percentile_99(latencies), percentile_99(delays), recording.failures()
        )


@contextlib.contextmanager
def burning_core() -> Iterator[None]:
    """The process has a session of its own, so that Linux schedules it as it does a backend."""
    command = [sys.executable, "-c", "while True: pass"]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()


BUSY_CORE = Heavy(partial(time.sleep, 0.05), burning_core)


def read_beside(reader: Generator, connections: int, seconds: float, heavy: Heavy) -> Reads:
    """The reads go on until the last heavy request has ended, so they meet every stage of it."""
    with heavy.setting(), reader.running(connections=connections, rate=READS_A_SECOND) as recording:
        while time.monotonic() < recording.started + seconds:
            heavy.send()
    return Reads.of(recording)


def show(name: str, runs: Sequence[Reads]) -> None:
    print(
        f"          beside {name:<18}"
        f"p50 {median(each.p50 for each in runs):>10,.0f} µs  "
        f"p99 {median(each.p99 for each in runs):>10,.0f} µs  "
        f"generator's delay {median(each.lateness for each in runs):>6,.0f} µs",
        flush=True,
    )


def judge(name: str, site: Site, read: Callable[[Heavy], Reads]) -> Result:
    title = f"GetItem's p99 beside {name} / a busy core"
    try:
        with Client(site.server) as client, NEIGHBOURS[name](site, client) as heavy:
            sides = [partial(read, heavy), partial(read, BUSY_CORE)]
            runs, baseline = take_turns(sides, site.options.rounds or ROUNDS, warm_up=False)
    except Failed as failure:
        return Result(f"{title}: the heavy request failed: {failure}", False)
    show(name, runs)
    show("a busy core", baseline)
    result = compare_costs(title, [r.p99 for r in runs], [r.p99 for r in baseline], LIMIT)
    if failures := sum((each.failures for each in runs + baseline), Counter[str]()):
        return Result(f"{result.text}; reads failed: {dict(failures)}", False)
    return result


def chosen_requests() -> list[str]:
    names = os.environ.get("NEIGHBOURS", "").split() or list(NEIGHBOURS)
    if unknown := set(names) - set(NEIGHBOURS):
        raise ValueError(f"NEIGHBOURS may name {', '.join(NEIGHBOURS)}, not {unknown}")
    return names


def run(db: Database, options: Options) -> Iterator[Result]:
    names = chosen_requests()
    server = our_server(open_endpoint(db))
    connections = CONNECTIONS_A_WORKER * len(worker_pids(db))
    with contextlib.ExitStack() as cleanup:
        table = cleanup.enter_context(generated_table(db, server, ITEMS))
        gets = calls.get_items(table, calls.uniform_keys(ITEMS, random.Random(0)))
        reader = cleanup.enter_context(Generator(server, gets, calls.ITEM_BYTES))
        site = Site(db, server, options, cleanup)
        read = partial(read_beside, reader, connections, options.duration / 2)
        for name in names:
            # What the last request wrote must not be written back during this one's runs.
            db.sql("CHECKPOINT")
            reader.run(connections=connections, seconds=0.2)
            result = judge(name, site, read)
            if name in CONTROLS:
                print(f"control {result.text}", flush=True)
            else:
                yield result
