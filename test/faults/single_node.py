"""One server, and the ways to crash it."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psycopg

from cluster import (
    CRASH,
    Cluster,
    Settings,
    make_private_folder,
    stream_settings,
    temporary_cluster,
)
from faults import backlog
from faults.client import Fate
from faults.run import Round, Service
from faults.tables import LEDGER, make_item
from faults.verdict import PATIENCE, require
from harness.database import rows
from harness.endpoint import HOST, Endpoint, free_port
from waiting import wait_until

WORKERS = {
    "http": "dynamo http",
    "executor": "dynamo executor",
    "flusher": "dynamo flusher",
    "index": "dynamo upkeep",
    "index-helper": backlog.HELPER,
    "stream": "dynamo stream",
}
CRASHES = (*WORKERS, "backend", "server", "executor-exit")
FULL_DISK = "full-disk"

# The WAL writer would soon save a commit that had been acknowledged too early.
SETTINGS: Settings = {"fsync": "on", "wal_writer_delay": "10s", "dynamo.index_workers": 4}

INTERRUPTED_REQUESTS = 5

DISK_SIZE = "256m"
NO_SPACE = "No space left on device"


@contextlib.contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    options = f"size={DISK_SIZE},mode=755"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "dynamo-faults", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class SingleNode:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.endpoint = Endpoint(cluster)
        self.db = self.endpoint.db
        self.service = Service(self.endpoint.key, (HOST, self.endpoint.port))
        self._log_checked = 0
        backlog.create(self.db)

    def inject(self, kind: str, now: Round) -> str:
        """Returns once the server is back, with a word on what happened."""
        if kind == "executor-exit":
            return self._end_executors(now)
        remark = ""
        backlog.build_up(self.db)
        if kind == FULL_DISK:
            remark = self._fill_disk(now)
        elif kind == "server":
            self.cluster.kill()
            self.cluster.start()
        else:
            self._kill(self._busy_backend() if kind == "backend" else self._worker(kind, now))
        self.db.close()
        wait_until(self._is_up, PATIENCE)
        backlog.check(self.service)
        return remark

    def check_log(self) -> None:
        """For crashes that were not ours."""
        excuses = ("signal 9", "reinitializing", NO_SPACE)
        panicked = False
        for line in CRASH.findall(self._new_log()):
            aborted = panicked and "signal 6" in line
            require(aborted or any(excuse in line for excuse in excuses), f"a crash: {line}")
            panicked |= "PANIC" in line
        self._log_checked = self.cluster.log.stat().st_size

    def _new_log(self) -> str:
        with self.cluster.log.open("rb") as log:
            log.seek(self._log_checked)
            return log.read().decode(errors="replace")

    def _is_up(self) -> bool:
        with contextlib.suppress(psycopg.OperationalError):
            return self.db.value("SELECT true") and self.endpoint.is_healthy()
        return False

    def _worker(self, kind: str, now: Round) -> int:
        query = """SELECT pid FROM pg_stat_activity
                   WHERE %s IN (backend_type, application_name) ORDER BY pid"""
        workers = wait_until(lambda: self.db.sql(query, WORKERS[kind]))
        return int(now.rng.choice(workers)[0])

    def _busy_backend(self) -> int:
        """One with a write that it has not committed, and that the ledger must never show."""
        connection = self.db.connect(autocommit=False)
        rows(connection, "SELECT dynamo_put_item(%s, %s)", LEDGER, make_item("uncommitted", 1))
        return connection.info.backend_pid

    def _kill(self, pid: int) -> None:
        """The postmaster then ends every other process, and recovers from the WAL."""
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: f"(PID {pid}) was terminated by signal 9" in self._new_log(), PATIENCE)
        wait_until(lambda: "reinitializing" in self._new_log(), PATIENCE)

    def _end_executors(self, now: Round) -> str:
        """The server stays up, so it must itself deal with the requests that they had."""
        end = """SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
                 WHERE backend_type = 'dynamo executor'"""
        enough = now.load.fates[Fate.UNKNOWN] + INTERRUPTED_REQUESTS
        ended = 0

        def clients_suffer() -> bool:
            nonlocal ended
            ended += self.db.value(end)
            return now.load.fates[Fate.UNKNOWN] >= enough

        wait_until(clients_suffer, PATIENCE)
        return f"{ended} were ended"

    def _fill_disk(self, now: Round) -> str:
        """A table that cannot grow is an error. WAL that cannot is a panic."""
        ballast = self.cluster.data.parent / "ballast"
        space = os.statvfs(ballast.parent)
        failures = now.load.fates[Fate.UNKNOWN]
        with ballast.open("wb", buffering=0) as file:

            def clients_suffer() -> bool:
                """Also takes whatever space the server has freed."""
                with contextlib.suppress(OSError):
                    while file.write(bytes(space.f_frsize * 256)):
                        pass
                return NO_SPACE in self._new_log() and now.load.fates[Fate.UNKNOWN] > failures

            wait_until(clients_suffer, PATIENCE)
            time.sleep(now.rng.uniform(0.2, 1))
            if now.number % 2:
                wait_until(lambda: clients_suffer() and self._exhaust_wal(), PATIENCE)
        ballast.unlink()

        # A server that could not recover for lack of space has given up.
        def revived() -> bool:
            if not self.cluster.is_running():
                self.cluster.start()
            return self._is_up()

        wait_until(revived, PATIENCE)
        return "the server panicked" if "PANIC" in self._new_log() else "the server stayed up"

    def _exhaust_wal(self) -> bool:
        with contextlib.suppress(psycopg.Error):
            self.db.sql("SELECT pg_switch_wal()")
        return "PANIC" in self._new_log()


@contextlib.contextmanager
def single_node(folder: Path, on_small_disk: bool = False) -> Iterator[SingleNode]:
    """Leaves the server's log in the folder."""
    with temporary_cluster() as cluster, contextlib.ExitStack() as cleanup:
        if on_small_disk:
            home = cluster.data.parent
            make_private_folder(home / "logs")
            cluster.log = home / "logs/server.log"
            cluster.data = home / "disk/data"
            cluster.data.parent.mkdir()
            cleanup.enter_context(small_disk(cluster.data.parent))
        cluster.create("--no-sync", "--wal-segsize=1")
        cluster.configure({**stream_settings(), **SETTINGS, "dynamo.http_port": free_port()})
        cleanup.callback(cluster.stop, "immediate")
        cluster.start()
        cleanup.callback(shutil.copy, cluster.log, folder)
        node = SingleNode(cluster)
        cleanup.callback(node.db.close)
        yield node
