"""A distributed table's changes, on their way to indexes, streams and subscribers."""

import pytest

from harness import wait_until
from harness.errors import refused
from harness.indexes import BY_GROUP, create_indexed, grouped
from harness.streams import changes, latest_stream, specification

THINGS = 'dynamo."Things"'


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


def test_a_subscribers_write_commits_with_its_checkpoint(db, table):
    subscribe(db, "INSERT INTO public.callers VALUES (pg_backend_pid())")
    db.sql("CREATE TABLE callers (pid text)")

    # Recovery would remove the record.
    with db.connect(autocommit=False) as holder:
        holder.execute("LOCK pg_dist_transaction IN SHARE UPDATE EXCLUSIVE MODE")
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
