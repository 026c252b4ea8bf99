"""A distributed table's changes, on their way to indexes, streams and subscribers."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.citus import HOLD_OFF_RECOVERY
from harness.database import rows
from harness.errors import IN_USE, refused
from harness.indexes import BY_GROUP, create_indexed, grouped, insert_grouped
from harness.streams import changes, latest_stream, specification
from harness.values import N

THINGS = 'dynamo."Things"'
WAITING_ON_A_NODE = """SELECT bool_or(result::boolean) FROM run_command_on_workers(
                           'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted')"""


def spread_table(db):
    table = create_indexed(db, "Things", {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification())
    db.sql("SELECT dynamo_distribute_table('Things', shard_count => 2)")
    return table


@pytest.fixture
def table(db):
    return spread_table(db)


def subscribe(db, ending):
    """Its function writes a plain distributed table."""
    db.sql("CREATE TABLE seen (n integer); SELECT create_distributed_table('seen', 'n')")
    db.sql(f"""CREATE FUNCTION keep(event jsonb) RETURNS void LANGUAGE plpgsql
               AS $$ BEGIN INSERT INTO public.seen VALUES (1); {ending}; END $$""")
    db.sql("SELECT dynamo_subscribe('Things', 'keep', function => 'keep')")


def test_a_subscriber_that_fails_leaves_nothing(db, table):
    subscribe(db, "RAISE 'no'")
    table.put(grouped(1))
    wait_until(lambda: db.value("SELECT status <> 'ACTIVE' FROM dynamo_subscriptions"))
    assert db.sql("TABLE seen") == []


def test_table_stays_until_a_subscriber_under_its_policies_has_its_changes(db, table):
    db.sql(f"ALTER TABLE {THINGS} ENABLE ROW LEVEL SECURITY")
    db.sql(f"CREATE POLICY everything ON {THINGS} USING (true)")
    db.sql("CREATE FUNCTION take(event jsonb) RETURNS void LANGUAGE sql AS ''")
    db.sql("CREATE ROLE changes_tenant LOGIN")
    db.sql("SELECT dynamo_grant_stream('Things', 'changes_tenant')")
    with db.connect(user="changes_tenant") as tenant:
        rows(tenant, "SELECT dynamo_subscribe('Things', 'tenant', 'take')")
    with db.connect(autocommit=False) as dropper, db.connect(autocommit=False) as holder:
        # The collector cannot go on while its list of journals is locked.
        holder.execute("LOCK dynamo_internal.journals")
        table.put(grouped(1))
        with refused("subscription tenant may have records", IN_USE):
            dropper.execute(f"SET lock_timeout = '10s'; DROP TABLE {THINGS}")
        dropper.rollback()
    db.sql("SELECT dynamo_wait_for_subscription('Things', 'tenant')")
    table.call("DeleteTable")
    wait_until(lambda: db.value("SELECT status FROM dynamo_subscriptions") == "ENDED")


def test_a_subscribers_write_commits_with_its_checkpoint(db, table):
    subscribe(db, "INSERT INTO public.callers VALUES (pg_backend_pid())")
    db.sql("CREATE TABLE callers (pid text)")

    with db.connect(autocommit=False) as holder:
        holder.execute(HOLD_OFF_RECOVERY)
        table.put(grouped(1))
        db.sql("SELECT dynamo_wait_for_subscription('Things', 'keep')")
        prepared = (
            "SELECT count(*) FROM pg_dist_transaction, callers WHERE split_part(gid, '_', 3) = pid"
        )
        assert db.value(prepared) == 1


@pytest.mark.parametrize(
    "wait", ["dynamo_check_index('Things', 'by_group')", "dynamo_wait_for_indexes('Things')"]
)
def test_a_transaction_cannot_wait_for_its_own_changes(db, table, wait):
    db.sql("SET statement_timeout = '10s'")
    with refused("in a transaction that has changed", "25001"), db.connection.transaction():
        table.put(grouped(1))
        db.sql(f"SELECT {wait}")


def insert(connection):
    rows(connection, f"INSERT INTO {THINGS} VALUES (1, %s)", grouped(1, "second"))


def copy(connection):
    with connection.cursor().copy(f"COPY {THINGS} FROM STDIN") as stream:
        stream.write_row((1, json.dumps(grouped(1, "second"))))


@pytest.mark.parametrize("write", [insert, copy])
def test_an_insert_that_waited_comes_after_the_delete(db, table, write):
    """It has its row in the heap before it waits for the primary key."""
    first = table.on(db.connect())
    with ThreadPoolExecutor() as pool, first.connection.transaction():
        first.put(grouped(1))
        written = pool.submit(write, db.connect())
        wait_until(lambda: db.value(WAITING_ON_A_NODE))
        first.delete({"id": N(1)})
    written.result()
    assert changes(latest_stream(table).take(3)) == [
        ("INSERT", None, grouped(1)),
        ("REMOVE", grouped(1), None),
        ("INSERT", None, grouped(1, "second")),
    ]


def test_entries_follow_their_savepoints(db, table):
    with db.connection.transaction():
        copy(db.connection)
        with db.connection.transaction(force_rollback=True):
            table.delete({"id": N(1)})
        table.put(grouped(1))
    assert changes(latest_stream(table).take(2)) == [
        ("INSERT", None, grouped(1, "second")),
        ("MODIFY", grouped(1, "second"), grouped(1)),
    ]


def test_an_index_expression_that_rolls_back_loses_no_entry(db, table):
    db.sql("""CREATE FUNCTION trying(item jsonb) RETURNS integer LANGUAGE plpgsql IMMUTABLE AS $$
              BEGIN PERFORM FROM pg_am; RAISE 'no'; EXCEPTION WHEN others THEN RETURN 0; END $$""")
    db.sql(f"CREATE INDEX ON {THINGS} (trying(item))")
    insert_grouped(db.connection, table, range(10))
    table.put(grouped(10))
    images = table.sorted(new for _, _, new in changes(latest_stream(table).take(11)))
    assert images == [grouped(n) for n in range(11)]


def test_a_stream_is_read_while_a_node_is_down(make_citus):
    citus = make_citus(workers=1)
    table = spread_table(citus.db)
    table.put(grouped(1))
    stream = latest_stream(table)
    stream.take(1)
    citus.workers[0].stop()
    assert changes(stream.take(1)) == [("INSERT", None, grouped(1))]
    citus.workers[0].start()


def test_shards_are_not_copied_by_statement(db):
    """Each copy would make journal entries of its own."""
    db.sql("SET citus.shard_replication_factor = 2")
    with refused("citus.shard_replication_factor"):
        spread_table(db)


def test_a_rule_that_keeps_an_item(db, table):
    table.put(grouped(1))
    db.sql(f"CREATE RULE keep AS ON DELETE TO {THINGS} DO INSTEAD NOTHING")
    db.sql("SET statement_timeout = '60s'")
    with refused("permission denied to write this item", "42501"):
        table.delete({"id": N(1)})


def test_citus_tells_apart_those_who_wait_for_a_key(db, table):
    """It would take them for one transaction, and find deadlocks where there are none."""
    waiters = """SELECT DISTINCT waiting_transaction_num FROM dump_local_wait_edges()
                 WHERE waiting_transaction_num <> 0"""
    first = table.on(db.connect())
    with ThreadPoolExecutor() as pool, first.connection.transaction():
        first.put(grouped(1))
        puts = [pool.submit(table.on(db.connect()).put, grouped(1)) for _ in range(2)]
        wait_until(lambda: len(db.sql(waiters)) == 2)
    assert [put.result() for put in puts] == [{}, {}]


def test_a_deadlock_across_nodes_is_a_conflict(db, table):
    """One waits for a row on a node, and the other for a key on the coordinator."""
    table.load([grouped(1), grouped(2)])
    older, younger = table.on(db.connect(autocommit=False)), table.on(db.connect(autocommit=False))
    older.connection.execute(f"DELETE FROM {THINGS} WHERE pk = 1")
    younger.put(grouped(2))
    with ThreadPoolExecutor() as pool:
        victim = pool.submit(younger.put, grouped(1))
        wait_until(lambda: db.value(WAITING_ON_A_NODE))
        older.put(grouped(2))
        with refused("Transaction is ongoing for the item", "ZD041"):
            victim.result()
