"""Plain SQL cannot create an item behind the back of a transaction that has found it absent."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import call, wait_until
from harness.tables import create_table
from harness.values import S

ITEM = """'{"id": {"S": "x"}}'"""
STILL_ABSENT = {
    "TableName": "Items",
    "Key": {"id": S("x")},
    "ConditionExpression": "attribute_not_exists(id)",
}
WAITS_FOR = "SELECT %s = ANY(pg_blocking_pids(%s))"


def find_absent(connection):
    call(connection, "TransactWriteItems", {"TransactItems": [{"ConditionCheck": STILL_ABSENT}]})


def insert(connection):
    connection.execute(f"""INSERT INTO dynamo."Items" VALUES ('x', {ITEM})""")


def copy(connection):
    with connection.cursor().copy('COPY dynamo."Items" FROM STDIN') as rows:
        rows.write('x\t{"id": {"S": "x"}}\n')


def change_key(connection):
    connection.execute(f"""UPDATE dynamo."Items" SET pk = 'x', item = {ITEM}""")


def wait_until_blocked(db, writer, by, writing):
    pids = by.info.backend_pid, writer.info.backend_pid
    wait_until(lambda: writing.done() or db.value(WAITS_FOR, *pids))
    assert not writing.done()


@pytest.mark.parametrize("write", [insert, copy, change_key])
def test_a_plain_write_waits_for_the_transaction(db, write):
    table = create_table(db, "Items", {"id": "S"})
    table.put({"id": S("other")})
    keeper, writer = db.connect(autocommit=False), db.connect()
    find_absent(keeper)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write, writer)
        try:
            wait_until_blocked(db, writer, keeper, writing)
            find_absent(keeper)
        finally:
            keeper.commit()
        writing.result()
    assert table.get({"id": S("x")})


@pytest.mark.parametrize("later_rows", [0, 3000])
def test_a_row_that_is_written_but_not_yet_indexed(db, later_rows):
    """The writer stops in an older index, which gets the row before the primary key does."""
    create_table(db, "Items", {"id": "S"})
    db.sql("""
        CREATE FUNCTION after_lock(key text) RETURNS text LANGUAGE plpgsql IMMUTABLE
        AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN key; END $$;
        CREATE INDEX ON dynamo."Items" (after_lock(pk));
        ALTER TABLE dynamo."Items" DROP CONSTRAINT "Items#pkey";
        ALTER TABLE dynamo."Items" ADD CONSTRAINT "Items#pkey" PRIMARY KEY (pk)""")
    keeper, writer = db.connect(autocommit=False), db.connect()
    load = f"""INSERT INTO dynamo."Items" SELECT id, dynamo_marshal(to_jsonb(ids))
               FROM (SELECT 'x' UNION ALL SELECT generate_series(1, {later_rows})::text) ids (id)"""

    db.sql("SELECT pg_advisory_lock(1)")
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(writer.execute, load)
        try:
            wait_until_blocked(db, writer, db.connection, writing)
            find_absent(keeper)
            db.sql("SELECT pg_advisory_unlock(1)")
            wait_until_blocked(db, writer, keeper, writing)
        finally:
            db.sql("SELECT pg_advisory_unlock_all()")
            keeper.commit()
        assert writing.result().rowcount == 1 + later_rows
