"""Runs a released version's own library, and then today's on the same data directory."""

import contextlib
from collections.abc import Iterator

import pytest

from cluster import BINDIR, Settings, stream_settings, temporary_cluster
from harness import Database, wait_until
from harness.endpoint import free_port
from release.released import CURRENT, has_source, stage

VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'dynamo'"
SETTINGS: Settings = {"fsync": "off", "timezone": "UTC", "max_prepared_transactions": 2}
NO_WORKERS = {"max_worker_processes": 0}
WORKERS = {"max_worker_processes": 16}


@contextlib.contextmanager
def released_cluster(version: str, settings: Settings) -> Iterator[Database]:
    if not has_source(version):
        pytest.skip(f"this checkout lacks the commit of version {version}")
    with temporary_cluster(stage(version)) as cluster:
        cluster.create("--no-sync")
        port = {"dynamo.http_port": free_port()}
        cluster.configure({**stream_settings(), **SETTINGS, **port, **settings})
        cluster.start()
        with contextlib.closing(Database(cluster)) as db:
            yield db
        assert cluster.new_crashes() == []


def restart(db: Database, settings: Settings, mode: str = "fast") -> None:
    db.close()
    db.cluster.stop(mode)
    db.cluster.configure(settings)
    db.cluster.start()


def install_todays_library(db: Database, settings: Settings = WORKERS, mode: str = "fast") -> None:
    db.cluster.bindir = BINDIR
    restart(db, settings, mode)


def wait_for_update(db: Database) -> None:
    def is_updated() -> bool:
        assert "could not update" not in (log := db.cluster.log.read_text()), log
        return bool(db.value(VERSION) == CURRENT)

    wait_until(is_updated)
