"""Load over HTTP that keeps to a timetable, and records what became of every request.

wrk counts latency from when it sent a request, so a stall hides the requests that
it held back. The program in generator.c counts from when each was due.
"""

import contextlib
import math
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from bench.servers import Server
from bench.wrk import Call, Pool
from cluster import CHECKOUT

PROGRAM = CHECKOUT / "build/generator"

# How many seconds a run waits for its last replies.
PATIENCE = 3


class Exchange(NamedTuple):
    """Times are those of time.monotonic(). sendable is when it was due and its connection free.

    outcome is OK, an exception's name, TooShort, BrokenConnection, NoReply or
    NotSent. For the last two, done is when the generator gave up.
    """

    due: float
    sendable: float
    sent: float
    done: float
    outcome: str

    @property
    def latency(self) -> float:
        return self.done - self.due


@dataclass
class Recording:
    started: float
    ended: float = 0
    exchanges: list[Exchange] = field(default_factory=list)

    def success_rate(self, skip: float = 0) -> float:
        """Successes a second, after the first `skip` seconds."""
        since = self.started + skip
        count = sum(e.outcome == "OK" and since <= e.done < self.ended for e in self.exchanges)
        return count / (self.ended - since)

    def failures(self) -> Counter[str]:
        return Counter(each.outcome for each in self.exchanges if each.outcome != "OK")


def make_punctual(pid: int) -> None:
    """Give a process real-time priority, if we may, so that it never waits for a core."""
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(pid, os.SCHED_FIFO, os.sched_param(1))


class Generator:
    """Small calls to our server, sent in order and in a circle. Each run goes on from the last.

    A reply of status 200 with a body of under least_bytes counts as TooShort.
    first is the number of the call to begin with.
    """

    def __init__(
        self, server: Server, calls: Sequence[Call], least_bytes: int = 0, first: int = 0
    ) -> None:
        self._server = server
        self._pool = Pool(server, calls)
        self._least_bytes = least_bytes
        self._position = first
        self._pool.sign()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    @contextlib.contextmanager
    def running(
        self,
        *,
        connections: int,
        rate: float = 0,
        collect: Callable[[Exchange], None] | None = None,
    ) -> Iterator[Recording]:
        """Send `rate` requests a second, or as fast as replies come, until the block ends.

        The recording is filled in then. A run with too many exchanges to keep can have
        each passed to `collect` instead.
        """
        self._pool.sign()
        with contextlib.ExitStack() as stack:
            sockets = [stack.enter_context(self._server.connect()) for _ in range(connections)]
            descriptors = [each.fileno() for each in sockets]
            # A pipe would make the generator wait for this process to read it.
            output = stack.enter_context(os.fdopen(os.memfd_create("exchanges"), "w+"))
            arguments = [self._pool.descriptor, self._position, rate, PATIENCE, *descriptors]
            with subprocess.Popen(
                [PROGRAM, *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.PIPE,
                pass_fds=[self._pool.descriptor, *descriptors],
                text=True,
                # Linux may share the cores by session, and each server process has its own.
                start_new_session=True,
            ) as process:
                assert process.stderr
                greeting = process.stderr.readline()
                if rate:
                    make_punctual(process.pid)
                recording = Recording(time.monotonic())
                yield recording
                recording.ended = time.monotonic()
                _, complaint = process.communicate()
            if process.returncode != 0:
                raise RuntimeError(f"the generator failed:\n{greeting}{complaint}")
            output.seek(0)
            collect = collect or recording.exchanges.append
            for line in output:
                collect(self._exchange(line))
                self._position += 1

    def run(self, *, connections: int, seconds: float) -> Recording:
        """Send as fast as replies come."""
        with self.running(connections=connections) as recording:
            time.sleep(seconds)
        return recording

    def _exchange(self, line: str) -> Exchange:
        *times, length, outcome = line.split()
        due, sendable, sent, done = (int(each) / 1e9 for each in times)
        if outcome == "OK" and int(length) < self._least_bytes:
            outcome = "TooShort"
        return Exchange(due, sendable, sent if sent >= 0 else math.inf, done, outcome)
