"""A few processes serve many databases, get out of the way, and come back."""

import contextlib

import pytest

from harness import Database, wait_until
from harness.indexes import (
    BY_GROUP,
    attach_trigger,
    create_indexed,
    frozen,
    grouped,
    index_contents,
    index_relation,
    index_status,
    insert_grouped,
    settle,
)


def pids(db, kind):
    """A worker that is still connecting has no database, and nor has the launcher."""
    query = """SELECT pid FROM pg_stat_activity WHERE %s IN (backend_type, application_name)
               AND (datname = current_database() OR backend_type = 'dynamo launcher')"""
    return [pid for [pid] in db.sql(query, f"dynamo {kind}")]


def arrives(table, count):
    """Unlike dynamo_wait_for_indexes(), this does not ask for a worker."""
    wait_until(lambda: len(index_contents(table, BY_GROUP)) == count)


def keep_worker_busy(db):
    table = create_indexed(db, "Endless", {"id": "N"}, BY_GROUP)
    attach_trigger(db, index_relation(db, table, BY_GROUP), "PERFORM pg_sleep(0.02)")
    insert_grouped(db.connection, table, range(3000))
    wait_until(lambda: index_status(table, BY_GROUP, "queued") < 3000)
    return table


@pytest.fixture
def make_database():
    with contextlib.ExitStack() as databases:

        def make(admin, name, template="template0"):
            admin.sql(f"CREATE DATABASE {name} TEMPLATE {template}")
            db = databases.enter_context(contextlib.closing(Database(admin.cluster, name)))
            db.sql("CREATE EXTENSION IF NOT EXISTS dynamo")
            return db

        yield make


def test_one_process_serves_many_databases(make_cluster, make_database):
    settings = {"max_worker_processes": 2, "max_logical_replication_workers": 0}
    with contextlib.closing(Database(make_cluster(settings))) as admin:
        databases = [make_database(admin, f"tenant{i}") for i in range(4)]
    tables = [create_indexed(db, "Small", {"id": "N"}, BY_GROUP) for db in databases]
    with contextlib.ExitStack() as locks:
        for db, table in zip(databases, tables, strict=True):
            locks.enter_context(frozen(db, table, BY_GROUP))
            table.put(grouped(0))
        admin.cluster.restart()

    tables = [table.on(db.connect()) for db, table in zip(databases, tables, strict=True)]
    for table in tables:
        arrives(table, 1)

    databases[0].close()
    keep_worker_busy(databases[0])
    for table in tables[1:]:
        table.put(grouped(1))
    for table in tables[1:]:
        arrives(table, 2)


def test_running_out_of_processes_is_reported(make_cluster):
    cluster = make_cluster({"max_worker_processes": 1, "max_logical_replication_workers": 0})
    wait_until(lambda: "dynamo is out of background worker slots" in cluster.log.read_text())
    assert "Increase max_worker_processes" in cluster.log.read_text()


def test_busy_worker_lets_its_database_be_copied_and_dropped(module_db, make_database):
    original = make_database(module_db, "index_original")
    table = keep_worker_busy(original)
    original.close()

    copy = make_database(module_db, "index_copy", template="index_original")
    queued = index_status(table.on(original.connection), BY_GROUP, "queued")
    wait_until(lambda: index_status(table.on(original.connection), BY_GROUP, "queued") < queued)
    original.close()
    module_db.sql("DROP DATABASE index_original")

    copy.sql("DROP FUNCTION attached CASCADE")
    arrives(table.on(copy.connection), 3000)
    copy.close()
    module_db.sql("DROP DATABASE index_copy")


def test_killed_worker_and_launcher_come_back(db):
    table = keep_worker_busy(db)
    for kind in "upkeep", "launcher", "upkeep":
        [pid] = wait_until(lambda kind=kind: pids(db, kind))
        assert db.value("SELECT pg_terminate_backend(%s)", pid)
        wait_until(lambda kind=kind, pid=pid: pids(db, kind) not in ([], [pid]))
    db.sql("DROP FUNCTION attached CASCADE")
    arrives(table, 3000)


def test_worker_comes_back_after_a_cancelled_start(db):
    table = create_indexed(db, "Cancelled", {"id": "N"}, BY_GROUP)
    waiting = """SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
                 WHERE relation = 'dynamo_internal.format'::regclass AND NOT granted
                 AND application_name = 'dynamo upkeep' AND datname = current_database()"""
    with frozen(db, table, BY_GROUP) as holder:
        table.put(grouped(0))
        [first] = wait_until(lambda: pids(db, "upkeep"))
        holder.execute("LOCK dynamo_internal.format")
        db.sql("SELECT pg_terminate_backend(%s, 10000)", first)
        [[second]] = wait_until(lambda: db.sql(waiting))
        db.sql("SELECT pg_cancel_backend(%s)", second)
        wait_until(lambda: second not in pids(db, "upkeep"))
    arrives(table, 1)


def test_worker_ignores_the_databases_defaults(db):
    table = create_indexed(db, "Defaults", {"id": "N"}, BY_GROUP)
    for setting in (
        "default_transaction_read_only = on",
        "default_transaction_isolation = serializable",
    ):
        db.sql(f"ALTER DATABASE {db.name} SET {setting}")
    for pid in pids(db, "upkeep"):
        db.sql("SELECT pg_terminate_backend(%s, 10000)", pid)
    table.put(grouped(0))
    settle(table, "10 s")
