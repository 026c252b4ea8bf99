"""How much memory a process of the server has used."""

import contextlib
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pytest

from cluster import Cluster, pg_config

T = TypeVar("T")

SAMPLE_SECONDS = 0.002


@dataclass
class Peaks:
    """Megabytes of private memory."""

    process: float = 0  # the most that one process had
    growth: float = 0  # the most that all had gained at one moment


def skip_if_sanitized(because: str = "inflates the use of memory") -> None:
    """Skips the rest of the test under AddressSanitizer, which holds on to freed memory."""
    if "-fsanitize=address" in pg_config("--cflags"):
        pytest.skip(f"AddressSanitizer {because}")


def peak_megabytes(pid: int) -> float:
    skip_if_sanitized()
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 1024


def private_megabytes_of_children(parent: int) -> dict[str, float]:
    found = {}
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = Path(f"/proc/{child}/status").read_text()
            if match := re.search(r"RssAnon:\s*(\d+) kB", status):  # a zombie has none
                found[child] = int(match[1]) / 1024
    return found


def with_server_peaks(cluster: Cluster, work: Callable[[], T]) -> tuple[T, Peaks]:
    """The result of work(), and samples of every server process, even one that starts later."""
    postmaster = cluster.postmaster()
    assert postmaster is not None
    before = private_megabytes_of_children(postmaster)
    peaks = Peaks()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(work)
        while not job.done():
            wait([job], timeout=SAMPLE_SECONDS)
            now = private_megabytes_of_children(postmaster)
            growth = sum(max(0, size - before.get(pid, 0)) for pid, size in now.items())
            peaks = Peaks(max(peaks.process, *now.values()), max(peaks.growth, growth))
        return job.result(), peaks
