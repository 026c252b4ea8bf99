"""A stock server needs no tuning, because dynamo raises the defaults that it depends on."""

import contextlib

from harness import Database
from harness.streams import streamed_table
from harness.values import S

RAISED = {
    "max_worker_processes": "128",
    "max_locks_per_transaction": "256",
    "max_replication_slots": "64",
    "max_wal_senders": "32",
    "max_logical_replication_workers": "32",
}


def shown(cluster):
    with contextlib.closing(Database(cluster)) as db:
        return dict(db.sql("SELECT name, setting FROM pg_settings WHERE name = ANY(%s)", [*RAISED]))


def test_streams_fit_beside_the_slots_that_postgresql_allows(make_cluster):
    with contextlib.closing(Database(make_cluster())) as db:
        db.sql("CREATE EXTENSION dynamo")
        db.sql("SELECT pg_create_physical_replication_slot('s' || n) FROM generate_series(1, 10) n")
        table, stream = streamed_table(db, "Things")
        table.put({"id": S("a")})
        assert len(stream.take(1)) == 1
        assert shown(db.cluster) == shown(make_cluster(standby_of=db.cluster)) == RAISED


def test_configured_values_are_left_alone(make_cluster):
    cluster = make_cluster({"wal_level": "minimal", "max_wal_senders": 0})
    assert shown(cluster) == RAISED | {"max_wal_senders": "0"}
