"""Time to live on a distributed table."""

import time

import pytest

from cluster import PORT
from harness import wait_until
from harness.database import rows
from harness.distributed import distribute, on_shards, on_workers, owned_table
from harness.errors import refused
from harness.indexes import BY_GROUP, assert_converged, grouped
from harness.streams import latest_stream, specification
from harness.values import N, S

PAST = int(time.time()) - 1000
FUTURE = PAST + 100_000
SERVICE = {"PrincipalId": "dynamodb.amazonaws.com", "Type": "Service"}
SHARDS = 4
SHARD_PARTITIONS = 4 * SHARDS


@pytest.fixture(scope="module", autouse=True)
def sweep_often(citus):
    citus.db.sql("ALTER SYSTEM SET dynamo.ttl_interval = 20")
    citus.db.sql("SELECT pg_reload_conf()")
    yield
    citus.db.sql("ALTER SYSTEM RESET dynamo.ttl_interval")
    citus.db.sql("SELECT pg_reload_conf()")


def set_ttl(table, enabled=True):
    wanted = {"Enabled": enabled, "AttributeName": "ttl"}
    table.call("UpdateTimeToLive", TimeToLiveSpecification=wanted)


def status(table):
    return table.call("DescribeTimeToLive")["TimeToLiveDescription"]["TimeToLiveStatus"]


def ids(table):
    return {int(item["id"]["N"]) for item in table.scan(projection="id")}


def timed(number, at):
    return grouped(number) | {"ttl": N(at)}


def shard_indexes(citus, db):
    query = """SELECT indexrelid::regclass::text FROM pg_index
               WHERE indexrelid::regclass::text ~ '#ttl_.*_[0-9]+"$' AND indisvalid"""
    return on_workers(citus, db, query)


@pytest.mark.parametrize("enabled_first", [True, False])
def test_items_expire_as_the_service(db, citus, enabled_first):
    table = owned_table(db, "Things", {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification("KEYS_ONLY"))
    if enabled_first:
        set_ttl(table)
    distribute(db, table)
    if not enabled_first:
        set_ttl(table)
    assert status(table) == "ENABLED"
    assert len(shard_indexes(citus, db)) == SHARD_PARTITIONS

    table.load(timed(n, PAST if n < 450 else FUTURE) for n in range(500))
    wait_until(lambda: ids(table) == set(range(450, 500)))
    table.delete({"id": N(499)})
    assert_converged(table, BY_GROUP)
    records = latest_stream(table).take(951)
    removers = {
        int(record["dynamodb"]["Keys"]["id"]["N"]): record.get("userIdentity")
        for record in records
        if record["eventName"] == "REMOVE"
    }
    assert removers == dict.fromkeys(range(450), SERVICE) | {499: None}

    set_ttl(table, False)
    assert status(table) == "DISABLED"
    assert shard_indexes(citus, db) == []


def test_a_large_table_is_left_to_the_worker(db, citus):
    table = distribute(db, owned_table(db, "Things", {"id": "N"}))
    table.load(timed(n, PAST if n < 5 else FUTURE) | {"text": S("x" * 1000)} for n in range(1500))
    with db.connect(autocommit=False) as writer:
        rows(writer, "SELECT dynamo_put_item('Things', %s)", timed(5, FUTURE))
        set_ttl(table)
        assert status(table) == "ENABLING"
    wait_until(lambda: ids(table) == set(range(5, 1500)))
    assert len(shard_indexes(citus, db)) == SHARD_PARTITIONS

    set_ttl(table, False)
    wait_until(lambda: status(table) == "DISABLED")
    assert shard_indexes(citus, db) == []


def test_enabling_between_writes_of_one_transaction(db):
    table = distribute(db, owned_table(db, "Things", {"id": "N"}))
    with table.connection.transaction():
        table.put(timed(1, PAST))
        set_ttl(table)
        table.put(timed(2, FUTURE))
    wait_until(lambda: ids(table) == {2})


def test_a_build_that_failed_on_a_shard_is_repeated(db, citus):
    table = distribute(db, owned_table(db, "Things", {"id": "N"}))
    set_ttl(table)
    [(taken,), *_] = shard_indexes(citus, db)
    set_ttl(table, False)
    on_workers(citus, db, f"SET citus.enable_ddl_propagation = off; CREATE TABLE {taken} ()")
    with table.connection.transaction():
        table.put(timed(1, PAST))
        set_ttl(table)
    wait_until(lambda: db.value("SELECT error FROM dynamo_ttl_status"))
    assert status(table) == "ENABLING"

    on_workers(citus, db, f"SET citus.enable_manual_changes_to_shards = on; DROP TABLE {taken}")
    wait_until(lambda: not ids(table))
    assert len(shard_indexes(citus, db)) == SHARD_PARTITIONS


@pytest.mark.parametrize(
    "hold",
    [
        """SELECT dynamo_update_item('Things', '{"id": 0}', 'SET a = :a', '{":a": 1}',
                                     plain => true)""",
        'SELECT FROM dynamo."Things" WHERE pk = 0 FOR UPDATE',
    ],
)
def test_a_held_item_is_passed_over_and_may_be_extended(db, hold):
    table = distribute(db, owned_table(db, "Things", {"id": "N"}))
    set_ttl(table)
    with db.connect(autocommit=False) as holder:
        with db.connect(autocommit=False) as pause:
            pause.execute("LOCK dynamo_internal.ttl_retries")  # each pass reads it first
            table.load(timed(n, PAST) for n in range(10))
            holder.execute(hold)
        wait_until(lambda: ids(table) == {0})
        wait_until(lambda: db.value("SELECT error IS NULL FROM dynamo_ttl_status"))
        rows(holder, "SELECT dynamo_put_item('Things', %s)", timed(0, FUTURE))
    table.put(timed(1, PAST))
    wait_until(lambda: ids(table) == {0})


def test_long_and_sorted_keys(db):
    table = distribute(db, owned_table(db, "Things", {"pk": "S", "sk": "B"}))
    set_ttl(table)
    key = {"pk": S("k" * 2000), "sk": {"B": "AAE="}}
    kept = key | {"sk": {"B": "AAI="}, "ttl": N(FUTURE)}
    table.load([key | {"ttl": N(f"{PAST}.123456789")}, kept])
    wait_until(lambda: table.scan() == [kept])


def test_a_writer_cannot_pass_for_the_service(db):
    table = distribute(db, owned_table(db, "Things", {"id": "N"}))
    table.call("UpdateTable", StreamSpecification=specification())
    table.put(grouped(1))
    owner = table.connection.info.user
    writer = f"writer_{owner}"
    db.sql(f'CREATE ROLE {writer} LOGIN; GRANT SELECT, DELETE ON dynamo."Things" TO {writer}')

    with db.connect(user=writer) as connection:
        connection.execute("SET citus.propagate_set_commands = local")
        with refused("invalid value", "22023"), connection.transaction():
            connection.execute(f"SET LOCAL dynamo.expiring_as = {owner}")
        with connection.transaction():
            connection.execute(f"SET LOCAL dynamo.expiring_as = {writer}")
            connection.execute('DELETE FROM dynamo."Things"')
    assert "userIdentity" not in latest_stream(table).take(2)[1]


def test_a_moved_shard_keeps_its_index(db, citus):
    table = distribute(db, owned_table(db, "Things", {"id": "N"}))
    set_ttl(table)
    move = """SELECT citus_move_shard_placement(shardid, nodename, nodeport, %s, %s, 'block_writes')
              FROM citus_shards WHERE table_name = 'dynamo."Things"'::regclass AND nodename = %s"""
    source, target = (str(worker.host) for worker in citus.workers[:2])
    db.sql(f"{move} LIMIT 1", target, PORT, source)

    partition = db.value("""SELECT relid::text FROM pg_partition_tree('dynamo."Things"')
                            WHERE isleaf LIMIT 1""")
    indexes = "SELECT count(*) FROM pg_index WHERE indrelid = '%s'::regclass"
    assert on_shards(db, partition, indexes) == ["2"] * SHARDS
    table.load(timed(n, PAST) for n in range(40))
    wait_until(lambda: not ids(table))


def test_a_local_table_beside_citus(db):
    """Citus's event trigger runs after the worker's DROP INDEX CONCURRENTLY."""
    table = owned_table(db, "Things", {"id": "N"})
    set_ttl(table)
    table.load(timed(n, FUTURE) | {"text": S("x" * 1000)} for n in range(1500))
    set_ttl(table, False)
    wait_until(lambda: status(table) == "DISABLED")
    assert "outer snapshot" not in db.cluster.log.read_text()
