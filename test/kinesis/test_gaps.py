"""A destination stops at a gap, and says so."""

import contextlib

from harness import Database, wait_until
from harness.check import problems
from harness.dumps import dump, only, restore
from harness.errors import refused
from harness.internals import STREAM_POSITION
from harness.kinesis import await_status, described, disable, enable, ids, shown
from harness.recovery import base_backup
from harness.remote import Reply
from harness.streams import specification, stream_worker
from harness.tables import create_table
from harness.values import S


def put(table, name):
    table.put({"id": S(name)})


def assert_broken(db, table, reason):
    await_status(db, "BROKEN")
    destination = described(table)
    assert destination["DestinationStatus"] == "DISABLED"
    assert reason in destination["DestinationStatusDescription"]
    assert any("table Orders is BROKEN" in problem for problem in problems(db))
    assert 'dynamo_kinesis_broken{table="Orders"} 1' in db.value("SELECT dynamo_metrics()")


def test_either_stream_waits_for_a_writer_to_a_partition(db, orders):
    """While the other stream is open, no partition's replica identity has to change."""

    def set_stream(view):
        orders.call("UpdateTable", StreamSpecification=specification(view))

    def run_after_waiting(change):
        with db.connect(autocommit=False) as writer:
            writer.execute(f"DELETE FROM {partition}")
            with refused("lock timeout", "55P03"), db.connection.transaction():
                db.sql("SET LOCAL lock_timeout = '20ms'")
                change()
            writer.rollback()
        change()

    put(orders, "a")
    partition = db.value("""SELECT tableoid::regclass::text FROM dynamo."Orders" """)
    set_stream("KEYS_ONLY")
    run_after_waiting(lambda: enable(orders))
    run_after_waiting(lambda: set_stream(None))
    run_after_waiting(lambda: set_stream("KEYS_ONLY"))
    run_after_waiting(lambda: disable(orders))


def test_a_lost_slot(db, orders, kinesis):
    enable(orders)
    put(orders, "a")
    kinesis.take(1)

    # The lock keeps this worker from logging the write, and the next from starting.
    with db.connection.transaction():
        db.sql(f"LOCK {STREAM_POSITION}")
        put(orders.on(db.connect()), "lost")
        db.sql("SELECT pg_terminate_backend(%s, 30000)", stream_worker(db))
        db.sql("SELECT pg_drop_replication_slot(slot_name) FROM dynamo_stream_slot")
    assert_broken(db, orders, "its stream broke")
    put(orders, "after the gap")
    enable(orders)
    put(orders, "b")
    assert ids(kinesis.take(2)) == ["a", "b"]


def test_a_crash_and_a_backup_lose_nothing_but_expiry_does(make_db, kinesis):
    db = make_db({})
    kinesis.serve(db)
    kinesis.fault = lambda _: Reply(503)
    orders = create_table(db, "Orders", {"id": "S"})
    enable(orders)
    put(orders, "a")
    await_status(db, "RETRYING")

    with base_backup(db.cluster) as copy, contextlib.closing(Database(copy)) as restored:
        db.cluster.stop("immediate")
        kinesis.fault = lambda _: None
        copy.start()
        wait_until(lambda: "is broken" in copy.log.read_text())
        assert (shown(restored, "status"), kinesis.events()) == ("HELD", [])
        restored.sql("SELECT dynamo_release_hold()")
        await_status(restored, "BROKEN")
        assert ids(kinesis.events()) == ["a"]
    kinesis.events().clear()

    db.cluster.start()
    db.close()
    orders = orders.on(db.connection)
    kinesis.take(1)

    kinesis.fault = lambda _: Reply(503)
    put(orders, "expired")
    await_status(db, "RETRYING")
    db.sql("ALTER SYSTEM SET dynamo.stream_retention = '1s'")
    db.cluster.restart()
    db.close()
    orders = orders.on(db.connection)
    assert_broken(db, orders, "expired before they were sent")
    kinesis.fault = lambda _: None
    put(orders, "after the gap")
    enable(orders)
    put(orders, "b")
    assert ids(kinesis.take(2)) == ["a", "b"]

    disable(orders)
    wait_until(lambda: described(orders) is None)


def test_a_restore(db, empty_db, orders, kinesis, tmp_path):
    older = dump(db, tmp_path / "older", *only("Orders"))
    enable(orders)
    put(orders, "a")
    kinesis.take(1)

    restore(empty_db, dump(db, tmp_path / "whole"))
    copy = orders.on(empty_db.connection)
    put(copy, "in the copy")
    assert_broken(empty_db, copy, "restored from a dump")
    assert empty_db.sql("TABLE dynamo_stream_slot") == []
    disable(copy)
    assert described(copy) is None

    # This dump knows of no destination, but its table replaces one that had it.
    restore(db, older, "--clean")
    assert_broken(db, orders, "restored from a dump")
    enable(orders)
    put(orders, "b")
    assert ids(kinesis.take(2)) == ["a", "b"]
    assert shown(db, "status") == "ACTIVE"
