"""A write to a table that is due a new stream waits for it, and so is in it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Database, wait_until
from harness.dumps import dump, restore
from harness.errors import refused
from harness.internals import STREAM_POSITION
from harness.streams import changes, latest_stream, specification, stream_worker, streamed_table
from harness.tables import Table, create_table
from harness.values import S

A, B = {"id": S("a")}, {"id": S("b")}
WAITING = "SELECT count(*) FROM pg_locks WHERE locktype = 'object' AND mode = 'ShareLock'"

WRITES = {
    'SELECT dynamo_delete_item(\'Events\', \'{"id": {"S": "a"}}\')': ("REMOVE", A, None),
    'DELETE FROM dynamo."Events"': ("REMOVE", A, None),
    """INSERT INTO dynamo."Events" VALUES ('b', '{"id": {"S": "b"}}')""": ("INSERT", None, B),
}


@pytest.fixture(scope="module")
def archive(module_db, tmp_path_factory):
    streamed_table(module_db, "Events")[0].put(A)
    return dump(module_db, tmp_path_factory.mktemp("streams") / "dump")


def events(db):
    return Table(db.connection, "Events", ("id",))


@contextlib.contextmanager
def no_new_slot(db):
    """A slot is made only when every transaction that has written is over."""
    with contextlib.closing(Database(db.cluster)) as other, other.connection.transaction():
        other.sql("SELECT pg_current_xact_id()")
        yield


@pytest.mark.parametrize("write", WRITES, ids=["request", "delete", "insert"])
def test_a_write_straight_after_a_restore(archive, empty_db, write):
    with ThreadPoolExecutor() as pool:
        with no_new_slot(empty_db):
            restore(empty_db, archive)
            writing = pool.submit(empty_db.connect().execute, write)
            wait_until(lambda: writing.done() or empty_db.value(WAITING))
            assert not writing.done()
        writing.result()
    assert changes(latest_stream(events(empty_db)).take(1)) == [WRITES[write]]


def test_resuming_a_subscription_straight_after_a_restore(db, empty_db, tmp_path):
    streamed_table(db, "Events")
    db.sql("CREATE FUNCTION ignore(jsonb) RETURNS void LANGUAGE sql AS ''")
    db.sql("SELECT dynamo_subscribe('Events', 'feed', 'ignore')")
    archive = dump(db, tmp_path / "dump")
    resume = "SELECT dynamo_resume_subscription('Events', 'feed', function => 'ignore')"
    with ThreadPoolExecutor() as pool:
        with no_new_slot(empty_db):
            restore(empty_db, archive)
            with refused("timed out waiting", "55P03"), empty_db.connection.transaction():
                empty_db.sql("SET LOCAL lock_timeout = '20ms'")
                empty_db.sql(resume)
            resuming = pool.submit(empty_db.connect().execute, resume)
            wait_until(lambda: resuming.done() or empty_db.value(WAITING))
        resuming.result()
    assert empty_db.value("SELECT status FROM dynamo_subscriptions") == "ACTIVE"


def test_the_wait_is_bounded_and_spares_readers(archive, empty_db):
    with no_new_slot(empty_db):
        restore(empty_db, archive)
        assert events(empty_db).scan() == [A]
        with refused("timed out waiting", "55P03"), empty_db.connection.transaction():
            empty_db.sql("SET LOCAL lock_timeout = '20ms'")
            events(empty_db).put(B)
        with refused("until this transaction ends", "55P03"), empty_db.connection.transaction():
            create_table(empty_db, "Other", {"id": "S"})
            events(empty_db).put(B)


def test_a_write_straight_after_the_slot_is_lost(db):
    """pg_upgrade leaves a database in this state."""
    table, stream = streamed_table(db, "Events")
    with ThreadPoolExecutor() as pool:
        with db.connection.transaction():
            db.sql(f"LOCK {STREAM_POSITION}")
            db.sql("SELECT pg_terminate_backend(%s, 30000)", stream_worker(db))
            db.sql("SELECT pg_drop_replication_slot(slot_name) FROM dynamo_stream_slot")
            writer = db.connect()
            writing = pool.submit(table.on(writer).put, B)
            blocked = "SELECT pg_blocking_pids(%s) <> '{}'"
            wait_until(lambda: writing.done() or db.value(blocked, writer.info.backend_pid))
            assert not writing.done()
        writing.result()
    assert latest_stream(table) != stream
    assert changes(latest_stream(table).take(1)) == [("INSERT", None, B)]


def test_a_server_that_can_have_no_stream_says_so(archive, make_cluster):
    with contextlib.closing(Database(make_cluster({"wal_level": "replica"}))) as db:
        restore(db, archive)
        with refused("wal_level"):
            events(db).put(B)
        events(db).call("UpdateTable", StreamSpecification=specification(None))
        events(db).put(B)
        assert events(db).scan() == [A, B]
