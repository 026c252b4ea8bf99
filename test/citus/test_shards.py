"""Shards that move, and transactions that a crash leaves prepared on them."""

import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import PORT
from harness import Database, wait_until
from harness.database import call, rows
from harness.distributed import distribute, owned_table
from harness.errors import refused
from harness.indexes import (
    BY_GROUP,
    assert_converged,
    create_indexed,
    grouped,
    index_relation,
    settle,
)
from harness.internals import RELAYED_CHANGES, journal_relation
from harness.streams import changes, latest_stream, specification
from harness.values import N

THINGS = 'dynamo."Things"'
JOURNAL = journal_relation("Things")


@pytest.fixture
def table(db):
    """It has one shard, and belongs to an ordinary role."""
    owner = f"owner_{uuid.uuid4().hex}"
    db.sql(f"CREATE ROLE {owner} LOGIN")
    table = create_indexed(db, "Things", {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification())
    db.sql(f"ALTER TABLE {THINGS} OWNER TO {owner}")
    db.sql("SELECT dynamo_distribute_table('Things', shard_count => 1)")
    return table.on(db.connect(user=owner))


def only_shard(db, relation):
    query = "SELECT shardid, shard_name, nodename FROM citus_shards WHERE table_name = %s::regclass"
    [shard] = db.sql(query, relation)
    return shard


@contextlib.contextmanager
def on_shard(citus, db, relation):
    """A connection to the node that has it, and the shard's name."""
    _, name, host = only_shard(db, relation)
    [node] = [worker for worker in citus.workers if str(worker.host) == host]
    with contextlib.closing(Database(node, db.name)) as there:
        there.sql("SET citus.enable_manual_changes_to_shards = on")
        yield there, name


@contextlib.contextmanager
def in_doubt(there, statement, *parameters):
    """Gives a wait for someone to be held up. Citus does not recover one with this name."""
    there.sql("BEGIN")
    there.sql(statement, *parameters)
    there.sql("PREPARE TRANSACTION 'in doubt'")
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    try:
        yield lambda: wait_until(lambda: there.value(waiting))
    finally:
        there.sql("COMMIT PREPARED 'in doubt'")


@pytest.mark.parametrize(
    ("operation", "request_", "reply"),
    [
        ("GetItem", {"TableName": "Things", "Key": {"id": N(1)}}, {"Item": grouped(1)}),
        ("Scan", {"TableName": "Things"}, {"Items": [grouped(1)], "Count": 1, "ScannedCount": 1}),
        (
            "TransactGetItems",
            {"TransactItems": [{"Get": {"TableName": "Things", "Key": {"id": N(1)}}}]},
            {"Responses": [{"Item": grouped(1)}]},
        ),
        (
            "DeleteItem",
            {"TableName": "Things", "Key": {"id": N(1)}, "ReturnValues": "ALL_OLD"},
            {"Attributes": grouped(1)},
        ),
    ],
)
def test_a_request_waits_for_a_prepared_insert(citus, db, table, operation, request_, reply):
    with ThreadPoolExecutor() as pool, on_shard(citus, db, THINGS) as (there, shard):
        with in_doubt(there, f"INSERT INTO {shard} VALUES (1, %s)", grouped(1)) as held_up:
            answer = pool.submit(call, table.connection, operation, request_)
            held_up()
        assert answer.result() == reply


@pytest.mark.parametrize("count", [1, 25])
def test_a_prepared_entry_is_removed_from_the_index(citus, db, table, count):
    """Many tasks take other statements than a few."""
    table.put(grouped(1))
    settle(table)
    with on_shard(citus, db, index_relation(db, table, BY_GROUP)) as (there, shard):
        [entry] = there.sql(f"DELETE FROM {shard} RETURNING *")
        with in_doubt(there, f"INSERT INTO {shard} VALUES (%s, %s, %s)", *entry):
            table.load(grouped(n + 1, "moved") for n in range(count))
            wait_until(lambda: db.value("SELECT error FROM dynamo_index_status"))
    assert_converged(table, BY_GROUP)


@contextlib.contextmanager
def uncollected(db):
    """The collector cannot hand anything on."""
    with db.connect(autocommit=False) as holder:
        holder.execute(f"LOCK {RELAYED_CHANGES}")
        yield


def move(citus, db, mode):
    shard, _, host = only_shard(db, THINGS)
    [other] = [str(worker.host) for worker in citus.workers if str(worker.host) != host]
    statement = "SELECT citus_move_shard_placement(%s, %s, %s, %s, %s, %s)"
    db.sql(statement, shard, host, PORT, other, PORT, mode)


def split(_citus, db, mode):
    statement = """SELECT citus_split_shard_by_split_points(%s, ARRAY['0'],
                       ARRAY(SELECT nodeid FROM pg_dist_node WHERE groupid <> 0), %s)"""
    db.sql(statement, only_shard(db, THINGS)[0], mode)


@pytest.mark.parametrize("mode", ["force_logical", "block_writes"])
@pytest.mark.parametrize("relocate", [move, split])
def test_uncollected_changes_go_with_their_shard(citus, db, table, relocate, mode):
    stream = latest_stream(table)
    with uncollected(db):
        table.load(grouped(n) for n in range(20))
        wait_until(lambda: db.value("SELECT error FROM dynamo_distributed_tables"))

        # As if the first node's clock were far ahead of the second's.
        db.sql(f"UPDATE {JOURNAL} SET position = position + 1e12")
        relocate(citus, db, mode)
        table.load(grouped(n, "later") for n in range(20))

    records = changes(stream.take(40))
    assert sorted(records, key=lambda record: int(record[2]["id"]["N"])) == [
        record
        for n in range(20)
        for record in [("INSERT", None, grouped(n)), ("MODIFY", grouped(n), grouped(n, "later"))]
    ]
    assert_converged(table, BY_GROUP)
    wait_until(lambda: db.value("SELECT error IS NULL FROM dynamo_distributed_tables"))


def test_a_shard_without_its_journal_takes_no_write(citus, db, table):
    with on_shard(citus, db, JOURNAL) as (there, shard):
        there.sql(f"DROP TABLE {shard}")
    with refused("has no journal", "55000"):
        table.put(grouped(1))


def test_the_owner_cannot_reach_the_journal(table):
    with refused("permission denied", "42501"):
        rows(table.connection, f"DELETE FROM {JOURNAL}")


def test_the_coordinator_holds_shards_beside_the_workers(citus, db):
    """There Citus runs a shard's statement in the request's own process."""
    host = str(citus.coordinator.host)
    db.sql("SELECT citus_set_node_property(%s, %s, 'shouldhaveshards', true)", host, PORT)
    table = owned_table(db, "Things", {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification())
    distribute(db, table, shard_count=3)
    stream = latest_stream(table)

    def write(group):
        actions = [{"Put": {"TableName": "Things", "Item": grouped(n, group)}} for n in range(20)]
        call(table.connection, "TransactWriteItems", {"TransactItems": actions})
        assert_converged(table, BY_GROUP)

    write("first")
    held = "SELECT count(*) FROM citus_shards WHERE nodename = %s AND table_name = %s::regclass"
    assert db.value(held, host, THINGS) == 1
    db.sql("SELECT citus_drain_node(%s, %s, 'force_logical')", host, PORT)
    write("drained")

    owner = table.connection.info.user
    db.sql(f"GRANT CREATE ON SCHEMA dynamo, dynamo_internal TO {owner}")
    db.sql("SELECT citus_set_node_property(%s, %s, 'shouldhaveshards', true)", host, PORT)
    db.sql("SELECT citus_drain_node(%s, %s, 'force_logical')", str(citus.workers[0].host), PORT)
    assert db.value(held, host, THINGS) > 0
    write("back")

    images = [new for _, _, new in changes(stream.take(60))]
    assert sorted(images, key=lambda item: int(item["id"]["N"])) == [
        grouped(n, group) for n in range(20) for group in ["first", "drained", "back"]
    ]
