"""Several workers share an index's changes and its backfill, and the index stays exact."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.indexes import (
    BY_GROUP,
    BY_RANK,
    add_index,
    assert_converged,
    attach_trigger,
    create_indexed,
    grouped,
    index_contents,
    index_relation,
    index_status,
    insert_grouped,
    settle,
)
from harness.values import N

# Each entry's writer is noted, and takes long enough for the work to call for helpers.
NOTE_WRITER = "INSERT INTO public.writers VALUES (pg_backend_pid()); PERFORM pg_sleep({})"
WRITERS = "SELECT count(DISTINCT pid) FROM writers"


@pytest.fixture
def db(make_db):
    db = make_db({"dynamo.index_workers": 4, "dynamo.index_max_lag": 0})
    db.sql("CREATE TABLE writers (pid int)")
    return db


def slow(db, table, index, seconds=0.002):
    attach_trigger(db, index_relation(db, table, index), NOTE_WRITER.format(seconds))


def hasten(db):
    db.sql("""CREATE OR REPLACE FUNCTION public.attached() RETURNS trigger LANGUAGE plpgsql
              AS 'BEGIN RETURN NEW; END'""")


def test_workers_share_one_index_while_its_items_move(db):
    table = create_indexed(db, "Shared", {"id": "N"}, BY_GROUP, BY_RANK)
    slow(db, table, BY_GROUP, 0.001)

    def move(seed):
        rng, writer = random.Random(seed), table.on(db.connect())
        for _ in range(400):
            number = rng.randrange(40)
            if rng.random() < 0.2:
                writer.delete({"id": N(number)})
            else:
                writer.put(grouped(number, f"g{rng.randrange(10**6)}"))

    insert_grouped(db.connection, table, range(100, 3000))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(move, range(3)))
    assert_converged(table, BY_GROUP, BY_RANK)
    assert db.value(WRITERS) >= 3


def test_watching_a_bulk_load_does_not_read_its_applied_part_again(db):
    table = create_indexed(db, "Loaded", {"id": "N"}, BY_GROUP)
    db.sql("CREATE SEQUENCE entries")
    body = "IF nextval('public.entries') > 30000 THEN RAISE 'no more'; END IF"
    attach_trigger(db, index_relation(db, table, BY_GROUP), body)
    old_snapshot = db.connect(autocommit=False)
    old_snapshot.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    insert_grouped(db.connection, table, range(36_000))
    wait_until(lambda: index_status(table, BY_GROUP, "queued") < 12_000)

    rows_read = (
        "SELECT pg_stat_get_xact_tuples_returned('dynamo_internal.index_queue_order'::regclass)"
    )
    with db.connection.transaction():
        before = db.value(rows_read)
        queued = index_status(table, BY_GROUP, "queued")
        assert 6000 <= queued <= db.value(rows_read) - before < 18_000

    hasten(db)
    assert_converged(table, BY_GROUP)


def test_one_worker_if_so_set(make_db):
    db = make_db({"dynamo.index_workers": 1})
    db.sql("CREATE TABLE writers (pid int)")
    table = create_indexed(db, "Alone", {"id": "N"}, BY_GROUP)
    slow(db, table, BY_GROUP)
    insert_grouped(db.connection, table, range(400))
    assert_converged(table, BY_GROUP)
    assert db.value(WRITERS) == 1


def test_backfill_is_shared_and_yields_to_live_changes(db):
    table = create_indexed(db, "Filled", {"id": "N"})
    insert_grouped(db.connection, table, range(6000))
    with db.connection.transaction():
        add_index(table, BY_GROUP)
        slow(db, table, BY_GROUP, 0.02)
    wait_until(lambda: db.value(WRITERS) >= 3)

    table.load(grouped(number, "live") for number in range(5900, 5950))
    table.delete({"id": N(0)})
    wait_until(lambda: index_status(table, BY_GROUP, "queued") == 0)
    assert 0 < index_status(table, BY_GROUP, "backfill_items_done") < 3000

    hasten(db)
    assert_converged(table, BY_GROUP)
    assert index_status(table, BY_GROUP, "status") == "ACTIVE"


def test_few_changes_go_ahead_of_many_busy_indexes(make_db):
    db = make_db({"dynamo.index_workers": 1})
    db.sql("CREATE TABLE writers (pid int)")
    busy = [create_indexed(db, f"Busy{n}", {"id": "N"}, BY_GROUP) for n in range(12)]
    idle = create_indexed(db, "Idle", {"id": "N"}, BY_GROUP)
    with db.connection.transaction():
        for table in busy:
            slow(db, table, BY_GROUP, 0.1)
            insert_grouped(db.connection, table, range(100))

    # A batch of a busy index has two changes, and a pass over them all has 24.
    applied = "SELECT count(*) FROM writers"
    wait_until(lambda: db.value(applied))
    before = db.value(applied)
    idle.put(grouped(0))
    wait_until(lambda: index_status(idle, BY_GROUP, "queued") == 0)
    assert db.value(applied) - before <= 10
    assert index_contents(idle, BY_GROUP) == [grouped(0)]


def test_index_that_failed_in_a_helper_is_not_left_out_by_a_busy_worker(db):
    busy = [create_indexed(db, f"Busy{n}", {"id": "N"}, BY_GROUP) for n in range(2)]
    picky = create_indexed(db, "Picky", {"id": "N"}, BY_GROUP)
    body = """IF TG_TABLE_NAME LIKE 'Busy%' THEN PERFORM pg_sleep(0.02);
              ELSIF current_setting('application_name') LIKE '%helper' THEN RAISE 'not here';
              ELSE PERFORM pg_sleep(0.005); END IF"""
    with db.connection.transaction():
        for table in [*busy, picky]:
            attach_trigger(db, index_relation(db, table, BY_GROUP), body)
            insert_grouped(db.connection, table, range(100 if table is picky else 10_000))
    settle(picky, "15 s")
    assert all(index_status(table, BY_GROUP, "queued") for table in busy)
