"""Promoting a plain standby. Where Patroni would copy or make a slot, the test does."""

import contextlib
import json
import shutil

import pytest

from cluster import SERVER_ACCOUNT, make_private_folder, pg_config
from harness import Database, wait_until
from harness.errors import refused
from harness.failover import assert_work_gets_done, pile_up_work
from harness.internals import STREAM_POSITION
from harness.remote import Reply, running_proxy
from harness.standbys import replay
from harness.streams import TRIMMED, latest_stream, stream_worker, streamed_table
from harness.values import S

SLOT = "dynamo_5"
PERMANENT = {"dynamo.permanent_slot": "on"}
UNAVAILABLE = "ZD906"


@pytest.fixture
def make_db(make_db):
    def make(settings=PERMANENT, standby_of=None):
        return make_db(settings, standby_of and standby_of.cluster)

    return make


@pytest.fixture
def followed(make_db):
    """A primary, its standby, a table and its stream. The standby has no slot."""
    db = make_db()
    return db, make_db(standby_of=db), *streamed_table(db, "Orders")


def put(table, ids):
    for key in ids:
        table.put({"id": S(key)})


def log_a(table, stream):
    put(table, "a")
    stream.take(1)


def ids(records):
    return "".join(record["dynamodb"]["Keys"]["id"]["S"] for record in records)


def ordinals(records):
    return [int(record["dynamodb"]["SequenceNumber"][-18:]) for record in records]


def slot_state(db):
    return (db.cluster.data / "pg_replslot" / SLOT / "state").read_bytes()


def install_slot(standby, state):
    standby.close()
    standby.cluster.stop()
    folder = standby.cluster.data / "pg_replslot" / SLOT
    make_private_folder(folder)
    (folder / "state").write_bytes(state)
    if SERVER_ACCOUNT:
        shutil.chown(folder / "state", SERVER_ACCOUNT)
    standby.cluster.start()


def end_of_wal(db):
    return db.value("SELECT pg_current_wal_insert_lsn()")


def stir(db):
    """Give the slot a reason to move, and a place to restart."""
    db.sql("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 1100000))")
    db.sql("CHECKPOINT")


def move_slot(db, position):
    moved = "SELECT restart_lsn >= %s FROM pg_replication_slots"
    wait_until(lambda: stir(db) or db.value(moved, position), interval=0.3)


def is_ready(db):
    return db.sql("SELECT ready FROM dynamo_stream_slot") == [(True,)]


def crash(db):
    db.cluster.stop("immediate")


def fail_over(db, standby):
    replay(db, standby)
    crash(db)
    standby.cluster.promote()


def stall_worker(db):
    db.connect(autocommit=False).execute(f"LOCK {STREAM_POSITION} IN SHARE MODE")


def assert_goes_on(db, standby, table, stream):
    """The table has a and b, which its stream has too."""
    page = stream.page(stream.iterator(), Limit=1)
    latest = stream.iterator("LATEST")
    stall_worker(db)
    put(table, "cd")
    fail_over(db, standby)

    table, stream = table.on(standby.connection), stream.on(standby.connection)
    put(table, "e")
    records = page["Records"] + stream.take(4, page["NextShardIterator"])
    assert (ids(records), ordinals(records)) == ("abcde", [1, 2, 3, 4, 5])
    assert ids(stream.take(3, latest)) == "cde"
    assert standby.sql("SELECT status FROM dynamo_streams") == [("ENABLED",)]


def assert_breaks(db, table, stream, kept):
    table, stream = table.on(db.connection), stream.on(db.connection)
    wait_until(lambda: latest_stream(table) != stream)
    page = stream.page(stream.iterator())
    assert ids(page["Records"]) == kept
    with refused("broken", TRIMMED):
        stream.page(page["NextShardIterator"])
    put(table, "z")
    assert ids(latest_stream(table).take(1)) == "z"


@pytest.mark.parametrize("advanced", [False, True])
def test_a_copied_slot_goes_on(followed, advanced):
    db, standby, table, stream = followed
    install_slot(standby, slot_state(db))
    put(table, "ab")
    move_slot(db, end_of_wal(db))
    stream.take(2)
    replay(db, standby)
    if advanced:
        confirmed = db.value("SELECT confirmed_flush_lsn FROM pg_replication_slots")
        standby.sql("SELECT pg_replication_slot_advance(%s, %s)", SLOT, confirmed)
    assert is_ready(standby)
    assert_goes_on(db, standby, table, stream)


def test_a_failover_slot_goes_on(make_db):
    if int(pg_config("--version").split()[1].split(".")[0]) < 17:
        pytest.skip("failover slots need PostgreSQL 17")
    db = make_db({})
    db.sql("SELECT pg_create_physical_replication_slot('standby')")
    standby = make_db({"primary_slot_name": "standby", "hot_standby_feedback": "on"}, db)
    standby.sql(f"ALTER SYSTEM SET primary_conninfo = '{db.cluster.conninfo()}'")
    standby.sql("ALTER SYSTEM SET sync_replication_slots = on")
    table, stream = streamed_table(db, "Orders")
    standby.close()
    standby.cluster.restart()
    put(table, "ab")
    stream.take(2)

    # The first copy waits for the slot to pass what the standby had at the time.
    def synchronized():
        stir(db)
        return standby.value("SELECT bool_and(NOT temporary) FROM pg_replication_slots")

    wait_until(synchronized, 60, 0.3)
    wait_until(lambda: is_ready(standby))
    assert_goes_on(db, standby, table, stream)


def test_a_standby_without_the_slot_breaks_the_stream(followed):
    db, standby, table, stream = followed
    log_a(table, stream)
    fail_over(db, standby)
    assert_breaks(standby, table, stream, "a")


def test_a_slot_that_is_made_again_breaks_the_stream(make_db):
    db = make_db()
    table, stream = streamed_table(db, "Orders")
    log_a(table, stream)

    stall_worker(db)
    put(table, "b")
    db.cluster.configure({"max_worker_processes": 0})
    crash(db)
    db.close()
    db.cluster.start()
    db.sql("SELECT pg_drop_replication_slot(%s)", SLOT)
    db.sql("SELECT pg_create_logical_replication_slot(%s, 'dynamo')", SLOT)
    assert not is_ready(db)
    db.close()
    db.cluster.configure({"max_worker_processes": 8})
    db.cluster.restart()
    assert_breaks(db, table, stream, "a")


def test_a_copy_that_is_ahead_breaks_the_stream(followed):
    db, standby, table, stream = followed
    log_a(table, stream)
    replay(db, standby)
    standby.cluster.stop()
    put(table, "b")
    move_slot(db, end_of_wal(db))
    crash(db)

    install_slot(standby, slot_state(db))
    assert not is_ready(standby)
    standby.cluster.promote()
    assert_breaks(standby, table, stream, "a")


def test_a_copy_without_its_wal_breaks_the_stream(make_db):
    db = make_db()
    table, stream = streamed_table(db, "Orders")
    log_a(table, stream)
    state = slot_state(db)
    standby = make_db(standby_of=db)  # a base backup begins a new segment
    install_slot(standby, state)
    assert not is_ready(standby)
    fail_over(db, standby)
    assert_breaks(standby, table, stream, "a")


def copy_slot_amid_writers(db, standby, table):
    """The copy restarts at a snapshot that the standby lacks. Returns the writer of b."""
    first, second = db.connect(autocommit=False), db.connect(autocommit=False)
    put(table.on(first), "a")
    before = end_of_wal(db)
    db.sql("CHECKPOINT")
    put(table.on(second), "b")
    first.commit()
    move_slot(db, before)
    replay(db, standby)
    install_slot(standby, slot_state(db))
    replay(db, standby)
    assert not is_ready(standby)
    return second


def test_a_copy_without_its_snapshot_breaks_the_stream(followed):
    """PostgreSQL would skip b, and say nothing."""
    db, standby, table, stream = followed
    writer = copy_slot_amid_writers(db, standby, table)
    stall_worker(db)
    writer.commit()
    fail_over(db, standby)
    assert_breaks(standby, table, stream, "a")


def test_such_a_copy_gets_ready_without_more_writes(followed):
    db, standby, table, stream = followed
    copy_slot_amid_writers(db, standby, table).commit()
    stream.take(2)
    wait_until(lambda: is_ready(standby))
    assert_goes_on(db, standby, table, stream)


def test_slots_that_others_make_keep_no_wal(make_db):
    db = make_db()
    db.sql("CREATE DATABASE bare")
    bare_slot = db.value("SELECT 'dynamo_' || oid FROM pg_database WHERE datname = 'bare'")
    with contextlib.closing(Database(db.cluster, "bare")) as bare:
        bare.sql("SELECT pg_create_logical_replication_slot(%s, 'dynamo')", bare_slot)
    db.sql("SELECT pg_create_logical_replication_slot(%s, 'dynamo')", SLOT)
    slots = "SELECT slot_name, active FROM pg_replication_slots"
    wait_until(lambda: db.sql(slots) == [(SLOT, True)] and is_ready(db))
    worker = stream_worker(db)

    # The slot outlives a stream, and goes on moving.
    table, _ = streamed_table(db, "Orders")
    table.call("DeleteTable")
    wait_until(lambda: db.value("SELECT status FROM dynamo_streams") == "DISABLED")
    passed = db.value("SELECT pg_switch_wal()")
    wait_until(lambda: db.value("SELECT restart_lsn > %s FROM pg_replication_slots", passed))
    assert stream_worker(db) == worker


def test_a_lagging_standby_asks_for_a_retry(make_db):
    db = make_db()
    table, stream = streamed_table(db, "Orders")
    standby = make_db(standby_of=db)
    standby.sql("SELECT pg_wal_replay_pause()")
    wait_until(lambda: standby.value("SELECT pg_get_wal_replay_pause_state()") == "paused")
    put(table, "a")
    after = {"SequenceNumber": stream.take(1)[0]["dynamodb"]["SequenceNumber"]}
    with refused("standby", UNAVAILABLE):
        stream.on(standby.connection).iterator("AFTER_SEQUENCE_NUMBER", **after)


def test_a_url_gets_nothing_that_a_failover_undoes(make_db):
    db = make_db(PERMANENT | {"synchronous_commit": "local", "synchronous_standby_names": "*"})
    standby = make_db({"synchronous_standby_names": ""}, db)
    table, _ = streamed_table(db, "Orders")
    install_slot(standby, slot_state(db))

    with running_proxy("") as hook:
        hook.intercept = lambda _: Reply(200)

        def posted():
            return [record for post in hook.seen for record in json.loads(post.body)["Records"]]

        db.sql("SELECT dynamo_subscribe('Orders', 'hook', url => %s)", hook.url)
        put(table, "a")
        db.sql("SELECT dynamo_wait_for_subscription('Orders', 'hook')")
        db.sql("CHECKPOINT")
        replay(db, standby)
        standby.close()
        standby.cluster.stop()

        # Ending a worker cuts its wait short.
        put(table, "b")
        waiting = """SELECT pid FROM pg_stat_activity
                     WHERE application_name = 'dynamo stream' AND wait_event = 'SyncRep'"""
        for _ in range(2):
            [[worker]] = wait_until(lambda: db.sql(waiting))
            db.sql("SELECT pg_terminate_backend(%s, 30000)", worker)
        crash(db)

        standby.cluster.start()
        standby.cluster.promote()
        put(table.on(standby.connection), "c")
        wait_until(lambda: "c" in ids(posted()))
        assert (ids(posted()), ordinals(posted())) == ("ac", [1, 2])


def test_every_worker_waits_for_promotion_and_then_carries_on(make_db, server_folder):
    db = make_db(PERMANENT | {"dynamo.ttl_interval": "200ms"})
    standby = make_db(standby_of=db)
    streamed_table(db, "First")
    install_slot(standby, slot_state(db))
    job = pile_up_work(db, server_folder)
    db.sql("CHECKPOINT")
    replay(db, standby)

    workers = "SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'dynamo%'"
    assert db.value(workers) > 0 and standby.value(workers) == 0
    assert "ERROR" not in standby.cluster.log.read_text()
    fail_over(db, standby)
    assert_work_gets_done(standby, job)
