"""The replication slot: when it exists, and what happens when it is lost."""

import contextlib
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import stream_settings
from harness import Database, wait_until
from harness.errors import refused
from harness.internals import STREAM_POSITION
from harness.memory import peak_megabytes
from harness.standbys import paused
from harness.streams import (
    TRIMMED,
    Stream,
    changes,
    latest_stream,
    specification,
    stream_worker,
    streamed_table,
)
from harness.tables import Table, create_table
from harness.values import S

A, B = {"id": S("a")}, {"id": S("b")}
SLOTS = "SELECT count(*) FROM pg_replication_slots WHERE database = %s"


def set_system(db, name, value):
    db.sql(f"ALTER SYSTEM SET {name} = '{value}'")
    db.sql("SELECT pg_reload_conf()")
    wait_until(lambda: db.value(f"SHOW {name}") == value)


def test_errors_name_the_setting(make_db):
    db = make_db({"wal_level": "replica", "max_replication_slots": 1})
    with refused("wal_level"):
        streamed_table(db, "Orders")
    create_table(db, "Plain", {"id": "S"}).put(A)

    db.cluster.configure({"wal_level": "logical"})
    db.cluster.restart()
    db.close()
    db.sql("SELECT pg_create_physical_replication_slot('other')")
    with refused("max_replication_slots", "ZD007"):
        streamed_table(db, "Orders")
    if "output_plugin_libraries" in stream_settings():
        set_system(db, "output_plugin_libraries", "pgoutput")
        with refused("output_plugin_libraries"):
            streamed_table(db, "Orders")


def test_the_slot_exists_only_while_needed(db):
    table = create_table(db, "Orders", {"id": "S"})
    with refused("already written"), db.connection.transaction():
        table.put(A)
        table.call("UpdateTable", StreamSpecification=specification())
    assert db.value(SLOTS, db.name) == 0

    # The slot waits for every transaction that has written.
    writer = db.connect(autocommit=False)
    table.on(writer).put(A)
    with ThreadPoolExecutor() as pool:
        enabling = pool.submit(
            table.on(db.connect()).call, "UpdateTable", StreamSpecification=specification()
        )
        wait_until(lambda: db.value("SELECT count(*) FROM pg_locks WHERE NOT granted") == 2)
        writer.commit()
        enabling.result()
    stream = latest_stream(table)
    table.put(B)
    assert db.sql("SELECT retained_bytes > 0 FROM dynamo_stream_slot") == [(True,)]

    table.call("UpdateTable", StreamSpecification=specification(None))
    wait_until(lambda: db.value(SLOTS, db.name) == 0)
    assert changes(stream.take(1)) == [("INSERT", None, B)]


def test_drop_extension_and_database(db):
    streamed_table(db, "Orders")
    db.sql("DROP EXTENSION dynamo CASCADE")
    db.sql("CREATE EXTENSION dynamo")
    table, stream = streamed_table(db, "Orders")
    table.put(A)
    assert changes(stream.take(1)) == [("INSERT", None, A)]
    db.sql("DROP EXTENSION dynamo CASCADE")
    wait_until(lambda: db.value(SLOTS, db.name) == 0)

    db.sql("CREATE DATABASE doomed")
    with contextlib.closing(Database(db.cluster, "doomed")) as doomed:
        doomed.sql("CREATE EXTENSION dynamo")
        streamed_table(doomed, "Orders")
    db.sql("DROP DATABASE doomed")
    assert db.value(SLOTS, "doomed") == 0


def assert_broken_after_a(db, table, stream):
    wait_until(lambda: latest_stream(table) != stream)
    page = stream.page(stream.iterator())
    assert changes(page["Records"]) == [("INSERT", None, A)]
    with refused("broken", TRIMMED):
        stream.page(page["NextShardIterator"])
    with refused("broken", TRIMMED):
        after = page["Records"][0]["dynamodb"]["SequenceNumber"]
        db.sql("SELECT dynamo_stream_records(%s, %s)", stream.arn, after)
    statuses = db.sql("SELECT status FROM dynamo_streams ORDER BY created_at")
    assert statuses == [("BROKEN",), ("ENABLED",)]

    table.delete(B)
    assert changes(latest_stream(table).take(1)) == [("REMOVE", B, None)]


@pytest.mark.parametrize(
    "damage",
    ["pg_drop_replication_slot(slot_name)", "pg_replication_slot_advance(slot_name, 'F/0')"],
    ids=["dropped", "advanced"],
)
def test_a_lost_slot_breaks_the_stream(db, damage):
    table, stream = streamed_table(db, "Orders")
    table.put(A)
    stream.take(1)

    # The lock keeps this worker from logging the write, and the next from starting.
    with db.connection.transaction():
        db.sql(f"LOCK {STREAM_POSITION}")
        table.on(db.connect()).put(B)
        db.sql("SELECT pg_terminate_backend(%s, 30000)", stream_worker(db))
        db.sql(f"SELECT {damage} FROM dynamo_stream_slot")
    assert_broken_after_a(db, table, stream)


def test_an_invalidated_slot_breaks_the_stream(make_db):
    db = make_db({"max_slot_wal_keep_size": "16MB"})
    table, stream = streamed_table(db, "Orders")
    table.put(A)
    stream.take(1)

    with db.connect().transaction() as blocker:
        blocker.connection.execute(f"LOCK {STREAM_POSITION}")
        table.put(B)
        for _ in range(3):
            db.sql("SELECT pg_logical_emit_message(true, 'filler', ''), pg_switch_wal()")
        db.sql("CHECKPOINT")
        assert db.value("SELECT wal_status FROM dynamo_stream_slot") == "lost"
    assert_broken_after_a(db, table, stream)


def test_a_restored_table_starts_a_new_stream(db, empty_db, tmp_path):
    table, stream = streamed_table(db, "Orders")
    table.put(A)
    db.sql("SELECT dynamo_grant_stream('Orders', 'pg_monitor')")
    db.run("pg_dump", "--format=custom", f"--file={tmp_path / 'dump'}")
    empty_db.run("pg_restore", "--jobs=2", f"--dbname={empty_db.name}", tmp_path / "dump")

    restored = Table(empty_db.connection, "Orders", ("id",))
    wait_until(lambda: empty_db.sql("SELECT readers FROM dynamo_streams") == [(["pg_monitor"],)])
    with refused("not found", "ZD003"):
        stream.on(empty_db.connection).describe()
    restored.delete(A)
    assert changes(latest_stream(restored).take(1)) == [("REMOVE", A, None)]


def test_a_database_can_be_dropped_while_its_stream_starts(make_db):
    admin = make_db({})
    for number in range(10):
        admin.sql("CREATE DATABASE brief")
        with contextlib.closing(Database(admin.cluster, "brief")) as db:
            db.sql("CREATE EXTENSION dynamo")
            streamed_table(db, "Orders")
        # The sooner it is dropped, the less far the worker has got.
        admin.sql("SELECT pg_sleep(%s)", number / 500)
        admin.sql("DROP DATABASE brief")
    assert not admin.sql("SELECT FROM pg_replication_slots")


def test_dropping_a_database_does_not_wait_for_ever_for_a_stuck_worker(make_db):
    admin = make_db({})
    admin.sql("CREATE DATABASE stuck")
    with contextlib.closing(Database(admin.cluster, "stuck")) as db:
        db.sql("CREATE EXTENSION dynamo")
        streamed_table(db, "Orders")
        worker = stream_worker(db)
    idle = "SELECT FROM pg_stat_activity WHERE pid = %s AND wait_event = 'Extension'"
    wait_until(lambda: admin.sql(idle, worker))
    admin.sql("SET statement_timeout = '1min'")
    with paused([worker]), refused("used by an active logical replication slot", "55006"):
        admin.sql("DROP DATABASE stuck")
    admin.sql("DROP DATABASE stuck")


def test_trimming(make_db):
    db = make_db({"dynamo.stream_retention": "1s"})
    size = """SELECT sum(pg_relation_size(oid)) FROM pg_class
              WHERE relname LIKE 'stream_log_%' AND relkind = 'r'"""
    table, stream = streamed_table(db, "Orders")
    iterator = stream.iterator()
    table.put(A)
    first = stream.take(1)[0]["dynamodb"]["SequenceNumber"]
    assert db.value(size) > 0

    wait_until(lambda: db.value(size) == 0)
    with refused("past the oldest", TRIMMED):
        stream.page(iterator)
    with refused("past the oldest", TRIMMED):
        stream.iterator("AT_SEQUENCE_NUMBER", SequenceNumber=first)

    db.cluster.restart()
    db.close()
    table, stream = table.on(db.connection), stream.on(db.connection)
    table.put(B)
    [record] = stream.take(1, stream.iterator("AFTER_SEQUENCE_NUMBER", SequenceNumber=first))
    assert int(record["dynamodb"]["SequenceNumber"]) == int(first) + 1

    table.call("DeleteTable")
    wait_until(lambda: db.call("ListStreams", {}) == {"Streams": []})


def test_records_wait_for_the_synchronous_standby(make_db, make_cluster):
    db = make_db({"synchronous_commit": "local"})
    standby = make_cluster(standby_of=db.cluster)
    table, stream = streamed_table(db, "Orders")
    set_system(db, "synchronous_standby_names", "*")
    wait_until(lambda: db.sql("SELECT sync_state FROM pg_stat_replication") == [("sync",)])
    standby.stop()

    before = db.value("SELECT pg_current_wal_insert_lsn()")
    table.put(A)
    worker = stream_worker(db)
    waiting = "SELECT wait_event = 'SyncRep' FROM pg_stat_activity WHERE pid = %s"
    wait_until(lambda: db.value(waiting, worker))
    db.sql("SELECT pg_cancel_backend(%s)", worker)
    assert stream.page(stream.iterator())["Records"] == []
    assert db.value("SELECT confirmed_flush_lsn <= %s FROM pg_replication_slots", before)

    standby.start()
    records = stream.take(1)
    with contextlib.closing(Database(standby)) as replica:
        assert Stream(replica.connection, stream.arn).take(1) == records


def test_a_huge_transaction_needs_bounded_memory(make_db):
    """150 MB of items."""
    db = make_db({"logical_decoding_work_mem": "4MB", "shared_buffers": "16MB"})
    table, stream = streamed_table(db, "Orders")
    table.put(A)
    stream.take(1)
    worker = stream_worker(db)
    before = peak_megabytes(worker)
    db.sql("""SELECT count(dynamo_put_item('Orders',
                  jsonb_build_object('id', g::text, 'v', repeat('x', 1500)), plain => true))
              FROM generate_series(1, 100000) g""")
    arrived = "SELECT count(*) = 2 FROM dynamo_stream_records('Orders', max_records => 2)"
    wait_until(lambda: db.value(arrived), 120)
    assert db.value("SELECT count(*) FROM dynamo_stream_records('Orders')") == 100_001
    assert peak_megabytes(worker) < before + 50


def test_writers_do_not_hurry_a_failing_worker(make_db):
    """As on a full disk, where each commit would otherwise start another process."""
    db = make_db({})
    table, stream = streamed_table(db, "Orders")
    stream_worker(db)
    position = f"ALTER TABLE {STREAM_POSITION}"
    began = time.monotonic()
    db.sql(f"{position} ADD CONSTRAINT jam CHECK (false) NOT VALID")

    written = 0
    while len(re.findall(r'"dynamo worker" .* exit code 1', db.cluster.log.read_text())) < 5:
        table.put({"id": S(f"{written}")})
        written += 1
    assert time.monotonic() - began > 2
    assert db.cluster.log.read_text().count('violates check constraint "jam"') == 1
    assert '"jam"' in db.value("SELECT error FROM dynamo_task_errors WHERE task = 'stream'")

    db.sql(f"{position} DROP CONSTRAINT jam")
    assert len(stream.take(written)) == written
    wait_until(lambda: not db.sql("TABLE dynamo_task_errors"))


def test_a_deadlock_over_making_the_slot_ends(db):
    """The slot waits for a writer, which waits for the transaction that wants the slot."""
    table = create_table(db, "Orders", {"id": "S"})
    enabler, writer = db.connect(autocommit=False), db.connect(autocommit=False)
    for connection in (enabler, writer):  # so that the worker is the one to give way
        connection.execute("SET deadlock_timeout = '1h'; SET statement_timeout = '60s'")
    enabler.execute("SELECT pg_advisory_xact_lock(1)")
    table.on(writer).put(A)
    writer_pid = writer.info.backend_pid
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(writer.execute, "SELECT pg_advisory_xact_lock(1)")
        wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", writer_pid))
        with refused("see the server's log", "ZD007"):
            table.on(enabler).call("UpdateTable", StreamSpecification=specification())
        waiting.result()
    writer.commit()

    table.call("UpdateTable", StreamSpecification=specification())
    table.put(B)
    assert changes(latest_stream(table).take(1)) == [("INSERT", None, B)]
