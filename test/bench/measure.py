"""Ways to measure, shared by the areas."""

import contextlib
import os
import platform
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles
from typing import TypeVar

from cluster import BINDIR, Settings, temporary_cluster
from harness import Database

T = TypeVar("T")
Sample = TypeVar("Sample")

# The data fits in memory, and no checkpoint falls on just one side of a comparison.
SETTINGS: Settings = {
    "fsync": "on",
    "synchronous_commit": "on",
    "shared_buffers": "1GB",
    "max_wal_size": "8GB",
    "checkpoint_timeout": "1h",
    "dynamo.small_table_size": 0,  # or a table that has just been filled would split during a run
}


@dataclass(frozen=True)
class Options:
    duration: int
    rounds: int | None
    scale: float
    peer: str | None

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))


@dataclass(frozen=True)
class Result:
    text: str
    met: bool


@contextlib.contextmanager
def durable_database(settings: Settings, bindir: Path = BINDIR) -> Iterator[Database]:
    """A new cluster with the extension. These settings add to SETTINGS, or replace them."""
    with temporary_cluster(bindir) as cluster, contextlib.closing(Database(cluster)) as db:
        cluster.create()
        cluster.configure({**SETTINGS, **settings})
        cluster.start()
        db.sql("CREATE EXTENSION dynamo")
        yield db


def processor() -> str:
    """The CPU's model and cores. In a virtual machine, only the numbers may tell the model."""
    fields = dict(re.findall(r"^(.+?)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.M))
    name = fields.get("model name", platform.machine())
    if "cpu family" in fields and "model" in fields:
        name += f" (family {fields['cpu family']}, model {fields['model']})"
    return f"{name}, {os.cpu_count()} cores"


def figure(pattern: str, text: str) -> float:
    """The number that the pattern's group finds in a program's output."""
    match = re.search(pattern, text, re.M)
    if not match:
        raise RuntimeError(f"no {pattern!r} in:\n{text}")
    return float(match[1])


def pgbench(
    db: Database,
    script: str,
    *,
    clients: int,
    seconds: int,
    variables: Mapping[str, str | int],
    server_options: str = "",
    rate: int | None = None,
) -> float:
    """Transactions a second of a script, run as prepared statements: all it can, or rate."""
    output = db.run(
        "pgbench",
        "--no-vacuum",
        "--protocol=prepared",
        "--file=-",
        f"--client={clients}",
        "--jobs=2",
        f"--time={seconds}",
        *([f"--rate={rate}"] if rate else []),
        *(f"--define={name}={value}" for name, value in variables.items()),
        f"options='{server_options}'",
        stdin=f"{script};",
    )
    if figure(r"^number of failed transactions: (\d+)", output):
        raise RuntimeError(f"some transactions failed:\n{output}")
    return figure(r"^tps = ([\d.]+)", output)


def take_turns(
    sides: Sequence[Callable[[], T]], rounds: int, *, warm_up: bool = True
) -> list[list[T]]:
    """Each side's results, round by round.

    The sides take turns to go first, so that drift favours none. warm_up adds a
    first round that is not counted.
    """
    results: list[list[T]] = [[] for _ in sides]
    for number in range(rounds + warm_up):
        for turn in range(len(sides)):
            side = (number + turn) % len(sides)
            results[side].append(sides[side]())
    return [each[-rounds:] for each in results]


def median_ratio(ours: Sequence[float], baseline: Sequence[float], unit: str) -> tuple[float, str]:
    """The median of the rounds' ratios, and the figures in words."""
    ratios = [a / b for a, b in zip(ours, baseline, strict=True)]
    return median(ratios), (
        f"{median(ours):,.0f}{unit} against {median(baseline):,.0f}{unit}, "
        f"ratio {median(ratios):.3f} ({min(ratios):.2f} to {max(ratios):.2f})"
    )


def compare_rates(
    name: str, ours: Sequence[float], baseline: Sequence[float], target: float
) -> Result:
    ratio, figures = median_ratio(ours, baseline, "/s")
    return Result(f"{name}: {figures}, target {target}", ratio >= target)


def compare_costs(
    name: str, ours: Sequence[float], baseline: Sequence[float], limit: float
) -> Result:
    ratio, figures = median_ratio(ours, baseline, " µs")
    return Result(f"{name}: {figures}, limit {limit}", ratio <= limit)


def compare(
    name: str, ours: Callable[[], float], baseline: Callable[[], float], rounds: int, target: float
) -> Result:
    our_rates, baseline_rates = take_turns([ours, baseline], rounds)
    return compare_rates(name, our_rates, baseline_rates, target)


def percentile_99(samples: Sequence[float]) -> float:
    return quantiles(samples, n=100, method="inclusive")[-1]


def children(pid: int) -> set[int]:
    return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def family_total(pid: int, counter: Callable[[int], float]) -> float:
    """The sum over a process and its children of a counter that a parent takes over at an exit.

    A child that exits during the sum could count twice or not at all, so the sum starts again.
    """
    for _ in range(1000):
        members = children(pid)
        total = counter(pid)
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            total += sum(map(counter, members))
            if members <= children(pid):
                return total
        time.sleep(0.001)
    raise RuntimeError(f"could not read the counters of the children of process {pid}")


def cpu_seconds(pid: int) -> float:
    """User and system time of a process and its children, living or not."""

    def ticks(process: int) -> int:
        fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15]))  # utime, stime, cutime, cstime

    return family_total(pid, ticks) / os.sysconf("SC_CLK_TCK")


def idle_cost(db: Database, seconds: int, limit: float) -> Result:
    """The share of a core that the server takes while nobody asks anything of it."""
    postmaster = db.cluster.postmaster()
    before = cpu_seconds(postmaster)
    time.sleep(seconds)
    share = (cpu_seconds(postmaster) - before) / seconds
    return Result(f"an idle server: {share:.2%} of a core, limit {limit:.0%}", share < limit)


def private_memory(pid: int) -> float:
    """A process's resident bytes, less shared memory and mapped files."""
    return figure(r"^RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()) * 1024


def memory_of_living(pids: Iterable[int]) -> list[float]:
    """The private memory of each of the processes that has not exited."""
    sizes = []
    for pid in pids:
        # A process that has exited but has not been reaped has a status with no RssAnon.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, RuntimeError):
            sizes.append(private_memory(pid))
    return sizes


def with_samples(
    probe: Callable[[], Sample], work: Callable[[], T], interval: float
) -> tuple[T, list[Sample]]:
    """The result of work(), and those of probe() at intervals meanwhile."""
    samples = [probe()]
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(work)
        while not job.done():
            wait([job], timeout=interval)
            samples.append(probe())
        return job.result(), samples


def with_peak_memory(pid: int, work: Callable[[], T]) -> tuple[T, float]:
    """The result of work(), and the most private memory seen in the process meanwhile."""
    result, samples = with_samples(lambda: private_memory(pid), work, interval=0.002)
    return result, max(samples)
