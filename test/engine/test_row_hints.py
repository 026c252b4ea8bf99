"""Where a key's row was last found is only a hint."""

import pytest

from harness.database import rows
from harness.tables import create_table
from harness.values import N, S

KEYS = {"pk": "S", "sk": "N"}
KEY = {"pk": S("a"), "sk": N(1)}
ITEM = KEY | {"n": N(1)}
NEIGHBOUR = {"pk": S("a"), "sk": N(2)}


@pytest.fixture
def table(db):
    """The item has been read, so it has a hint."""
    table = create_table(db, "Items", KEYS)
    table.put(ITEM)
    assert table.get(KEY) == ITEM
    return table


def place(db):
    return db.sql('SELECT tableoid, ctid FROM dynamo."Items"')


def test_a_second_read_skips_the_primary_key(db, table):
    scans = """SELECT sum(pg_stat_get_xact_numscans(relid))
               FROM pg_partition_tree('dynamo."Items#pkey"')"""
    with db.connection.transaction():
        before = db.value(scans)
        assert table.get(KEY) == ITEM
        assert table.get(NEIGHBOUR) is None
        assert db.value(scans) == before + 1


@pytest.mark.parametrize("emptying", ["VACUUM (TRUNCATE false)", "VACUUM", "TRUNCATE"])
def test_another_row_in_its_place_is_not_taken_for_the_item(db, table, emptying):
    was = place(db)
    table.delete(KEY)
    db.sql(f'{emptying} dynamo."Items"')
    assert table.get(KEY) is None

    # An older snapshot elsewhere in the server can keep VACUUM from freeing the place.
    table.put(NEIGHBOUR)
    assert emptying != "TRUNCATE" or place(db) == was
    assert table.get(KEY) is None
    table.delete(KEY)
    table.put(ITEM)
    assert table.scan() == [ITEM, NEIGHBOUR]


def test_an_item_whose_key_sql_has_changed_is_gone(db, table):
    db.sql("""UPDATE dynamo."Items" SET sk = 2, item = item || '{"sk": {"N": "2"}}'""")
    assert table.get(KEY) is None
    assert table.get(NEIGHBOUR) == ITEM | NEIGHBOUR


def test_a_rewritten_table_is_read_from_its_new_file(db, table):
    with db.connection.transaction(force_rollback=True):
        db.sql('TRUNCATE dynamo."Items"')
        table.put(KEY)
        assert table.get(KEY) == KEY
    assert table.get(KEY) == ITEM

    db.sql('VACUUM FULL dynamo."Items"')
    table.put(KEY)
    assert table.scan() == [KEY]


def test_each_snapshot_reads_its_own_version(db, table):
    earlier = db.connect(autocommit=False)
    rows(earlier, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    assert table.on(earlier).get(KEY) == ITEM

    table.delete(KEY)
    table.put(KEY)
    for _ in range(2):
        assert table.get(KEY) == KEY
        assert table.on(earlier).get(KEY) == ITEM
