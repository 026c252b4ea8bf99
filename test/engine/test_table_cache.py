"""A process's cache of tables and plans stays within dynamo.table_cache_size."""

import pytest

from harness.database import rows
from harness.tables import Table, create_table
from harness.values import N, S

TABLES = 120
KEY = {"id": S("a")}
CACHE_BYTES = 1024**2

CACHED = """SELECT count(*) FILTER (WHERE name = 'dynamo table'),
                   sum(used_bytes) FILTER (WHERE name IN ('dynamo table', 'dynamo plans')
                                           OR name ~ 'Plan'),
                   count(*) FILTER (WHERE name = 'index info' AND ident ~ '^Table')
            FROM pg_backend_memory_contexts"""
PLANNED = r"""SELECT DISTINCT substring(ident FROM '"(Table\d+)') FROM pg_backend_memory_contexts
              WHERE name = 'CachedPlanSource'"""


@pytest.fixture(scope="module")
def many(module_db):
    module_db.sql("SET dynamo.max_partitions = 1")
    for number in range(TABLES):
        create_table(module_db, f"Table{number}", {"id": "S"})
    return module_db


def session(db, cache_bytes):
    connection = db.connect()
    connection.execute(f"SET dynamo.table_cache_size = '{cache_bytes}B'")
    return connection


def use(connection, number):
    table = Table(connection, f"Table{number}", ("id",))
    table.put(KEY | {"number": N(number)})
    assert table.scan() == [table.get(KEY)] == [KEY | {"number": N(number)}]


def test_tables_plans_and_relations_are_evicted(many):
    connection = session(many, CACHE_BYTES)
    for number in range(TABLES):
        use(connection, number)
    [(tables, cached_bytes, indexes)] = rows(connection, CACHED)
    assert 1 < tables < TABLES / 4
    assert cached_bytes < CACHE_BYTES
    assert indexes < TABLES  # of two for each table


def test_the_least_recently_used_go_first(many):
    connection = session(many, CACHE_BYTES)
    use(connection, 0)
    for number in range(1, TABLES):
        Table(connection, "Table0", ("id",)).get(KEY)  # which would not plan again
        use(connection, number)
    planned = {name for [name] in rows(connection, PLANNED)}
    assert planned & {"Table0", "Table1", f"Table{TABLES - 1}"} == {"Table0", f"Table{TABLES - 1}"}


def test_a_transaction_keeps_one_copy_of_each_table_until_it_ends(many):
    connection = session(many, 0)
    with connection.transaction():
        for number in [*range(10)] * 3:
            use(connection, number)
        assert rows(connection, CACHED)[0][0] == 10
    assert rows(connection, CACHED)[0][0] == 0


def test_cursors_and_nested_requests_outlast_eviction(many):
    source = create_table(many, "Source", {"id": "N"})
    source.load({"id": N(number)} for number in range(TABLES))
    many.sql("""
        CREATE FUNCTION copy_item() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM dynamo_put_item('Table' || NEW.pk, '{"id": "a", "number": -1}', plain => true);
            RETURN NEW;
        END $$;
        CREATE TRIGGER copy_item AFTER UPDATE ON dynamo."Source"
            FOR EACH ROW EXECUTE FUNCTION copy_item()""")
    connection = session(many, 0)
    connection.execute("""
        DO $$
        DECLARE
            item jsonb;
        BEGIN
            FOR item IN SELECT dynamo_scan('Source') LOOP
                PERFORM dynamo_put_item('Source', item);
                COMMIT;
            END LOOP;
        END $$""")
    for number in range(TABLES):
        assert Table(connection, f"Table{number}", ("id",)).get(KEY)["number"] == N(-1)
