"""Who may write or compare a table that is being migrated, and the way back."""

import json
import re
import subprocess
import time

import pytest

from cluster import CHECKOUT
from harness.errors import IN_USE, refused
from harness.imports import item_lines, run_import, save
from harness.migration import (
    MOTO_KEY,
    compare,
    cut_over,
    ended,
    items_here,
    migrate,
    wait_until_following,
)
from harness.migration_source import running_source
from harness.remote import create_server
from harness.tables import Table, create_table
from harness.values import N, S

NOT_READY = "55000"
DENIED = "42501"
STRAY = {"id": S("stray")}


@pytest.fixture(scope="module")
def source():
    with running_source() as source:
        yield source


@pytest.fixture
def there(db, source, table_name):
    create_server(db, "source", source.url, MOTO_KEY, role="public")
    table = source.create(table_name)
    table.put("a", until=N(int(time.time()) - 60))
    table.put("b")
    return table


@pytest.fixture
def job(db, there):
    job = migrate(db, there.name)
    wait_until_following(db, job)
    return job


@pytest.fixture
def here(db, there):
    return Table(db.connection, there.name, ("id",))


def refused_as_migrating():
    return refused("is being migrated", IN_USE)


def test_every_way_of_writing_is_refused_until_the_cut_over(db, there, here, job, folder):
    relation = f'dynamo."{here.name}"'
    partition = db.value(f"SELECT tableoid::regclass::text FROM {relation} WHERE pk = 'b'")
    file = save(folder / "items.json", item_lines([STRAY]))
    row = f"'stray', '{json.dumps(STRAY)}'::jsonb"
    copied = save(folder / "rows", f"stray\t{json.dumps(STRAY)}\n")
    put = {"TableName": here.name, "Item": STRAY}
    writes = [
        lambda: here.put(STRAY),
        lambda: here.update({"id": S("b")}, "SET n = :n", values={":n": N(1)}),
        lambda: here.delete({"id": S("b")}),
        lambda: here.delete({"id": S("not yet copied")}),
        lambda: here.load([STRAY]),
        lambda: db.call("TransactWriteItems", {"TransactItems": [{"Put": put}]}),
        lambda: db.call(
            "ExecuteStatement", {"Statement": f"""INSERT INTO "{here.name}" VALUE {{'id': 'x'}}"""}
        ),
        lambda: db.sql(f"INSERT INTO {relation} (pk, item) VALUES ({row})"),
        lambda: db.sql(f"UPDATE {relation} SET item = item"),
        lambda: db.sql(f"DELETE FROM {partition}"),
        lambda: db.sql(f"COPY {relation} (pk, item) FROM '{copied}'"),
        lambda: db.sql(f"TRUNCATE {relation}"),
        lambda: db.sql(f"TRUNCATE {partition}"),
        lambda: db.sql(f"SET LOCAL dynamo.writing_migration = on; DELETE FROM {relation}"),
        lambda: run_import(db.connection, here.name, file),
        lambda: run_import(db.connection, here.name, file, skip_bad_items=True, background=True),
    ]
    for write in writes:
        with refused_as_migrating():
            write()
    assert items_here(db, here.name) == there.items

    db.sql(f"VACUUM FULL {relation}")
    create_table(db, "Other", {"id": "S"}).put(STRAY)
    cut_over(db, job)
    here.put(STRAY)
    db.sql(f"TRUNCATE {relation}")


def test_time_to_live_is_the_sources_until_after_the_cut_over(db, there, here, job):
    own = {"Enabled": True, "AttributeName": "own"}
    with refused("takes its source's time to live", IN_USE):
        here.call("UpdateTimeToLive", TimeToLiveSpecification=own)
    there.ttl_attribute = "theirs"
    cut_over(db, job)
    assert here.call("DescribeTimeToLive")["TimeToLiveDescription"]["AttributeName"] == "theirs"
    off = {"Enabled": False, "AttributeName": "theirs"}
    here.call("UpdateTimeToLive", TimeToLiveSpecification=off)
    here.call("UpdateTimeToLive", TimeToLiveSpecification=own)


def test_a_stopped_migration_refuses_writes_until_it_is_abandoned(db, there, here, job):
    db.sql("SELECT dynamo_cancel_job(%s)", job)
    with refused_as_migrating():
        here.put(STRAY)
    db.sql(f'CREATE ROLE migration_writer LOGIN; GRANT ALL ON dynamo."{here.name}" TO PUBLIC')
    with refused("must be owner", DENIED):
        db.connect(user="migration_writer").execute(
            "SELECT dynamo_abandon_migration(%s)", [here.name]
        )

    db.sql("SELECT dynamo_abandon_migration(%s)", here.name)
    here.put(STRAY)
    db.sql("SELECT dynamo_resume_job(%s)", job)
    with refused("was abandoned", NOT_READY):
        ended(db, job)
    assert here.get(STRAY) == STRAY
    with refused("is not being migrated", NOT_READY):
        db.sql("SELECT dynamo_abandon_migration(%s)", here.name)


def test_a_restored_dump_has_the_items_and_still_refuses_writes(db, empty_db, there, here, job):
    empty_db.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", stdin=db.run("pg_dump"))
    assert items_here(empty_db, here.name) == there.items
    restored = here.on(empty_db.connection)
    with refused_as_migrating():
        restored.put(STRAY)
    empty_db.sql("SELECT dynamo_abandon_migration(%s)", here.name)
    restored.put(STRAY)


def test_a_role_under_row_level_security_cannot_compare(db, there, here, job):
    cut_over(db, job)
    db.sql(f"""
        CREATE ROLE migration_tenant;
        GRANT SELECT ON dynamo."{here.name}" TO migration_tenant;
        ALTER TABLE dynamo."{here.name}" ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON dynamo."{here.name}" USING (pk = 'a')
    """)
    assert compare(db, here.name) == []
    db.sql("SET ROLE migration_tenant")
    with refused("row-level security could hide items", DENIED):
        compare(db, here.name)


def test_a_job_under_row_level_security_fails(db, there):
    db.sql("""
        CREATE ROLE migration_owner;
        GRANT CREATE ON SCHEMA dynamo TO migration_owner;
        SET ROLE migration_owner
    """)
    with db.connection.transaction():
        job = migrate(db, there.name)
        for verb in ("ENABLE", "FORCE"):
            db.sql(f'ALTER TABLE dynamo."{there.name}" {verb} ROW LEVEL SECURITY')
    with refused("row-level security could hide items", DENIED):
        ended(db, job)


def go_back(db, job, failing="nothing"):
    """Runs the manual's script, with an `aws` that prints its command and its request."""
    [script] = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "doc/migration.md").read_text(), re.S)
    aws = f"""aws() {{
        echo "$2"; [ "$2" != {failing} ] || return 1
        for word; do case $word in file://*) cat "${{word#file://}}";; esac; done
    }}"""
    command = ["sh", "-c", f"{aws}\njob_id={job}\n{script}"]
    environment = db.cluster.environment(db.name)
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def test_the_way_back_sends_exactly_the_later_changes(db, there, here, job):
    cut_over(db, job)
    here.delete({"id": S("a")})
    here.put({"id": S("b\1\1"), "text": S("two  spaces, \\n, \1\2 and " + "x" * 200_000)})

    backup, *lines = go_back(db, job).splitlines()
    item = {"id": S("b\0"), "text": S("two  spaces, \\n, \1 and " + "x" * 200_000)}
    assert backup == "create-backup"
    assert dict(zip(lines[::2], map(json.loads, lines[1::2]), strict=True)) == {
        "delete-item": {"TableName": there.name, "Key": {"id": S("a")}},
        "put-item": {"TableName": there.name, "Item": item},
    }
    assert go_back(db, job, failing="create-backup") == "create-backup\n"


def test_the_way_back_needs_the_two_tables_of_a_completed_job(db, source, there, here, job):
    def reverse():
        assert "item" not in go_back(db, job)
        db.sql("SELECT dynamo_reverse_changes(%s)", job)

    with refused("is not a completed migration", NOT_READY):
        reverse()
    cut_over(db, job)
    source.create(there.name).put("another table's")
    with refused("is not the one that the migration copied", NOT_READY):
        reverse()
    source.tables[there.name] = there
    here.call("DeleteTable")
    create_table(db, here.name, {"id": "S"})
    with refused("deleted and created again", NOT_READY):
        reverse()
