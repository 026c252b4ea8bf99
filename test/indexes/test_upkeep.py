"""Every kind of write reaches the global indexes, whenever it commits."""

import json

import pytest

from harness import wait_until
from harness.errors import refused
from harness.indexes import (
    BY_GROUP,
    BY_RANK,
    Index,
    add_index,
    assert_converged,
    attach_trigger,
    create_indexed,
    frozen,
    grouped,
    index_contents,
    index_deletion,
    index_relation,
    index_status,
    insert_grouped,
    settle,
)
from harness.internals import INDEX_QUEUE
from harness.values import N, S

BOTH = BY_GROUP, BY_RANK


@pytest.fixture
def table(module_db, table_name):
    table = create_indexed(module_db, table_name, {"id": "N"}, *BOTH)
    table.load(map(grouped, range(20)))
    settle(table)
    return table


@pytest.fixture
def relation(table):
    return f'dynamo."{table.name}"'


def partitions(db, relation):
    query = "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = %s::regclass"
    return [name for [name] in db.sql(query, relation)]


def test_only_a_change_to_an_entry_is_queued(module_db, table, relation):
    def queued():
        return [index_status(table, index, "queued") for index in BOTH]

    key = {"id": N(1)}
    with frozen(module_db, table, *BOTH):
        table.put(grouped(1))
        table.update(key, "SET r = :same", values={":same": N("1.0")})
        table.put({"id": N(100), "a": N(1)})
        table.delete({"id": N(100)})
        table.delete({"id": N(101)})
        module_db.sql(f"UPDATE {relation} SET item = item")
        assert queued() == [0, 0]

        table.update(key, "SET unprojected = :v", values={":v": N(1)})
        assert queued() == [1, 0]
        table.update(key, "SET a = :v", values={":v": N(1)})
        assert queued() == [2, 1]
        table.update(key, "REMOVE g")
        assert queued() == [3, 1]
    assert_converged(table, *BOTH)
    assert queued() == [0, 0]


def test_plain_sql(module_db, table, relation):
    first = partitions(module_db, relation)[0]
    for statement in [
        f"""UPDATE {relation} SET item = item || '{{"g": {{"S": "moved"}}}}' WHERE pk < 5""",
        f"""UPDATE {relation} SET pk = pk + 100,
            item = item || dynamo_marshal(jsonb_build_object('id', pk + 100)) WHERE pk >= 3""",
        f"""INSERT INTO {relation} AS t
            SELECT i, dynamo_marshal(jsonb_build_object('id', i, 'g', 'new', 'r', i))
            FROM generate_series(0, 5) i
            ON CONFLICT (pk) DO UPDATE SET item = excluded.item WHERE t.pk > 0""",
        f"""INSERT INTO {relation} SELECT pk, item || '{{"r": {{"N": "9"}}}}' FROM {relation}
            ON CONFLICT DO NOTHING""",
        f"""MERGE INTO {relation} USING generate_series(100, 125) i ON pk = i
            WHEN MATCHED AND i < 108 THEN DELETE
            WHEN MATCHED THEN UPDATE SET item = item - 'g'
            WHEN NOT MATCHED THEN
            INSERT VALUES (i, dynamo_marshal(jsonb_build_object('id', i, 'g', 'm', 'r', 1.50)))""",
        f"""UPDATE {first} SET item = item || '{{"r": {{"N": "-1"}}}}'""",
        f"""SET LOCAL session_replication_role = replica; DELETE FROM {first}""",
        f"ALTER TABLE {relation} ADD rewritten float8 DEFAULT random()",
        f"VACUUM FULL {relation}",
    ]:
        module_db.sql(statement)
        assert_converged(table, *BOTH)
    assert len(index_contents(table, BY_GROUP)) > 5


def test_copy(module_db, table, relation):
    def copy(items):
        with module_db.connection.cursor().copy(f"COPY {relation} FROM STDIN") as stream:
            for item in items:
                stream.write_row([item["id"]["N"], json.dumps(item)])

    with refused("Type mismatch for Index Key g"):
        copy([grouped(20), grouped(21) | {"g": N(1)}])
    copy(map(grouped, range(20, 1200)))
    assert_converged(table, *BOTH)
    assert len(index_contents(table, BY_GROUP)) == 1200


def test_item_that_is_stored_out_of_line(table):
    big = {"a": S("".join(f"{i**5:x}" for i in range(10_000)))}
    for write in (
        lambda: table.put(grouped(1) | big),
        lambda: table.update({"id": N(1)}, "SET g = :g", values={":g": S("moved")}),
        lambda: table.delete({"id": N(1)}),
    ):
        write()
        assert_converged(table, *BOTH)


def test_cascades(module_db, table, relation):
    module_db.sql(f"""
        CREATE TABLE parents (id numeric PRIMARY KEY);
        INSERT INTO parents SELECT generate_series(0, 19);
        ALTER TABLE {relation} ADD FOREIGN KEY (pk) REFERENCES parents ON DELETE CASCADE;
        DELETE FROM parents WHERE id < 10""")
    settle(table)
    assert index_contents(table, BY_GROUP) == list(map(grouped, range(10, 20)))
    module_db.sql("TRUNCATE parents CASCADE")
    assert index_contents(table, BY_GROUP) == []


def test_truncate_empties_the_indexes_at_once(module_db, table, relation):
    with table.connection.transaction():
        table.put(grouped(1, "before"))
        module_db.sql(f"TRUNCATE {relation}")
        assert index_contents(table, BY_GROUP) == []
        table.put(grouped(2, "between"))
        module_db.sql(f"TRUNCATE {relation}")
        table.put(grouped(3, "after"))
    assert_converged(table, *BOTH)
    assert index_contents(table, BY_GROUP) == [grouped(3, "after")]


def test_truncate_rolled_back_keeps_entries_and_tasks(module_db, table, relation):
    with table.connection.transaction():
        table.put(grouped(1, "queued"))
        with table.connection.transaction(force_rollback=True):
            module_db.sql(f"TRUNCATE {relation}")
    with table.connection.transaction(force_rollback=True):
        module_db.sql(f"TRUNCATE {relation}")
    assert_converged(table, *BOTH)
    assert len(index_contents(table, BY_GROUP)) == 20


def test_truncate_takes_all_partitions_or_none(module_db, table, relation):
    parts = partitions(module_db, relation)
    with refused("cannot truncate a part", "0A000"):
        module_db.sql(f"TRUNCATE {parts[0]}")
    assert len(table.scan()) == len(index_contents(table, BY_GROUP)) == 20
    module_db.sql(f"TRUNCATE {', '.join(parts)}")
    assert index_contents(table, BY_GROUP) == []


def test_truncate_clears_the_error_of_a_failing_index(module_db, table, relation):
    attach_trigger(module_db, index_relation(module_db, table, BY_GROUP), "RAISE 'broken'")
    table.put(grouped(1, "queued"))
    wait_until(lambda: index_status(table, BY_GROUP, "error"))
    module_db.sql(f"TRUNCATE {relation}; DROP FUNCTION attached CASCADE")
    module_db.sql(f"VACUUM {INDEX_QUEUE}")
    wait_until(lambda: index_status(table, BY_GROUP, "error") is None, timeout=10)


def test_truncate_during_backfill(module_db, table, relation):
    late = Index("late", {"g": "S"}, {})
    insert_grouped(table.connection, table, range(20, 6000))
    with table.connection.transaction():
        add_index(table, late)
        attach_trigger(
            module_db,
            index_relation(module_db, table, late),
            "ASSERT (NEW.item #>> '{id,N}')::int < 5500",
        )
    wait_until(lambda: index_status(table, late, "error"))
    assert 0 < index_status(table, late, "backfill_items_done") < 5500

    with table.connection.transaction():
        module_db.sql(f"TRUNCATE {relation}; DROP FUNCTION attached CASCADE")
        table.load([grouped(1, "early"), grouped(5900, "late")])
    assert_converged(table, late, *BOTH)
    assert len(index_contents(table, late)) == 2


def test_savepoints(table):
    with table.connection.transaction():
        table.put(grouped(1, "kept"))
        with table.connection.transaction(force_rollback=True):
            table.put(grouped(1, "undone"))
            table.delete({"id": N(2)})
        with table.connection.transaction():
            table.put(grouped(3, "released"))
    assert_converged(table, *BOTH)


def test_transactions_that_commit_out_of_order(module_db, table):
    slow = [table.on(module_db.connect(autocommit=False)) for _ in range(4)]
    for number, writer in enumerate(slow):
        writer.put(grouped(number, "slow"))
    table.put(grouped(10, "fast"))
    assert_converged(table, *BOTH)

    slow[3].connection.rollback()
    for number in 1, 2, 0:
        with slow[number].connection.transaction():  # a savepoint, with an id of its own
            slow[number].put(grouped(10, f"last was {number}"))
        slow[number].connection.commit()
        assert_converged(table, *BOTH)
    assert len(table.query("g = :g", {":g": S("slow")}, IndexName="by_group")) == 3


def test_huge_transaction_that_commits_late(module_db, table):
    old_snapshot = module_db.connect(autocommit=False)
    old_snapshot.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    huge = module_db.connect(autocommit=False)
    insert_grouped(huge, table, range(20, 6_000))
    table.put(grouped(1, "overtakes"))
    settle(table)
    huge.execute(f"""UPDATE dynamo."{table.name}" SET item = item - 'g' WHERE mod(pk, 3) = 0""")
    huge.commit()
    assert_converged(table, *BOTH)
    old_snapshot.close()


def test_writer_with_an_older_snapshot_feeds_a_new_index(module_db, table):
    late = Index("late", {"g": "S"}, {})
    writer = table.on(module_db.connect(autocommit=False))
    writer.put(grouped(1, "cached"))
    writer.connection.commit()
    writer.connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    add_index(table, late)
    settle(table)
    writer.put(grouped(1, "moved"))
    writer.connection.commit()
    assert_converged(table, late)


def test_backfill_skips_unusable_keys(module_db, table):
    late = Index("late", {"x": "S"}, {"y": "S"})
    bad = [
        {"x": N(1)},
        {"x": S("")},
        {"x": S("x" * 2049)},
        {"y": S("y" * 1025)},
        {"y": {"NULL": True}},
    ]
    good = {"x": S("x"), "y": S("y")}
    table.load(grouped(i) | good | change for i, change in enumerate([*bad, {}]))
    add_index(table, late)
    settle(table)
    assert index_contents(table, late) == [grouped(5) | good]

    table.update({"id": N(0)}, "SET more = :v", values={":v": N(1)})
    with refused("Type mismatch for Index Key x"):
        table.update({"id": N(0)}, "SET x = :v", values={":v": N(2)})
    table.update({"id": N(1)}, "SET x = :v", values={":v": S("mended")})
    table.delete({"id": N(2)})
    assert_converged(table, late)
    assert len(index_contents(table, late)) == 2


def test_index_dropped_and_added_again_starts_afresh(module_db, table):
    with table.connection.transaction():
        table.put(grouped(1, "queued"))
        table.call("UpdateTable", **index_deletion(BY_GROUP))
        table.put(grouped(2) | {"g": N(2)})
        renewed = Index(BY_GROUP.name, {"g": "N"}, {})
        add_index(table, renewed)
    assert_converged(table, renewed, BY_RANK)
    assert len(index_contents(table, renewed)) == 1
