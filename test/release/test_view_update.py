"""Views, indexes and generated columns from version 1.0, where SQL showed strings as stored."""

import contextlib

import pytest

from harness import Database
from harness.tables import create_table
from harness.values import L, S, escape
from release.released import load
from release.updating import WORKERS, install_todays_library, released_cluster, wait_for_update

LONG = "u" * 621
ONE = "a\1b"
STORED = escape(ONE)
NUL = escape("a\0b")


@pytest.fixture(scope="module")
def versions(make_module_cluster):
    """One database of version 1.0: updated in place, and restored from its dump."""
    with released_cluster("1.0", WORKERS) as db:
        db.sql("CREATE EXTENSION dynamo")
        table = create_table(db, "Pages", {"url": "S", "part": "S"})
        table.put({"url": S(LONG), "part": S(STORED), "note": S(STORED), "tags": L(S(STORED))})
        db.sql("SELECT dynamo_create_view('Pages', 'pages')")
        db.sql("SELECT dynamo_create_view('Pages', 'noted', '[]', 'note', %s)", STORED)
        db.sql("""
            CREATE VIEW above AS SELECT url FROM pages;
            CREATE VIEW own WITH (security_invoker) AS SELECT pk, sk, item FROM dynamo."Pages";
            GRANT SELECT ON pages TO pg_monitor;
            REVOKE ALL ON FUNCTION dynamo_text_array FROM PUBLIC;
            GRANT EXECUTE ON FUNCTION dynamo_text_array TO pg_monitor;
            CREATE INDEX by_note ON dynamo."Pages" (dynamo_text(item, 'note'));
            ALTER TABLE dynamo."Pages"
                ADD note text GENERATED ALWAYS AS (dynamo_text(item, 'note')) STORED""")
        create_table(db, "Nuls", {"id": "S"}).put({"id": S("a"), "note": S(NUL)})
        db.sql("""
            CREATE UNIQUE INDEX by_nul ON dynamo."Nuls" (pk, dynamo_text(item, 'note'));
            ALTER TABLE dynamo."Nuls"
                ADD note text GENERATED ALWAYS AS (dynamo_text(item, 'note')) STORED""")
        dump = db.run("pg_dump")
        install_todays_library(db)
        wait_for_update(db)
        with contextlib.closing(Database(make_module_cluster({}))) as restored:
            load(restored, dump)
            yield {"updated": db, "restored": restored}


@pytest.fixture(params=["updated", "restored"])
def migrated(request, versions):
    return versions[request.param]


def test_generated_views_show_true_values(migrated):
    query = "SELECT url, part, note, tags FROM pages WHERE url = %s AND part = %s"
    assert migrated.sql(query, LONG, ONE) == [(LONG, ONE, ONE, [ONE])]
    assert migrated.sql("TABLE noted") == [(LONG, ONE)]
    assert migrated.sql("TABLE above") == [(LONG,)]
    assert migrated.value("SELECT has_table_privilege('pg_monitor', 'pages', 'SELECT')")


def test_a_view_of_the_columns_themselves_is_left_alone(migrated):
    assert migrated.sql("SELECT pk = dynamo_stored_key(%s), sk FROM own", LONG) == [(True, STORED)]


def test_an_index_on_an_accessor_agrees_with_the_table(migrated):
    query = "SELECT url FROM pages WHERE note = %s"
    with migrated.connection.transaction():
        migrated.sql("SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off")
        assert "Index Cond: (dynamo_" in str(migrated.sql(f"EXPLAIN {query}", ONE))
        assert migrated.sql(query, ONE) == [(LONG,)]
        assert migrated.sql(query, STORED) == []


def test_a_generated_column_agrees_with_its_expression(migrated):
    notes = 'SELECT note FROM dynamo."Pages"'
    before = migrated.sql(notes)
    migrated.sql('UPDATE dynamo."Pages" SET item = item')
    assert migrated.sql(notes) == before


def test_an_indexed_string_with_u0000_is_kept(migrated):
    assert migrated.sql("SELECT item -> 'note', note FROM dynamo.\"Nuls\"") == [(S(NUL), NUL)]
    assert migrated.value(
        "SELECT indisvalid FROM pg_index WHERE indexrelid = 'dynamo.by_nul'::regclass"
    )


def test_the_update_names_each_index_and_keeps_privileges(versions):
    db = versions["updated"]
    assert "index dynamo.by_note holds the results of" in db.cluster.log.read_text()
    may_call = "SELECT has_function_privilege(%s, 'dynamo_text_array(jsonb, text)', 'EXECUTE')"
    assert [db.value(may_call, role) for role in ("public", "pg_monitor")] == [False, True]
    assert "REVOKE ALL ON FUNCTION public.dynamo_text_array(" in db.run("pg_dump", "--schema-only")
