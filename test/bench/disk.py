"""Making reads of a table go to the disk, checking that they did, and timing its flushes."""

import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.measure import family_total, figure
from harness import Database

PAGE_BYTES = 8192
WAL_SEGMENT_BYTES = 16 * 2**20
EVICT_EVERY = 0.25

# Reads count as cold if each takes at least this many pages from the disk, on average.
LEAST_PAGES_A_READ = 0.5


def pages_read(pid: int) -> float:
    """How many pages a process and its children, living or not, have read from the disk."""

    def read_bytes(process: int) -> float:
        return figure(r"^read_bytes: (\d+)", Path(f"/proc/{process}/io").read_text())

    return family_total(pid, read_bytes) / PAGE_BYTES


@contextlib.contextmanager
def scratch_segment(folder: Path) -> Iterator[int]:
    """The descriptor of a temporary file on the folder's disk, filled as a WAL segment is."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        # One large write could get large pages in the kernel's cache, which are flushed whole.
        for _ in range(WAL_SEGMENT_BYTES // PAGE_BYTES):
            file.write(bytes(PAGE_BYTES))
        os.fsync(file.fileno())
        yield file.fileno()


def flush_times(segment: int, seconds: float, pause: float = 0) -> list[float]:
    """The seconds that each of a series of flushes takes. Like a commit, each overwrites a page."""
    times: list[float] = []
    page = os.urandom(PAGE_BYTES)
    end = time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        os.pwrite(segment, page, len(times) * PAGE_BYTES % WAL_SEGMENT_BYTES)
        os.fdatasync(segment)
        times.append(time.monotonic() - start)
        if pause:
            time.sleep(pause)
    return times


def table_files(db: Database, table: str) -> list[Path]:
    """The files of the table's partitions and of their btrees."""
    query = """WITH leaf AS (SELECT relid FROM pg_partition_tree(%s) WHERE isleaf)
               SELECT pg_relation_filepath(relid) FROM leaf UNION ALL
               SELECT pg_relation_filepath(indexrelid)
               FROM pg_index JOIN leaf ON indrelid = relid"""
    paths = [db.cluster.data / path for [path] in db.sql(query, f'dynamo."{table}"')]
    return paths + [more for path in paths for more in path.parent.glob(f"{path.name}.*")]


@contextlib.contextmanager
def kept_cold(db: Database, table: str) -> Iterator[None]:
    """Evict the table from the kernel's cache, now and repeatedly until the block ends.

    The kernel keeps dirty pages, so a checkpoint must have followed the last write.
    """
    files = table_files(db, table)
    stop = threading.Event()

    def evict() -> None:
        for path in files:
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def keep_evicting() -> None:
        while not stop.wait(EVICT_EVERY):
            evict()

    evict()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(keep_evicting)
        try:
            yield
        finally:
            stop.set()
            job.result()
