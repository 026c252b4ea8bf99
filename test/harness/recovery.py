"""Copies of a server that are restored from its base backups."""

import contextlib
import shutil
import subprocess
from collections.abc import Iterator

from cluster import Cluster, Settings, make_private_folder, temporary_cluster
from harness.database import Database
from waiting import wait_until


@contextlib.contextmanager
def base_backup(live: Cluster) -> Iterator[Cluster]:
    """It has no signal file, and is not running."""
    with temporary_cluster() as copy:
        copy.create_standby(live)
        (copy.data / "standby.signal").unlink()
        (copy.data / "postgresql.auto.conf").write_text("")
        copy.configure({"dynamo.http_port": 0})
        yield copy


def recover(copy: Cluster, live: Database, target: Settings, signal: str = "recovery") -> None:
    """Start the backup, and replay the live server's WAL, which needs a wal_keep_size."""
    live.sql("SELECT pg_switch_wal()")
    archive = copy.data.with_name("archive")
    shutil.rmtree(archive, ignore_errors=True)
    make_private_folder(archive)
    segments = (live.cluster.data / "pg_wal").glob("0*")  # not the server's temporary files
    subprocess.run(["cp", "-a", *segments, archive], check=True)
    (copy.data / f"{signal}.signal").touch()
    copy.configure(
        {"restore_command": f"cp {archive}/%f %p", "recovery_target_action": "promote", **target}
    )
    copy.start()
    with contextlib.closing(Database(copy)) as db:
        wait_until(lambda: not db.value("SELECT pg_is_in_recovery()"))
