"""Each operation's slowest replies at half its peak rate, through checkpoints."""

import contextlib
import math
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from bench.disk import flush_times, scratch_segment
from bench.generator import Exchange, Generator
from bench.measure import Options, Result
from bench.operations import BASIC, MULTI_ITEM, UPDATE_ITEM, Operation, chosen, generated_pool
from bench.report import CONNECTIONS, alternate, rates
from bench.servers import Server, open_endpoint, our_server
from bench.wrk import Load
from cluster import Settings
from harness import Database

# This max_wal_size is PostgreSQL's default. Its default timeout is as long as a whole run.
SETTINGS: Settings = {"max_wal_size": "1GB", "checkpoint_timeout": "1min", "log_checkpoints": "on"}

SECONDS = 300
LONGEST = 600  # or the signatures would expire
SHARE_OF_PEAK = 0.5

# Times the operation's p50, and times the disk's p99.
LIMIT = 5
DISK_LIMIT = 2

# PostgreSQL skips a checkpoint if nothing was written, so these run beside an operation that reads.
UPDATES_A_SECOND = 100

# So few flushes add little to the server's own.
FLUSH_PAUSE = 0.05


@dataclass(frozen=True)
class Percentiles:
    """In microseconds."""

    p50: float
    p99: float
    p999: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Percentiles":
        ordered = sorted(seconds)
        return cls(*(ordered[math.ceil(len(ordered) * p) - 1] * 1e6 for p in (0.5, 0.99, 0.999)))

    def __str__(self) -> str:
        return f"p50 {self.p50:>9,.0f} µs  p99 {self.p99:>9,.0f} µs  p99.9 {self.p999:>9,.0f} µs"


class Tally:
    """What is kept of a run's millions of exchanges. A delay is the generator's own, in sending."""

    def __init__(self) -> None:
        self.latencies = array("d")
        self.delays = array("d")
        self.failures = Counter[str]()

    def add(self, exchange: Exchange) -> None:
        self.latencies.append(exchange.latency)
        if exchange.outcome != "NotSent":
            self.delays.append(exchange.sent - exchange.sendable)
        if exchange.outcome != "OK":
            self.failures[exchange.outcome] += 1


def checkpoints_ended(db: Database) -> int:
    """The statistics would also count those that were skipped."""
    return db.cluster.log.read_bytes().count(b"checkpoint complete:")


def idle_flush_times(db: Database, segment: int, seconds: int) -> list[float]:
    db.sql("CHECKPOINT")  # so that the server has nothing left to write
    return flush_times(segment, seconds)


def judge(db: Database, server: Server, operation: Operation, options: Options) -> Result:
    seconds = min(LONGEST, options.scaled(SECONDS))
    tally, beside = Tally(), Tally()
    with contextlib.ExitStack() as stack:
        segment = stack.enter_context(scratch_segment(db.cluster.data.parent))
        pool = stack.enter_context(generated_pool(db, server, operation, options))
        updater = None
        if not operation.writes:
            updates = stack.enter_context(generated_pool(db, server, UPDATE_ITEM, options))
            updater = stack.enter_context(Generator(server, updates))
        idle_flushes = idle_flush_times(db, segment, options.duration)

        with Load(server, pool, operation.least_bytes) as load:
            [runs] = alternate([load], CONNECTIONS, options.duration, options.rounds)
        peak = median(rates(runs))
        rate = peak * SHARE_OF_PEAK

        with (
            Generator(server, pool, operation.least_bytes, first=load.sent) as generator,
            updater.running(connections=1, rate=UPDATES_A_SECOND, collect=beside.add)
            if updater
            else contextlib.nullcontext(),
            generator.running(connections=CONNECTIONS, rate=rate, collect=tally.add),
        ):
            before = checkpoints_ended(db)
            busy_flushes = flush_times(segment, seconds, FLUSH_PAUSE)
            checkpoints = checkpoints_ended(db) - before
        idle_flushes += idle_flush_times(db, segment, options.duration)

    latency, disk = Percentiles.of(tally.latencies), Percentiles.of(idle_flushes)
    print(f"\n        {operation.name}, {rate:,.0f}/s for {seconds} s; its peak is {peak:,.0f}/s")
    for name, times in {
        "latency": latency,
        "the generator's delay": Percentiles.of(tally.delays),
        "a flush, server idle": disk,
        "a flush, during the run": Percentiles.of(busy_flushes),
    }.items():
        print(f"          {name:<28}{times}")

    text = (
        f"{operation.name} at half its peak: p99 {latency.p99:,.0f} µs is "
        f"{latency.p99 / latency.p50:.2f} times its p50, limit {LIMIT}"
    )
    met = latency.p99 <= LIMIT * latency.p50
    if operation.writes:
        text += f", or {latency.p99 / disk.p99:.2f} times the disk's p99, limit {DISK_LIMIT}"
        met = met or latency.p99 <= DISK_LIMIT * disk.p99
    text += f"; {checkpoints} checkpoints ended, target some"
    if failures := tally.failures + beside.failures:
        text += f"; requests failed: {dict(failures)}"
    return Result(text, met and checkpoints > 0 and not failures)


def run(db: Database, options: Options) -> Iterator[Result]:
    operations = chosen(BASIC, MULTI_ITEM)
    server = our_server(open_endpoint(db))
    for operation in operations:
        yield judge(db, server, operation, options)
