"""Load over HTTP: wrk sends requests that were signed beforehand.

A load is a list of Calls, so any mix of operations and any skew of keys is just
another list. For two loads at once, run each on a thread of its own.
"""

import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from bench.measure import cpu_seconds
from bench.servers import Server, encoded
from harness.endpoint import AccessKey, Request

SCRIPT = Path(__file__).with_suffix(".lua")
TIMEOUT = 10

# A signature lasts for 15 minutes, so a run may take up to 11.
SIGN_AGAIN_AFTER = 4 * 60


@dataclass(frozen=True)
class Call:
    """outcome is OK for status 200, or else the exception that must come with status 400."""

    operation: str
    body: Any
    outcome: str = "OK"
    key: AccessKey | None = None

    @cached_property
    def data(self) -> bytes:
        return encoded(self.body)

    def request(self, server: Server) -> Request:
        return server.signed(self.operation, self.data, self.key)


@dataclass(frozen=True)
class Ping(Call):
    """`GET /`, which needs no signature and does not touch the database."""

    operation: str = "GET /"
    body: Any = b""

    def request(self, server: Server) -> Request:
        return Request({"host": urlsplit(server.url).netloc}, method="GET")


@dataclass(frozen=True)
class Run:
    """Times are in microseconds. cpu is the server's for one request, where we can see it."""

    requests: int
    rate: float
    p50: float
    p99: float
    cpu: float | None


class Pool:
    """Signed calls in a file, each after a line with its length, for another program to send."""

    def __init__(self, server: Server, calls: Sequence[Call]) -> None:
        self._server = server
        self._calls = calls
        self._signed_at = float("-inf")
        # Writing a file back to disk would disturb the servers' flushes.
        self.descriptor = os.memfd_create("pool")

    def close(self) -> None:
        os.close(self.descriptor)

    def sign(self) -> None:
        """Sign the calls, unless their signatures are still fresh."""
        if time.monotonic() - self._signed_at < SIGN_AGAIN_AFTER:
            return
        self._signed_at = time.monotonic()
        with Path(f"/dev/fd/{self.descriptor}").open("wb") as file:
            for call in self._calls:
                request = bytes(call.request(self._server))
                file.write(b"%d\n%b" % (len(request), request))


class Load:
    """Calls to a server, sent in order and in a circle. Each run goes on from the last.

    A reply of status 200 with a body of under least_bytes is a failure, so that
    a read which finds nothing cannot pass for a fast one. So is a batch that leaves
    anything unprocessed.

    Handing each reply to Lua takes a quarter of the machine's rate. So if all
    must succeed, only the first run does that; the rest check wrk's totals.

    catch_up waits for the work that a run has left to the server's background.
    Its time counts against the run's rate and CPU.
    """

    def __init__(
        self,
        server: Server,
        calls: Sequence[Call],
        least_bytes: int = 0,
        catch_up: Callable[[], None] | None = None,
    ) -> None:
        self.server = server
        self.sent = 0
        self.answered = 0
        self._calls = calls
        self._all_succeed = all(call.outcome == "OK" for call in calls)
        self._least_bytes = least_bytes
        self._catch_up = catch_up
        self._pool = Pool(server, calls)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def sign(self) -> None:
        """Sign the calls if that is due. run() does so too, which takes some seconds."""
        self._pool.sign()

    def run(self, *, connections: int, seconds: int, rate: float = 0, limit: int = 0) -> Run:
        """Send as fast as replies come, or `rate` requests a second; end early after `limit`."""
        self.sign()
        by_totals = self.sent > 0 and not limit and self._all_succeed
        command = [
            "wrk",
            "--threads=1",
            f"--connections={connections}",
            f"--duration={seconds}",
            f"--timeout={TIMEOUT}",
            f"--script={SCRIPT}",
            self.server.url,
            "--",
            f"/dev/fd/{self._pool.descriptor}",
            *map(str, [self.sent, self._least_bytes, limit, rate]),
            "totals" if by_totals else "each",
        ]
        pid = self.server.pid
        cpu_before = cpu_seconds(pid) if pid else 0
        output = subprocess.check_output(
            command, pass_fds=[self._pool.descriptor], errors="replace"
        )
        report = json.loads(output.splitlines()[-1])
        elapsed = report["duration"] / 1e6
        if self._catch_up:
            self._catch_up()
            elapsed += time.monotonic() - report["ended"] / 1e3
        cpu = cpu_seconds(pid) - cpu_before if pid else None

        if by_totals:
            report["outcomes"] = self._outcomes_from_totals(report)
        if problem := self._problem(report, connections):
            raise RuntimeError(f"{self.server.name}: {problem}\n{output}")
        self.sent += report["sent"]
        requests = sum(report["outcomes"].values())
        self.answered += requests
        return Run(
            requests,
            requests / elapsed,
            report["p50"],
            report["p99"],
            None if cpu is None else cpu / requests * 1e6,
        )

    def _outcomes_from_totals(self, report: Any) -> dict[str, int]:
        if report["bytes"] < report["replies"] * self._least_bytes:
            return {"TooShort": report["replies"]}
        return {"OK": report["replies"] - report["refused"], "Refused": report["refused"]}

    def _problem(self, report: Any, connections: int) -> str | None:
        """wrk does not say which request a reply answers, so outcomes are compared in total."""
        received = Counter(report["outcomes"])
        sent = range(self.sent, self.sent + report["sent"])
        due = Counter(self._calls[i % len(self._calls)].outcome for i in sent)
        if unexpected := received - due:
            return f"unexpected replies: {dict(unexpected)}"
        # Each connection may have been waiting for one reply when the run ended.
        if report["lost"] or not received or len(sent) - received.total() > connections:
            return "some requests got no reply"
        return None
