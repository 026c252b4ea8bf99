"""A worker's error can quote an item, so a view shows it only to a role that could read that."""

import time

import pytest

from harness import wait_until
from harness.imports import item_lines, run_import, save
from harness.indexes import Index, add_index, attach_trigger, index_relation, settle
from harness.values import N, S

NOTES = 'dynamo."Notes"'
SECRET = "swordfish"
FAIL = "PERFORM (NEW.item #>> '{secret,S}')::int"


@pytest.fixture
def monitor(db, guest):
    db.sql(f"GRANT pg_monitor TO {guest.name}")
    return guest


def assert_withheld(reader, monitor, query):
    """The reader sees the value. The monitor sees only that there is an error."""
    wait_until(lambda: SECRET in str(reader.sql(query)))
    [(shown,)] = monitor.sql(query)
    assert shown.startswith("withheld"), shown
    for report in ("SELECT * FROM dynamo_check()", "SELECT dynamo_metrics()"):
        assert SECRET not in str(monitor.sql(report))


def test_a_jobs_error(db, owner, monitor, server_folder):
    db.sql(f"GRANT pg_read_server_files TO {owner.name}")
    attach_trigger(db, NOTES, FAIL)
    source = save(server_folder / "in.json", item_lines([{"id": S("b"), "secret": S(SECRET)}]))
    run_import(owner.connection, "Notes", source, background=True)
    assert_withheld(owner, monitor, "SELECT error FROM dynamo_jobs")
    assert SECRET not in str(monitor.sql("TABLE dynamo_jobs"))
    assert monitor.sql("TABLE dynamo_skipped_items") == []


def test_an_indexs_error(db, owner, monitor):
    index = Index("by_secret", {"secret": "S"}, {})
    add_index(owner.table(), index)
    settle(owner.table())
    attach_trigger(db, index_relation(db, owner.table(), index), FAIL)
    owner.table().put({"id": S("b"), "secret": S(SECRET)})
    query = "SELECT error FROM dynamo_index_status"
    assert_withheld(owner, monitor, query)
    assert ("indexes",) in monitor.sql("SELECT subject FROM dynamo_check() WHERE status = 'error'")

    owner.sql(f"GRANT SELECT ON {NOTES} TO {monitor.name}")
    assert SECRET in str(monitor.sql(query))


def test_an_expirys_error(owner, monitor):
    owner.sql(f"""
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN {FAIL.replace("NEW", "OLD")}; RETURN OLD; END $$;
        CREATE TRIGGER audit BEFORE DELETE ON {NOTES} FOR EACH ROW EXECUTE FUNCTION audit()""")
    table = owner.table()
    table.update({"id": S("a")}, "SET expires = :t", values={":t": N(int(time.time()) - 60)})
    ttl = {"Enabled": True, "AttributeName": "expires"}
    table.call("UpdateTimeToLive", TimeToLiveSpecification=ttl)
    assert_withheld(owner, monitor, "SELECT error FROM dynamo_ttl_status")


def test_a_splits_error_even_once_it_is_asked_for_again(db, owner, monitor):
    """The index's expression fails only in the worker, which copies the rows."""
    owner.sql(f"""
        CREATE FUNCTION fussy(item jsonb) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
            RETURN CASE WHEN pg_backend_pid() = {owner.connection.info.backend_pid} THEN 0
                        ELSE (item #>> '{{secret,S}}')::int END; END $$;
        CREATE INDEX ON {NOTES} (fussy(item))""")
    owner.sql("SELECT dynamo_split_table('Notes')")
    partition = db.value(f"SELECT tableoid FROM {NOTES}")
    query = f"SELECT reason FROM dynamo_splits WHERE partition::oid = {partition}"
    assert_withheld(owner, monitor, query)
    with db.connection.transaction():
        db.sql("SELECT dynamo_split_table('Notes', 16)")
        db.sql(f"SET LOCAL ROLE {monitor.name}")
        assert db.sql(query) == [(None,)]
