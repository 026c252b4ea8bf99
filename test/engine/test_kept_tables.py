"""A restore replaces a table with all that users have added to it, or leaves all of it alone."""

import pytest

from harness import wait_until
from harness.dumps import dump, only, restore, restore_errors
from harness.partitions import wait_for_splits
from harness.streams import streamed_table
from harness.tables import create_table
from harness.values import S

ADDITIONS = """
    CREATE TABLE customers (id text PRIMARY KEY);
    INSERT INTO customers VALUES ('a'), ('b');
    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
    CREATE FUNCTION visible(dynamo."Orders") RETURNS boolean LANGUAGE sql AS 'SELECT true';
    CREATE VIEW dumped AS TABLE dynamo."Orders";
    CREATE TRIGGER audit BEFORE DELETE ON dynamo."Orders" FOR EACH ROW EXECUTE FUNCTION audit();
    CREATE POLICY known ON dynamo."Orders" USING (pk IN (TABLE customers) AND visible("Orders"));
    CREATE POLICY wide ON dynamo."Orders" USING (true);
    CREATE INDEX by_item ON dynamo."Orders" ((item ->> 'n'));
    CREATE INDEX by_key ON dynamo."Orders" (lower(pk));
    CREATE STATISTICS spread ON pk, lower(pk) FROM dynamo."Orders";
    ALTER TABLE dynamo."Orders" ADD FOREIGN KEY (pk) REFERENCES customers,
        ADD FOREIGN KEY (pk) REFERENCES dynamo."Parts",
        ADD CONSTRAINT short CHECK (length(pk) < 9) NOT VALID,
        ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    ALTER TABLE dynamo."Parts" ADD FOREIGN KEY (pk) REFERENCES dynamo."Orders";
    GRANT SELECT, UPDATE (item) ON dynamo."Orders" TO pg_signal_backend;
    COMMENT ON TABLE dynamo."Orders" IS 'old';
    COMMENT ON POLICY known ON dynamo."Orders" IS 'old';
    COMMENT ON INDEX dynamo.by_item IS 'old'"""
CHANGES = """
    DROP POLICY wide ON dynamo."Orders";
    DROP INDEX dynamo.by_key;
    ALTER POLICY known ON dynamo."Orders" TO pg_monitor;
    ALTER TABLE dynamo."Orders" DROP CONSTRAINT short, NO FORCE ROW LEVEL SECURITY,
        DISABLE TRIGGER audit;
    ALTER TABLE dynamo."Orders" OWNER TO pg_monitor;
    REVOKE ALL ON dynamo."Orders" FROM pg_signal_backend;
    COMMENT ON TABLE dynamo."Orders" IS 'new';
    COMMENT ON POLICY known ON dynamo."Orders" IS 'new';
    COMMENT ON INDEX dynamo.by_item IS 'new';
    UPDATE dynamo."Orders" SET item = item || '{"n": {"N": "1"}}'"""
NEWER_VIEW = 'CREATE VIEW newer AS TABLE dynamo."Orders"'
RESTORES = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name IN ('pg_restore', 'psql')"""


@pytest.fixture
def orders(db):
    tables = [create_table(db, name, {"id": "S"}) for name in ("Parts", "Orders")]
    for table in tables:
        table.put({"id": S("a")})
    db.sql(ADDITIONS)
    return tables[1]


def everything(db, *options):
    """The lines of a dump, but for the random key that newer versions write."""
    lines = db.run("pg_dump", *options).splitlines()
    return sorted(line for line in lines if not line.startswith(("\\restrict", "\\unrestrict")))


def refuse(db, archive, *options):
    errors = restore_errors(db, archive, *options)
    wait_until(lambda: db.value(RESTORES) == 0)
    return errors


@pytest.mark.parametrize(
    ("reason", "options"),
    [
        ("protection", "--clean --if-exists"),
        ("protection", "--clean --if-exists --exit-on-error"),
        ("protection", "--clean --jobs=3"),
        ("view", "--clean --if-exists --exit-on-error"),
        ("view", "--clean --jobs=3"),
        ("split", "--jobs=3"),
        (None, "--clean --jobs=3 --schema=dynamo"),
    ],
)
def test_a_table_that_stays_is_untouched(db, orders, tmp_path, reason, options):
    archive = dump(db, tmp_path / "dump")
    if reason == "protection":
        orders.call("UpdateTable", DeletionProtectionEnabled=True)
    elif reason == "view":
        db.sql(NEWER_VIEW)
    elif reason == "split":
        db.sql("""
            ALTER TABLE dynamo."Parts" DROP CONSTRAINT "Parts_pk_fkey";
            SELECT dynamo_split_table('Orders')""")
        wait_for_splits(db)
    db.sql(CHANGES)
    expected = everything(db, *only("Orders"))

    refuse(db, archive, *options.split())
    assert everything(db, *only("Orders")) == expected


@pytest.mark.parametrize("option", ["--jobs=3", "--single-transaction"])
def test_a_table_is_replaced_with_all_that_it_refers_to(db, orders, tmp_path, option):
    archive, expected = dump(db, tmp_path / "dump"), everything(db)
    db.sql(CHANGES)
    db.sql("INSERT INTO customers VALUES ('c')")
    restore(db, archive, "--clean", "--if-exists", option)
    assert everything(db) == expected


def test_later_restores_and_statements_change_a_table_that_stayed(db, orders, tmp_path):
    archive, expected = dump(db, tmp_path / "dump"), everything(db, *only("Orders"))
    db.sql(NEWER_VIEW)
    refuse(db, archive, "--clean", "--jobs=3")

    db.sql('ALTER TABLE dynamo."Orders" DISABLE TRIGGER audit')
    restore(db, archive, "--clean", "--trigger=Orders audit")
    assert everything(db, *only("Orders")) == expected

    db.sql(f"{CHANGES}; DROP VIEW newer")
    restore(db, archive, "--clean", "--if-exists", "--jobs=3")
    assert everything(db, *only("Orders")) == expected


def test_a_restore_of_the_relation_alone_changes_nothing_and_blocks_no_items(db, tmp_path):
    table = create_table(db, "Orders", {"id": "S"})
    table.put({"id": S("a")})
    db.sql('GRANT SELECT ON dynamo."Orders" TO pg_monitor')
    archive = dump(db, tmp_path / "dump", *only("Orders"))
    db.sql('REVOKE ALL ON dynamo."Orders" FROM pg_monitor; DELETE FROM dynamo."Orders"')

    assert "stays as it is" in refuse(db, archive, "--table=Orders", "--jobs=2")
    assert not db.value("""SELECT has_table_privilege('pg_monitor', 'dynamo."Orders"', 'SELECT')""")
    restore(db, archive, "--data-only")
    assert table.scan() == [{"id": S("a")}]


def test_a_table_that_stays_gets_back_no_reader_of_its_stream(db, tmp_path):
    db.sql("CREATE FUNCTION ignore(jsonb) RETURNS void LANGUAGE sql AS ''")
    for name in "Orders", "Parts":
        streamed_table(db, name)
        db.sql("SELECT dynamo_grant_stream(%s, 'pg_monitor')", name)
        db.sql("SELECT dynamo_subscribe(%s, 'feed', 'ignore')", name)
    archive = dump(db, tmp_path / "dump")
    db.sql(NEWER_VIEW)
    db.sql("SELECT dynamo_revoke_stream('Orders', 'pg_monitor')")
    db.sql("SELECT dynamo_unsubscribe('Orders', 'feed')")

    refuse(db, archive, "--clean", "--jobs=3")
    readers = "SELECT DISTINCT table_name, readers FROM dynamo_streams ORDER BY 1"
    assert db.sql(readers) == [("Orders", []), ("Parts", ["pg_monitor"])]
    assert db.sql("SELECT DISTINCT table_name FROM dynamo_subscriptions") == [("Parts",)]


def test_a_cluster_is_replaced_while_the_endpoint_is_off(make_endpoint):
    db = make_endpoint().db
    create_table(db, "Orders", {"id": "S"}).put({"id": S("a")})
    script = db.run("pg_dumpall", "--clean", "--if-exists")
    db.sql('DELETE FROM dynamo."Orders"')
    db.close()

    db.cluster.configure({"dynamo.http_port": 0})
    db.cluster.restart()
    db.run("psql", "--no-psqlrc", stdin=script)
    with db.connect() as connection:
        assert connection.execute('SELECT pk FROM dynamo."Orders"').fetchall() == [("a",)]
