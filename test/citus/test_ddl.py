"""DDL, Citus's own functions and dumps, on distributed tables."""

import contextlib

import psycopg
import pytest

from cluster import stream_settings
from harness import Database, wait_until
from harness.database import rows
from harness.distributed import distribute, new_creator, on_workers, owned_table
from harness.errors import refused
from harness.indexes import (
    BY_GROUP,
    BY_RANK,
    Index,
    add_index,
    assert_converged,
    frozen,
    grouped,
    index_relation,
    index_status,
    insert_grouped,
    settle,
)
from harness.internals import RELAYED_CHANGES, journal_relation, partition_relation
from harness.streams import changes, latest_stream, specification
from harness.tables import Table, create_table
from harness.values import N, S

UNSUPPORTED = "0A000"
THINGS = 'dynamo."Things"'
JOURNAL = journal_relation("Things")
BY_SIZE = Index("by_size", {"pk": "S"}, {"size": "N"}, local=True)


@pytest.fixture
def local(db):
    table = owned_table(db, "Things", {"id": "N"}, BY_GROUP)
    table.load(grouped(n) for n in range(40))
    return table


@pytest.fixture
def table(db, local):
    return distribute(db, local)


def assert_works(table):
    table.put(grouped(1, "moved"))
    assert len(table.scan()) == 40
    assert_converged(table, BY_GROUP)


def on_nodes(citus, db, column="relname"):
    """Of the shards of our relations, and what stands for them on the workers."""
    query = f"""SELECT DISTINCT {column} FROM pg_class
                WHERE relname LIKE 'Things%' AND relname NOT LIKE '%#journal%'"""
    return {value for (value,) in on_workers(citus, db, query)}


def assert_nothing_is_left(citus, db):
    wait_until(lambda: not db.sql("SELECT FROM pg_dist_partition"))
    assert db.sql("SELECT FROM pg_dist_shard") == []
    left = "SELECT relname FROM pg_class WHERE relname LIKE 'Things%'"
    wait_until(lambda: not on_workers(citus, db, left))


@contextlib.contextmanager
def uncollected(db):
    """The collector writes this in each batch."""
    with contextlib.closing(db.connect(autocommit=False)) as holder:
        holder.execute(f"LOCK {RELAYED_CHANGES} IN SHARE MODE")
        yield


def sizes(description):
    indexes = description.get("GlobalSecondaryIndexes", [])
    return [(description["ItemCount"], description["TableSizeBytes"])] + [
        (index["ItemCount"], index["IndexSizeBytes"]) for index in indexes
    ]


def described(table):
    return sizes(table.call("DescribeTable")["Table"])


def test_a_small_table_has_exact_sizes(db, local):
    before = described(local)
    assert before[0][0] == 40
    assert described(distribute(db, local)) == before
    with local.connection.transaction():
        local.put({"id": N(99)})
        assert [items for items, _ in described(local)] == [41, 40]


@pytest.mark.parametrize(("count", "length"), [(40_000, 600), (300, 100_000)])
def test_a_large_table_is_sampled(db, count, length):
    table = distribute(db, owned_table(db, "Things", {"id": "N"}))
    db.sql(f"""INSERT INTO {THINGS} SELECT i,
                   dynamo_marshal(jsonb_build_object('id', i, 't', repeat('x', {length})))
               FROM generate_series(1, {count}) i""")
    assert described(table)[0] == pytest.approx((count, count * length), rel=0.2)


def test_update_table_states_no_false_size(table):
    reply = add_index(table, BY_RANK)["TableDescription"]
    assert not {"ItemCount", "TableSizeBytes"} & reply.keys()
    assert not any("ItemCount" in index for index in reply["GlobalSecondaryIndexes"])
    reply = table.call("UpdateTable", DeletionProtectionEnabled=False)["TableDescription"]
    assert reply["ItemCount"] == 40


def test_views_show_no_local_sizes(db, table):
    table.put(grouped(1, "hot"))
    assert db.sql("SELECT DISTINCT bytes, items_estimate FROM dynamo_stat_partitions") == [
        (None, None)
    ]
    assert db.value("SELECT sum(write_units) FROM dynamo_stat_partitions") > 0
    with db.connection.transaction():
        theirs = Table(db.connection, table.name, table.key_names)
        add_index(theirs, BY_RANK)
        assert index_status(theirs, BY_RANK, "status") == "CREATING"
        assert index_status(theirs, BY_RANK, "backfill_items_estimate") is None


def test_discovery(db, local):
    queries = [
        "SELECT * FROM dynamo_attributes('Things')",
        "SELECT * FROM dynamo_attributes('Things', 'g', sample_percent => 100)",
    ]
    before = [rows(local.connection, query) for query in queries]
    distribute(db, local)
    assert [rows(local.connection, query) for query in queries] == before
    db.sql(f"GRANT CREATE ON SCHEMA public TO {local.connection.info.user}")
    rows(local.connection, "SELECT dynamo_create_view('Things', 'things')")
    assert rows(local.connection, "SELECT id, g, r FROM things WHERE id = 8") == [(8, "g", 1)]


def test_partitions_do_not_split(db, table):
    for index in (None, BY_GROUP.name):
        with refused("cannot split the partitions of distributed", UNSUPPORTED):
            db.sql("SELECT dynamo_split_table('Things', index_name => %s)", index)
    with db.connection.transaction():
        request = {"TableName": "Things", "WarmThroughput": {"WriteUnitsPerSecond": 16000}}
        db.call("UpdateTable", request)
        assert db.sql("SELECT FROM dynamo_splits") == []


def test_warm_throughput_counts_without_the_partitions(db):
    """One partition's limit is 1,000 write units a second."""
    db.sql("SET dynamo.distribute_new_tables = on; SET dynamo.enforce_capacity = on")
    table = create_table(db, "Warm", {"id": "N"}, WarmThroughput={"WriteUnitsPerSecond": 16000})
    for number in range(10):
        table.put({"id": N(number), "text": S("x" * 400_000)})
    assert db.sql("SELECT throttled_writes FROM dynamo_stat_partitions") == [(0,)]


def test_a_queued_split_is_forgotten(db, local):
    with db.connection.transaction():
        db.sql("SELECT dynamo_split_table('Things')")
        distribute(db, local)
    wait_until(lambda: not db.sql("SELECT FROM dynamo_splits"))
    assert_works(local)


def test_no_distribution_in_mid_split(db, local):
    with contextlib.closing(db.connect(autocommit=False)) as old:
        old.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.sql("SELECT dynamo_split_table('Things')")
        wait_until(lambda: db.sql("SELECT FROM dynamo_splits WHERE state = 'copied'"))
        with refused("while a partition is splitting"):
            distribute(db, local)
    wait_until(lambda: not db.sql("SELECT FROM dynamo_splits"))
    assert_works(distribute(db, local))


def test_forced_row_level_security(db, local):
    relations = [THINGS, index_relation(db, local, BY_GROUP)]
    for relation in relations:
        db.sql(f"ALTER TABLE {relation} FORCE ROW LEVEL SECURITY")
        with refused("FORCE ROW LEVEL SECURITY"):
            distribute(db, local)
        db.sql(f"ALTER TABLE {relation} NO FORCE ROW LEVEL SECURITY")
    distribute(db, local)
    for relation in relations:
        with refused("cannot force row-level security", UNSUPPORTED):
            db.sql(f"ALTER TABLE {relation} FORCE ROW LEVEL SECURITY")


def test_triggers(db, local):
    db.sql("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'")
    create = f"CREATE TRIGGER t BEFORE INSERT ON {THINGS} FOR EACH ROW EXECUTE FUNCTION f()"
    db.sql(create)
    with pytest.raises(psycopg.Error, match="because it has triggers"):
        distribute(db, local)
    db.sql(f"DROP TRIGGER t ON {THINGS}")
    distribute(db, local)
    with pytest.raises(psycopg.Error, match="triggers are not supported on distributed tables"):
        db.sql(create)


def test_foreign_keys(db, local):
    db.sql(f"CREATE TABLE notes (id numeric CONSTRAINT k REFERENCES {THINGS})")
    with refused("foreign key points at it"):
        distribute(db, local)
    db.sql("ALTER TABLE notes DROP CONSTRAINT k")
    db.sql("CREATE TABLE ids AS SELECT generate_series(0, 99)::numeric AS id")
    db.sql("ALTER TABLE ids ADD PRIMARY KEY (id)")
    outward = f"ALTER TABLE {THINGS} ADD CONSTRAINT k FOREIGN KEY (pk) REFERENCES ids"
    db.sql(outward)
    with pytest.raises(psycopg.Error, match="must be a distributed table or a reference table"):
        distribute(db, local)
    db.sql(f"ALTER TABLE {THINGS} DROP CONSTRAINT k")

    distribute(db, local)
    for statement in (
        f"CREATE TABLE more (id numeric REFERENCES {THINGS})",
        f"ALTER TABLE notes ADD other numeric REFERENCES {THINGS}",
        outward,
    ):
        with pytest.raises(psycopg.Error, match=r"foreign key|must be a distributed table"):
            db.sql(statement)

    db.sql("SELECT create_distributed_table('notes', 'id', colocate_with => %s)", THINGS)
    db.sql(f"ALTER TABLE notes ADD FOREIGN KEY (id) REFERENCES {THINGS}")
    db.sql("INSERT INTO notes VALUES (1)")
    with pytest.raises(psycopg.Error, match="violates foreign key"):
        local.delete({"id": N(1)})


def test_citus_does_not_distribute_our_relations(db, local):
    for relation in (THINGS, index_relation(db, local, BY_GROUP)):
        for call in (
            "create_distributed_table(%s, 'pk')",
            "create_distributed_table_concurrently(%s, 'pk')",
            "create_reference_table(%s)",
            "citus_add_local_table_to_metadata(%s)",
        ):
            with pytest.raises(psycopg.errors.FeatureNotSupported):
                db.sql(f"SELECT {call}", relation)
            assert db.sql("SELECT FROM pg_dist_partition") == []
    assert_works(local)
    assert_works(distribute(db, local))


def test_citus_does_not_convert_our_relations(db, table):
    db.sql("CREATE TABLE beside (id numeric)")
    db.sql("SELECT create_distributed_table('beside', 'id', colocate_with => %s)", THINGS)
    shards = "SELECT logicalrelid, colocationid, shardid FROM pg_dist_partition NATURAL JOIN "
    shards += "pg_dist_shard ORDER BY shardid"
    before = db.sql(shards)
    regroup = "update_distributed_table_colocation(%s, 'none')"
    calls = [
        ("alter_distributed_table(%s, shard_count => 3, cascade_to_colocated => true)", "beside"),
        (regroup, THINGS),
        (regroup, JOURNAL),
    ]
    for relation in (THINGS, JOURNAL, index_relation(db, table, BY_GROUP)):
        calls += [
            ("undistribute_table(%s)", relation),
            (
                "alter_distributed_table(%s, shard_count => 3, cascade_to_colocated => false)",
                relation,
            ),
        ]
    for call, relation in calls:
        with pytest.raises(psycopg.errors.FeatureNotSupported):
            db.sql(f"SELECT {call}", relation)
    assert db.sql(shards) == before

    db.sql(f"SELECT {regroup}", "beside")
    db.sql("SELECT truncate_local_data_after_distributing_table(%s)", THINGS)
    assert_works(table)


@pytest.mark.parametrize("how", ["ALTER TABLE {0} OWNER TO {2}", "REASSIGN OWNED BY {1} TO {2}"])
def test_a_new_owner_gets_the_shards(db, citus, table, how):
    heir = new_creator(db)
    old, new = table.connection.info.user, heir.info.user
    db.sql(f"GRANT {new} TO {old}")
    with refused("must be superuser to change the owner", "42501"):
        table.connection.execute(f"ALTER TABLE {THINGS} OWNER TO {new}")

    db.sql(how.format(THINGS, old, new))
    assert on_nodes(citus, db, "relowner::regrole::text") == {new}
    assert_works(Table(heir, table.name, table.key_names))


def test_an_owner_indexes_the_table(db, citus, table):
    before = on_nodes(citus, db)
    table.connection.execute(f"CREATE INDEX \"Things_r\" ON {THINGS} (dynamo_numeric(item, 'r'))")
    assert len([name for name in on_nodes(citus, db) if name.startswith("Things_r_")]) == 4
    assert_works(table)
    table.connection.execute('DROP INDEX dynamo."Things_r"')
    assert on_nodes(citus, db) == before


def test_an_owner_adds_a_unique_key(table):
    table.connection.execute(f"ALTER TABLE {THINGS} ADD CONSTRAINT u UNIQUE (pk, item)")
    assert_works(table)


def test_truncate_empties_the_indexes(db, table):
    settle(table)
    with uncollected(db):
        insert_grouped(table.connection, table, range(100, 120))
    table.connection.execute(f"TRUNCATE {THINGS}")
    assert table.scan() == table.scan(IndexName=BY_GROUP.name) == []
    table.put(grouped(1))
    assert_converged(table, BY_GROUP)


def test_truncate_is_refused_on_a_worker_or_with_a_stream(db, citus, table):
    worker = Database(citus.workers[0], db.name)
    with contextlib.closing(worker), refused("on a worker node", UNSUPPORTED):
        worker.sql(f"TRUNCATE {THINGS}")
    with refused("cannot truncate a part", UNSUPPORTED):
        db.sql(f"TRUNCATE {partition_relation('Things', 4, 0)}")
    table.call("UpdateTable", StreamSpecification=specification())
    with refused("stream is enabled", UNSUPPORTED):
        db.sql(f"TRUNCATE {THINGS}")
    assert_works(table)


def test_truncate_keeps_item_collections_exact(db):
    table = distribute(db, owned_table(db, "Things", {"pk": "S", "sk": "N"}, BY_SIZE))
    item = {"pk": S("a"), "sk": N(1)}
    with uncollected(db):
        table.put(item)
        with refused("on their way to its item collections", "55000"):
            table.connection.execute(f"TRUNCATE {THINGS}")
    with refused("on their way", "55000"), table.connection.transaction():
        table.put(item | {"sk": N(2)})
        table.connection.execute(f"TRUNCATE {THINGS}")

    table.put(item | {"sk": N(3)})
    table.connection.execute(f"TRUNCATE {THINGS}")
    table.put(item)
    settle(table)
    assert db.sql(f"SELECT bytes FROM {index_relation(db, table, None)}") == [(7,)]


@pytest.mark.parametrize(
    "statement", [f"DROP TABLE {THINGS}", "DROP OWNED BY {}", "DROP EXTENSION dynamo CASCADE"]
)
def test_drops_leave_no_shard(db, citus, table, statement):
    assert_works(table)
    db.sql(statement.format(table.connection.info.user))
    assert_nothing_is_left(citus, db)


def test_an_owner_drops_what_it_owns(db, citus, table):
    table.connection.execute("DROP OWNED BY CURRENT_USER")
    assert_nothing_is_left(citus, db)


def test_a_dump_restores_as_ordinary_tables(db, table, make_cluster):
    table.call("UpdateTable", StreamSpecification=specification())
    table.call("UpdateTimeToLive", TimeToLiveSpecification={"Enabled": True, "AttributeName": "t"})
    settle(table)
    with uncollected(db), frozen(db, table, BY_GROUP):
        table.put(grouped(1, "late"))
        table.delete({"id": N(2)})
        dump = db.run("pg_dump", "--extension=dynamo", "--no-owner", "--no-privileges")

    plain = make_cluster({**stream_settings(), "shared_preload_libraries": "dynamo"})
    with contextlib.closing(Database(plain)) as copy:
        copy.run("psql", "--set=ON_ERROR_STOP=1", stdin=dump)
        wait_until(lambda: copy.value("SELECT to_regclass(%s) IS NULL", JOURNAL))
        restored = Table(copy.connection, table.name, table.key_names)
        assert restored.scan() == table.scan()
        assert_converged(restored, BY_GROUP)

        wait_until(lambda: "LatestStreamArn" in restored.call("DescribeTable")["Table"])
        restored.put(grouped(3, "after") | {"t": N(4_000_000_000)})
        assert changes(latest_stream(restored).take(1)) == [
            ("MODIFY", grouped(3), grouped(3, "after") | {"t": N(4_000_000_000)})
        ]
        ttl = restored.call("DescribeTimeToLive")["TimeToLiveDescription"]
        assert ttl["TimeToLiveStatus"] == "ENABLED"
