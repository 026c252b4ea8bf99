"""Which writers a stream slows when it is behind, and how an administrator hears of it."""

import base64
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Database, wait_until
from harness.backlog import LOCK_NOT_AVAILABLE, impatient, puts_until_slowed
from harness.check import problems, wait_for_problem
from harness.errors import refused
from harness.internals import STREAM_POSITION
from harness.streams import stream_worker, streamed_table
from harness.tables import create_table
from harness.values import N, S

SETTINGS = {"dynamo.stream_max_backlog": "1MB", "max_wal_size": "32MB", "min_wal_size": "32MB"}
SLOWED = "are waiting for its stream to catch up"


@pytest.fixture(scope="module")
def db(make_module_cluster):
    with contextlib.closing(Database(make_module_cluster(SETTINGS))) as db:
        db.sql("CREATE EXTENSION dynamo")
        yield db


@pytest.fixture(autouse=True)
def no_earlier_backlog(db, table_name):
    table, stream = streamed_table(db, table_name)
    table.put({"id": S("last")})
    stream.take(1)


def large(number):
    """An item of 20 KB that does not compress."""
    body = base64.b64encode(random.Random(number).randbytes(15_000)).decode()
    return {"id": S(str(number)), "body": S(body)}


def insert_large(db, table, numbers):
    for number in numbers:
        db.sql(f'INSERT INTO dynamo."{table.name}" VALUES (%s, %s)', str(number), large(number))


def write_unrelated_wal(db, megabytes):
    db.sql("SELECT pg_logical_emit_message(true, 'x', repeat('x', %s::int))", megabytes << 20)


@contextlib.contextmanager
def stuck(db):
    stream_worker(db)
    with contextlib.closing(db.connect(autocommit=False)) as holder:
        holder.execute(f"LOCK {STREAM_POSITION} IN SHARE MODE")
        yield


@contextlib.contextmanager
def failing(db):
    """Each worker exits at its first batch."""
    db.sql(f"ALTER TABLE {STREAM_POSITION} ADD CONSTRAINT fails CHECK (false) NOT VALID")
    try:
        yield
    finally:
        db.sql(f"ALTER TABLE {STREAM_POSITION} DROP CONSTRAINT fails")


@pytest.mark.parametrize("trouble", [stuck, failing])
def test_only_the_busy_table_is_slowed_until_its_stream_catches_up(db, trouble):
    name = trouble.__name__
    busy, stream = streamed_table(db, f"Busy_{name}")
    quiet, _ = streamed_table(db, f"Quiet_{name}")
    plain = create_table(db, f"Plain_{name}", {"id": "S"})
    finding = f"streams warning: writes to table {busy.name} are being slowed"
    with ThreadPoolExecutor(1) as pool:
        with trouble(db):
            count = puts_until_slowed(db, busy, map(large, range(100)), SLOWED)
            assert 20 <= count <= 26  # half of the limit
            waiter = pool.submit(busy.on(db.connect()).put, large(count))

            plain, quiet = impatient(db, plain), impatient(db, quiet)
            for number in range(50):
                plain.put(large(number))
                quiet.put({"id": S("a"), "n": N(number)})
            [problem] = (line for line in problems(db) if "slowed" in line)
            assert problem.startswith(finding)
            assert f'table "{busy.name}" are being slowed' in db.cluster.log.read_text()
            assert not waiter.done()
        waiter.result()
    assert len(stream.take(count + 1)) == count + 1
    assert not any("slowed" in line for line in problems(db))


def test_plain_sql_is_never_slowed_and_uses_up_only_its_own_tables_share(db):
    loaded, _ = streamed_table(db, "Loaded")
    other, _ = streamed_table(db, "Other")
    with stuck(db):
        insert_large(db, loaded, range(150))
        with refused(SLOWED, LOCK_NOT_AVAILABLE):
            impatient(db, loaded).delete({"id": S("0")})
        count = puts_until_slowed(db, other, map(large, range(100)), SLOWED)
        assert 10 <= count <= 13  # half of what is left


def test_many_busy_tables_keep_to_the_limit_together(db):
    tables = [streamed_table(db, f"Many{number}")[0] for number in range(4)]
    with stuck(db):
        counts = [puts_until_slowed(db, table, map(large, range(100)), SLOWED) for table in tables]
    assert sum(counts) * 20_000 < 1 << 20


def test_other_wal_and_open_transactions_slow_nobody(db):
    table, _ = streamed_table(db, "Beside")
    with contextlib.closing(db.connect(autocommit=False)) as long:
        table.on(long).load(map(large, range(1000, 1100)))
        with stuck(db):
            table.put(large(0))
            write_unrelated_wal(db, 4)
            impatient(db, table).put(large(1))

        # The slot cannot pass the open transaction's start, but the backlog still drains.
        impatient(db, table, "20s").load(map(large, range(100)))


def test_restarts_make_no_room_while_the_worker_cannot_run(db):
    table, _ = streamed_table(db, "Restarted")
    with failing(db):
        insert_large(db, table, range(1000, 1060))
        db.close()
        db.cluster.restart()
        assert puts_until_slowed(db, table, map(large, range(100)), SLOWED) <= 1
    impatient(db, table, "20s").load(map(large, range(100)))


def test_a_slot_that_keeps_much_wal_is_reported(db):
    streamed_table(db, "Kept")
    with failing(db):
        write_unrelated_wal(db, 40)
        wait_for_problem(db, "streams warning: slot dynamo_")
        db.cluster.restart()  # the log warns as the server starts, and then once a minute
        db.close()
        wait_until(lambda: "MB of WAL, which is over max_wal_size" in db.cluster.log.read_text())
