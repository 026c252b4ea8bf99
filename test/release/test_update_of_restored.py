"""Which restores are still on hold after the update from a version that had no holds."""

import contextlib

from harness import Database
from harness.check import problems
from harness.recovery import base_backup, recover
from release.updating import WORKERS, install_todays_library, released_cluster, wait_for_update


def is_held(db):
    wait_for_update(db)
    return any(problem.startswith("hold") for problem in problems(db))


def test_only_a_restore_under_todays_library_is_held():
    target = {"recovery_target_name": "here"}
    with (
        released_cluster("1.0", {**WORKERS, "wal_keep_size": "256MB"}) as live,
        base_backup(live.cluster) as earlier,
        base_backup(live.cluster) as today,
    ):
        live.sql("CREATE EXTENSION dynamo")
        live.sql("SELECT pg_create_restore_point('here')")

        earlier.bindir = live.cluster.bindir
        recover(earlier, live, target)
        with contextlib.closing(Database(earlier)) as db:
            install_todays_library(db)
            assert not is_held(db)

        recover(today, live, target)
        with contextlib.closing(Database(today)) as db:
            assert is_held(db)
