"""The extension's versions, and what is kept of each released one."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

from cluster import BINDIR, CHECKOUT, LOCAL
from harness import Database

KEPT = CHECKOUT / "test/release/versions"
CONTROL = (CHECKOUT / "dynamo.control").read_text()
CURRENT: str = re.findall(r"^default_version = '(.*)'$", CONTROL, re.M)[0]
CURRENT_SCRIPT = CHECKOUT / f"dynamo--{CURRENT}.sql"
COMMITS = {"1.0": "e5880ca"}


def script_of(version: str) -> Path:
    return KEPT / version / "install.sql"


def dump_of(version: str) -> Path:
    return KEPT / version / "dump.sql"


DUMPED = sorted(path.parent.name for path in KEPT.glob("*/dump.sql"))
FROZEN = sorted(path.parent.name for path in KEPT.glob("*/install.sql"))


def load(db: Database, dump: str) -> None:
    dump = dump.replace("SET COMPRESSION lz4;", f"SET COMPRESSION {db.compression()};")
    db.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", stdin=dump)


def has_source(version: str) -> bool:
    """An archive or a shallow clone lacks the commit."""
    command = ["git", "cat-file", "-e", f"{COMMITS[version]}^{{commit}}"]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, check=False).returncode == 0


def build(version: str, bindir: Path, source: Path, optimized: bool) -> None:
    shutil.rmtree(source, ignore_errors=True)
    source.mkdir()
    source.chmod(0o755)
    archive = subprocess.check_output(["git", "archive", COMMITS[version]], cwd=CHECKOUT)
    subprocess.run(["tar", "--extract"], cwd=source, input=archive, check=True)
    options = [f"PG_CONFIG={(bindir / 'pg_config').resolve()}"]
    options += [] if optimized else ["PG_CFLAGS=-O0 -w"]
    subprocess.run(
        ["make", "--silent", f"--jobs={os.cpu_count()}", "stage", *options],
        cwd=source,
        env={name: value for name, value in os.environ.items() if not name.startswith("MAKE")},
        check=True,
    )
    (source / "complete").touch()


def stage(version: str, bindir: Path = BINDIR, *, optimized: bool = False) -> Path:
    """Build a released version once for that server, and return its own copy's programs.

    Only benchmarks need the release's own compiler options, with which it takes longer to build.
    """
    server = next(part for part in bindir.parts if part.startswith("server-"))
    source = LOCAL / f"{version}-{server}{'-optimized' if optimized else ''}"
    with (LOCAL / f"{version}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests in other processes may want it too
        if not (source / "complete").exists():
            build(version, bindir, source, optimized)
    return (source / ".local/bin").resolve()


if __name__ == "__main__":
    for released in filter(has_source, COMMITS):
        stage(released)
