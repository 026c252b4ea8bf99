"""Who may read a stream, and what row-level security leaves of it."""

from contextlib import contextmanager

import pytest

from harness.database import rows
from harness.errors import refused
from harness.internals import STREAM_LOGS
from harness.streams import BOTH_IMAGES, changes, streamed_table
from harness.values import S

DENIED = "42501"


@pytest.fixture(scope="module")
def db(module_db):
    module_db.sql("CREATE ROLE stream_owner LOGIN; CREATE ROLE stream_readers")
    module_db.sql("CREATE ROLE stream_reader LOGIN IN ROLE stream_readers, pg_read_all_data")
    return module_db


@contextmanager
def owned(db, name, view=BOTH_IMAGES):
    table, stream = streamed_table(db, name, view=view)
    db.sql(f'ALTER TABLE dynamo."{name}" OWNER TO stream_owner')
    with db.connect("stream_owner") as owner, db.connect("stream_reader") as reader:
        yield table.on(owner), stream.on(owner), stream.on(reader)


def grant(table, function="grant"):
    rows(table.connection, f"SELECT dynamo_{function}_stream(%s, 'stream_readers')", table.name)


def secure(db, table, *policies):
    relation = f'dynamo."{table.name}"'
    db.sql(f"ALTER TABLE {relation} ENABLE ROW LEVEL SECURITY")
    for number, policy in enumerate(policies):
        db.sql(f"CREATE POLICY p{number} ON {relation} {policy}")


def item(key, tenant):
    return {"id": S(key), "tenant": S(tenant)}


def test_reading_is_a_privilege_of_its_own(db, table_name):
    with owned(db, table_name) as (table, stream, as_reader):
        table.put({"id": S("a")})
        records = stream.take(1)
        iterator = stream.iterator()

        def assert_denied():
            for attempt in (
                as_reader.describe,
                lambda: as_reader.page(iterator),
                lambda: rows(as_reader.connection, "SELECT dynamo_stream_records(%s)", stream.arn),
            ):
                with refused("permission denied", DENIED):
                    attempt()

        assert_denied()
        for log in STREAM_LOGS:
            assert rows(as_reader.connection, f"SELECT FROM {log}") == []
        with refused("must be owner", DENIED):
            grant(table.on(as_reader.connection))

        grant(table)
        assert as_reader.take(1) == records
        readers = "SELECT readers FROM dynamo_streams WHERE table_name = %s"
        assert db.value(readers, table_name) == ["stream_readers"]
        grant(table, "revoke")
        assert_denied()

        grant(table)
        table.call("DeleteTable")
        assert as_reader.take(1) == stream.take(1) == records


def test_policies_filter_records(db, table_name):
    with owned(db, table_name) as (table, stream, as_reader):
        grant(table)
        db.sql("CREATE TABLE banned AS SELECT 'banned' AS id")
        secure(
            db,
            table,
            "TO stream_readers USING (item #>> '{tenant,S}' = current_user)",
            "AS RESTRICTIVE USING (NOT EXISTS (SELECT FROM banned WHERE id = pk))",
            "FOR DELETE USING (true)",
            "TO stream_owner USING (true)",
        )
        mine, theirs = item("a", "stream_reader"), item("a", "other")
        writes = [item("b", "other"), item("banned", "stream_reader"), theirs, mine]
        for written in [*writes, mine | {"v": S("1")}, theirs]:
            table.put(written)
        assert len(stream.take(6)) == 6

        assert changes(as_reader.take(3)) == [
            ("INSERT", None, mine),
            ("MODIFY", mine, mine | {"v": S("1")}),
            ("REMOVE", mine | {"v": S("1")}, None),
        ]
        query = "SELECT new_image FROM dynamo_stream_records(%s, max_records => 1)"
        assert rows(as_reader.connection, query, table_name) == [(mine,)]

        db.sql("ALTER TABLE banned ENABLE ROW LEVEL SECURITY")  # which hides its row
        assert changes(as_reader.take(4))[0] == ("INSERT", None, writes[1])

        table.call("DeleteTable")
        assert len(stream.take(6)) == 6
        with refused("permission denied", DENIED):
            as_reader.describe()


def test_a_policy_needs_the_columns_that_it_reads(db, table_name):
    with owned(db, table_name, "NEW_IMAGE") as (table, stream, as_reader):
        grant(table)
        for key in "ab":
            table.put(item(key, "x"))
        stream.take(2)

        secure(db, table)
        assert as_reader.page(as_reader.iterator())["Records"] == []
        secure(db, table, "USING (pk = 'b')")
        assert changes(as_reader.take(1)) == [("INSERT", None, item("b", "x"))]
        db.sql(f"ALTER POLICY p0 ON dynamo.\"{table_name}\" USING (item ? 'tenant')")
        with refused("a column that the stream does not hold", DENIED):
            as_reader.take(1)
