"""A journal that is filling slows its table's writers."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.backlog import LOCK_NOT_AVAILABLE, impatient, puts_until_slowed
from harness.errors import refused
from harness.indexes import BY_GROUP, assert_converged, create_indexed, grouped, insert_grouped
from harness.internals import RELAYED_CHANGES
from harness.streams import latest_stream, specification

SLOWED = "are waiting for the collection of its changes to catch up"
LIMIT = 100  # KB, and so about as many small changes


@pytest.fixture
def db(db):
    db.sql(f"ALTER SYSTEM SET dynamo.journal_max_backlog = {LIMIT}")
    db.sql("SELECT pg_reload_conf()")
    yield db
    db.sql("ALTER SYSTEM RESET dynamo.journal_max_backlog")
    db.sql("SELECT pg_reload_conf()")


def spread_table(db, name):
    table = create_indexed(db, name, {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification())
    db.sql("SELECT dynamo_distribute_table(%s, shard_count => 2)", name)
    return table


def test_only_the_busy_table_is_slowed_until_its_changes_are_collected(db):
    busy, quiet = spread_table(db, "Busy"), spread_table(db, "Quiet")
    with ThreadPoolExecutor(1) as pool:
        with contextlib.closing(db.connect(autocommit=False)) as holder:
            holder.execute(f"LOCK {RELAYED_CHANGES} IN SHARE MODE")
            count = puts_until_slowed(db, busy, map(grouped, range(2 * LIMIT)), SLOWED)
            assert count == LIMIT
            waiter = pool.submit(busy.on(db.connect()).put, grouped(count))
            impatient(db, quiet).load(map(grouped, range(20)))
            insert_grouped(db.connection, busy, range(count + 1, count + 2))
            assert not waiter.done()
        waiter.result()
    assert len(latest_stream(busy).take(count + 2)) == count + 2
    assert_converged(busy, BY_GROUP)


def test_changes_from_plain_sql_count_once_they_are_measured(db):
    table = spread_table(db, "Loaded")
    with contextlib.closing(db.connect(autocommit=False)) as holder:
        # A lock on the journal's last entry lets only the first batch be collected.
        with contextlib.closing(db.connect(autocommit=False)) as gate:
            gate.execute(f"LOCK {RELAYED_CHANGES} IN SHARE MODE")
            insert_grouped(db.connection, table, range(3000))
            journal = db.value("SELECT relation::text FROM dynamo_internal.journals")
            relation = f'dynamo_internal."{journal}"'
            last = db.value(f"SELECT pk FROM {relation} ORDER BY position DESC LIMIT 1")
            holder.execute(f"SELECT FROM {relation} WHERE pk = {last} FOR UPDATE")
        latest_stream(table).take(2000)
        wait_until(lambda: db.value("SELECT error IS NOT NULL FROM dynamo_distributed_tables"))
        with refused(SLOWED, LOCK_NOT_AVAILABLE):
            impatient(db, table).put(grouped(-1))
    impatient(db, table, "20s").put(grouped(-1))
