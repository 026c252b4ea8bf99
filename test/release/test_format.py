"""A library refuses a stored format that is newer than its own, by every way in."""

import contextlib

import psycopg
import pytest

from harness import Database, wait_until
from harness.errors import refused
from harness.indexes import BY_GROUP, assert_converged, create_indexed, frozen, grouped
from harness.internals import index_queue_length, set_stored_format, stored_format
from harness.streams import latest_stream, specification
from harness.values import N

UNAVAILABLE = "ZD906"
NEWER_FORMAT = 1000
NEWER = f"has stored format {NEWER_FORMAT}"

WORKERS = """SELECT backend_type FROM pg_stat_activity
             WHERE backend_type ~ '^dynamo' AND datname = current_database()"""


def fill(db):
    table = create_indexed(db, "Items", {"id": "N"}, BY_GROUP)
    table.put(grouped(1))
    return table


def raise_format(db):
    """Does it in a session of its own, and returns the format that the database had."""
    with contextlib.closing(Database(db.cluster, db.name)) as other:
        before = stored_format(other)
        set_stored_format(other, NEWER_FORMAT)
    return before


def test_the_script_and_the_library_agree(db):
    installed = raise_format(db)
    with pytest.raises(psycopg.Error, match=rf"library knows only formats up to {installed}\b"):
        db.sql("SELECT dynamo_list_tables()")


@pytest.mark.parametrize(
    "statement",
    [
        """SELECT dynamo_get_item('Items', '{"id": {"N": "1"}}')""",
        "SELECT dynamo_scan('Items')",
        "SELECT dynamo_call('DescribeLimits')",
        "SELECT dynamo_list_tables()",
        "SELECT dynamo_create_table('Other', 'id')",
        "SELECT dynamo_split_table('Items', 4)",
        "SELECT dynamo_create_access_key('postgres')",
        "SELECT dynamo_stream_records('Items')",
        "SELECT dynamo_attributes('Items')",
        "SELECT dynamo_cancel_job(1)",
        """INSERT INTO dynamo."Items" VALUES (2, '{"id": {"N": "2"}}')""",
        'UPDATE dynamo."Items" SET item = item',
        'DELETE FROM dynamo."Items"',
        'TRUNCATE dynamo."Items"',
        'REINDEX TABLE dynamo."Items"',
        'DROP TABLE dynamo."Items"',
        "DROP EXTENSION dynamo CASCADE",
    ],
)
def test_sql_is_refused(db, statement):
    table = fill(db)  # so this session has accepted the format, and cached the table
    installed = raise_format(db)
    with refused(NEWER, UNAVAILABLE):
        db.sql(statement)
    with refused(NEWER, UNAVAILABLE):
        db.connect().execute(statement)

    set_stored_format(db, installed)
    assert table.scan() == [grouped(1)]


def test_the_rest_of_the_database_works(db):
    fill(db)
    set_stored_format(db, NEWER_FORMAT)
    db.sql("""
        CREATE TABLE plain (id integer PRIMARY KEY) PARTITION BY HASH (id);
        CREATE TABLE part PARTITION OF plain FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        INSERT INTO plain VALUES (1);
        ALTER TABLE plain ADD other text, OWNER TO pg_monitor;
        ALTER TABLE part RENAME TO piece;
        CREATE INDEX ON plain (other);
        GRANT SELECT ON plain TO PUBLIC;
        TRUNCATE plain;
        DROP TABLE plain""")
    assert db.value('SELECT item FROM dynamo."Items"') == grouped(1)
    assert "(version) FROM stdin;\n1000\n" in db.run("pg_dump")


def test_the_endpoint_refuses(make_endpoint):
    endpoint = make_endpoint({"dynamo.http_workers": 1})
    fill(endpoint.db)
    key = endpoint.create_key("postgres")
    get = {"TableName": "Items", "Key": {"id": N(1)}}
    endpoint.call("GetItem", get, key)

    set_stored_format(endpoint.db, NEWER_FORMAT)
    refusal, health = endpoint.post("GetItem", get, key), endpoint.get("/primary")
    assert (refusal.status, refusal.error, health.status) == (503, "ServiceUnavailable", 503)
    assert NEWER in refusal.message and NEWER in health.body.decode()


def test_workers_leave_and_lose_nothing(make_cluster):
    cluster = make_cluster()
    db = Database(cluster)
    db.sql("CREATE EXTENSION dynamo")
    installed = stored_format(db)
    table = fill(db)
    table.call("UpdateTable", StreamSpecification=specification())
    stream = latest_stream(table)
    assert_converged(table, BY_GROUP)
    with frozen(db, table, BY_GROUP):
        table.put(grouped(2))
        stream.take(1)
        set_stored_format(db, NEWER_FORMAT)
        wait_until(lambda: not db.sql(WORKERS))

    db.close()
    cluster.stop()
    cluster.log.write_text("")
    cluster.start()
    wait_until(lambda: NEWER in cluster.log.read_text())
    wait_until(lambda: not db.sql(WORKERS))
    assert index_queue_length(db) == 1
    assert cluster.log.read_text().count(NEWER) == 1

    set_stored_format(db, installed)
    wait_until(lambda: db.value("SELECT queued FROM dynamo_index_status") == 0)
    table.on(db.connection).put(grouped(3))
    assert len(stream.on(db.connection).take(2)) == 2
    db.close()


def newer_dump(db):
    fill(db)
    set_stored_format(db, NEWER_FORMAT)
    return db.run("pg_dump")


def test_a_newer_dump_fails_to_restore(db, empty_db):
    with pytest.raises(RuntimeError, match=f"(?s)newer than this version.*ERROR.*{NEWER}"):
        empty_db.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", stdin=newer_dump(db))


def test_a_restore_that_ignores_errors_is_not_served(db, empty_db):
    empty_db.run("psql", "--no-psqlrc", stdin=newer_dump(db))
    with refused(NEWER, UNAVAILABLE):
        empty_db.sql("SELECT dynamo_scan('Items')")


def test_a_restore_keeps_one_row(db, empty_db):
    empty_db.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", stdin=db.run("pg_dump"))
    assert stored_format(empty_db) == stored_format(db)
