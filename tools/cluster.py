"""Private PostgreSQL clusters, for `make run`, the tests and the benchmarks.

A cluster runs the server that `make stage` put under .local. It trusts every
connection, so it listens only on a socket in a folder closed to other users.
"""

import contextlib
import hashlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from waiting import wait_until

CHECKOUT = Path(__file__).resolve().parent.parent
LOCAL = (CHECKOUT / ".local").resolve()
BINDIR = (LOCAL / "bin").resolve()
SUPERUSER = "postgres"
PORT = 5432  # only names the socket

# PostgreSQL refuses to run as root.
SERVER_ACCOUNT = "postgres" if os.geteuid() == 0 else None

CRASH = re.compile(r"^.*(?:was terminated by signal|TRAP: |PANIC: |reinitializing).*$", re.M)

Settings = Mapping[str, str | int]


def pg_config(option: str, bindir: Path = BINDIR) -> str:
    return subprocess.check_output([bindir / "pg_config", option], text=True).strip()


def neutral_environment() -> dict[str, str]:
    """The environment, less whatever could lead a program to another cluster."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


def stream_settings(*more_plugins: str, bindir: Path = BINDIR) -> Settings:
    """What streams need. Only recent minor releases have a list of allowed plugins."""
    sample = Path(pg_config("--sharedir", bindir), "postgresql.conf.sample").read_text()
    if "output_plugin_libraries" not in sample:
        return {"wal_level": "logical"}
    plugins = ", ".join(["pgoutput", "test_decoding", "dynamo", *more_plugins])
    return {"wal_level": "logical", "output_plugin_libraries": plugins}


def make_private_folder(path: Path) -> None:
    """Make a folder that only the server's account can enter, or check an old one."""
    with contextlib.suppress(FileExistsError):
        path.mkdir(mode=0o700)
        if SERVER_ACCOUNT:
            shutil.chown(path, SERVER_ACCOUNT, SERVER_ACCOUNT)
    owner = SERVER_ACCOUNT or Path("/proc/self").owner()
    if path.is_symlink() or path.owner() != owner or path.stat().st_mode & 0o077:
        raise RuntimeError(f"{path} is not a private folder of {owner}")


class Cluster:
    """The cluster in a data directory, which need not exist yet."""

    def __init__(self, data: Path, bindir: Path = BINDIR) -> None:
        self.data = data
        self.bindir = bindir
        self.log = data / "server.log"
        # A socket's path is limited to 107 bytes, which a checkout's may exceed.
        self.host = Path("/tmp") / f"dynamo-{hashlib.sha256(bytes(data)).hexdigest()[:12]}"
        self.server_environment: Mapping[str, str] = {}
        self._log_checked = 0

    def create(self, *initdb_options: str) -> None:
        make_private_folder(self.data)
        self._run_as_server(
            "initdb",
            f"--username={SUPERUSER}",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
            "--auth-local=trust",
            "--auth-host=reject",
            *initdb_options,
        )
        self.configure({"shared_preload_libraries": "dynamo", "listen_addresses": ""})

    def create_standby(self, primary: "Cluster") -> None:
        make_private_folder(self.data)
        self._run_as_server(
            "pg_basebackup",
            f"--dbname={primary.conninfo()}",
            f"--pgdata={self.data}",
            "--write-recovery-conf",
            "--checkpoint=fast",
        )
        self.log.unlink()

    def configure(self, settings: Settings) -> None:
        """Change settings, from the next start or reload."""
        with (self.data / "postgresql.conf").open("a") as conf:
            for name, value in settings.items():
                quoted = str(value).replace("\\", "\\\\").replace("'", "''")
                conf.write(f"{name} = '{quoted}'\n")

    def start(self) -> None:
        make_private_folder(self.host)
        try:
            self._run_as_server(
                "pg_ctl", "start", f"--log={self.log}", f"--options=-k {self.host} -p {PORT}"
            )
        except RuntimeError as error:
            tail = self.log.read_text(errors="replace").splitlines()[-20:]
            raise RuntimeError("\n".join([str(error), *tail])) from None

    def stop(self, mode: str = "fast") -> None:
        if self.is_running():
            self._run_as_server("pg_ctl", "stop", f"--mode={mode}")
        shutil.rmtree(self.host, ignore_errors=True)

    def restart(self) -> None:
        self.stop()
        self.start()

    def promote(self) -> None:
        self._run_as_server("pg_ctl", "promote")

    def is_running(self) -> bool:
        if not (self.data / "postmaster.pid").exists():
            return False
        return self._run_as_server("pg_ctl", "status", check=False) == 0

    def postmaster(self) -> int:
        return int((self.data / "postmaster.pid").read_text().split()[0])

    def kill(self) -> None:
        """Send SIGKILL to every process of the server, and wait until they are gone."""
        postmaster = self.postmaster()
        os.kill(postmaster, signal.SIGSTOP)  # or it would start new children
        children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
        pids = [*map(int, children), postmaster]
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not any(Path(f"/proc/{pid}").exists() for pid in pids))

    def new_crashes(self) -> list[str]:
        """The log's reports of crashes since the last call."""
        with self.log.open("rb") as log:
            log.seek(self._log_checked)
            text = log.read().decode(errors="replace")
            self._log_checked = log.tell()
        return CRASH.findall(text)

    def conninfo(self, database: str = "postgres") -> str:
        return f"host={self.host} port={PORT} user={SUPERUSER} dbname={database}"

    def environment(self, database: str = "postgres") -> dict[str, str]:
        """An environment in which client programs connect to this cluster."""
        return neutral_environment() | {
            "PATH": f"{self.bindir}{os.pathsep}{os.environ['PATH']}",
            "PGHOST": str(self.host),
            "PGPORT": str(PORT),
            "PGUSER": SUPERUSER,
            "PGDATABASE": database,
        }

    def _run_as_server(self, program: str, *arguments: str, check: bool = True) -> int:
        result = subprocess.run(
            [self.bindir / program, *arguments],
            env={**neutral_environment(), **self.server_environment, "PGDATA": str(self.data)},
            cwd="/",
            user=SERVER_ACCOUNT,
            group=SERVER_ACCOUNT,
            extra_groups=[] if SERVER_ACCOUNT else None,
            capture_output=True,
            text=True,
            check=False,
        )
        if check and result.returncode != 0:
            raise RuntimeError(f"{program} failed:\n{result.stdout}{result.stderr}")
        return result.returncode


@contextlib.contextmanager
def temporary_cluster(bindir: Path = BINDIR) -> Iterator[Cluster]:
    """A cluster yet to be created, which is stopped and removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="cluster-", dir=LOCAL) as folder:
        Path(folder).chmod(0o755)
        cluster = Cluster(Path(folder) / "data", bindir)
        try:
            yield cluster
        finally:
            cluster.stop("immediate")
