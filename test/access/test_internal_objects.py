"""The extension's own relations, views and functions give a role nothing that its tables do not."""

import time

import psycopg
import pytest

from harness import wait_until
from harness.errors import refused
from harness.partitions import wait_for_reason, wait_for_splits
from harness.policies import DENIED, attach, deny
from harness.values import N, S

NOTES = 'dynamo."Notes"'
MEMBERS = """JOIN pg_depend ON objid = member.oid AND classid = member.tableoid
             AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'dynamo')"""


@pytest.fixture
def writer(db, guest):
    db.sql(f"GRANT pg_read_all_data, pg_write_all_data TO {guest.name}")
    return guest


def test_writing_all_data_does_not_start_a_job_as_another_role(writer):
    with refused("row-level security", DENIED):
        writer.sql("""INSERT INTO dynamo_internal.jobs
                          (kind, table_name, role, background, request, started_at)
                      VALUES ('export', 'Notes', 10, true, '{}', now())""")


def test_writing_all_data_reaches_no_part_of_the_catalog(writer):
    tables = writer.sql(f"""SELECT relname, row_security_active(oid)
                            FROM pg_class member {MEMBERS} WHERE relkind = 'r'""")
    assert ("tables", True) in tables
    assert [name for name, closed in tables if not closed] == []

    # A write through a view would be its owner's.
    updatable = "relkind = 'v' AND pg_relation_is_updatable(oid, true) <> 0"
    assert writer.sql(f"SELECT relname FROM pg_class member {MEMBERS} WHERE {updatable}") == []


def test_writing_all_data_does_not_get_round_the_gate_during_a_split(db, owner, writer):
    with db.connect() as holder:
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        owner.sql("SELECT dynamo_split_table('Notes')")
        wait_for_reason(db, "older transactions")
        half = db.value("""SELECT min(oid)::regclass::text FROM pg_class WHERE relkind = 'r'
                           AND relnamespace = 'pg_dynamo_split'::regnamespace""")
        with refused("row-level security", DENIED):
            writer.sql(f"INSERT INTO {half} VALUES ('b', '7')")
    wait_for_splits(db)
    assert db.sql("SELECT FROM pg_class WHERE relname ~ '^Notes' AND relrowsecurity") == []


def test_a_workers_error_does_not_quote_a_hidden_item(owner, guest):
    owner.sql(f"""
        GRANT SELECT ON {NOTES} TO {guest.name};
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM (OLD.item #>> '{{secret,S}}')::int; RETURN OLD; END $$;
        CREATE TRIGGER audit BEFORE DELETE ON {NOTES} FOR EACH ROW EXECUTE FUNCTION audit()""")
    table = owner.table()
    table.update({"id": S("a")}, "SET expires = :t", values={":t": N(int(time.time()) - 60)})
    ttl = {"Enabled": True, "AttributeName": "expires"}
    table.call("UpdateTimeToLive", TimeToLiveSpecification=ttl)

    def error_for(user):
        return user.sql("SELECT error FROM dynamo_ttl_status")[0][0]

    assert "swordfish" in wait_until(lambda: error_for(guest))
    owner.sql(f"ALTER TABLE {NOTES} ENABLE ROW LEVEL SECURITY")
    assert error_for(guest) == "withheld under row-level security"
    assert "swordfish" in error_for(owner)


def test_a_deny_of_scans_stops_a_comparison(db, owner, guest):
    owner.sql(f"GRANT SELECT ON {NOTES} TO {guest.name}")
    attach(owner.connection, guest.name, deny("Scan", "Notes"))
    with refused("explicit deny", DENIED):
        guest.sql("SELECT dynamo_compare('Notes', 'source')")


def test_a_stranger_learns_nothing_from_any_function_or_view(db, owner, guest):
    """Each gets the table's name for any text, and otherwise nulls, then zeros."""
    assert owner.table().get({"id": S("a")})
    functions = db.sql(f"""SELECT oid::regproc::text, proargtypes::regtype[]::text[]
                           FROM pg_proc member {MEMBERS}""")
    views = db.sql(f"SELECT oid::regclass::text FROM pg_class member {MEMBERS} WHERE relkind = 'v'")
    queries = [f"TABLE {view}" for (view,) in views]
    for rest in ("NULL", "'0'"):
        for name, types in functions:
            arguments = ", ".join(f"""{"'Notes'" if t == "text" else rest}::{t}""" for t in types)
            queries.append(f"SELECT {name}({arguments})::text")

    assert len(queries) > 100
    for query in queries:
        try:
            told = str(guest.sql(query))
        except psycopg.Error as error:
            assert not guest.connection.closed, query
            told = str(error)
        assert "swordfish" not in told, query
    assert len(owner.table().scan()) == 1
