"""Imports, exports, backups and migrations of distributed tables, by ordinary roles."""

import json
from pathlib import Path

import pytest

from harness import wait_until
from harness.database import call, rows
from harness.distributed import distribute, new_creator, owned_table
from harness.errors import refused
from harness.imports import (
    change,
    item_lines,
    json_lines,
    run_import,
    save,
    wait_for_job,
    write_export,
)
from harness.indexes import BY_GROUP, assert_converged, grouped, indexed_table_request
from harness.migration import compare, cut_over, migrate
from harness.remote import create_server
from harness.streams import specification
from harness.tables import Table, table_request
from harness.values import N, S

ITEMS = [grouped(n) for n in range(1200)]

# As it may be stored from before the index was added.
UNINDEXED = {"id": N(5000), "g": N(1), "r": N(1)}


def allow_files(db, connection):
    db.sql(f"GRANT pg_read_server_files, pg_write_server_files TO {connection.info.user}")


def is_distributed(db, name):
    return bool(db.sql("SELECT FROM dynamo_distributed_tables WHERE table_name = %s", name))


@pytest.fixture
def table(db):
    table = distribute(db, owned_table(db, "Things", {"id": "N"}, BY_GROUP))
    allow_files(db, table.connection)
    return table


@pytest.fixture
def creator(db):
    """Its new tables are distributed."""
    role = new_creator(db).info.user
    db.sql(f"ALTER ROLE {role} SET dynamo.distribute_new_tables = on")
    connection = db.connect(user=role)
    allow_files(db, connection)
    return connection


@pytest.fixture(params=[False, True], ids=["foreground", "background"])
def load(request):
    def run(table, source, **options):
        job = run_import(table.connection, table.name, source, background=request.param, **options)
        return wait_for_job(table.connection, job.job_id)

    return run


def test_each_format(table, load, server_folder):
    plain = [{"id": n, "g": "g", "r": n % 7} for n in range(1200)]
    csv = "id,g,r\n" + "".join(f"{n},g,{n % 7}\n" for n in range(1200))
    for name, content, options in [
        ("typed.json", item_lines([grouped(0, "replaced"), *ITEMS]), {}),
        ("plain.json", json_lines(plain), {"plain": True}),
        ("array.json", json.dumps(plain), {"plain": True}),
        ("rows.csv", csv, {}),
    ]:
        table.connection.execute('TRUNCATE dynamo."Things"')
        load(table, save(server_folder / name, content), **options)
        assert table.scan() == ITEMS
    assert_converged(table, BY_GROUP)


def test_full_and_incremental_exports(table, load, server_folder):
    write_export(server_folder, "full", [[{"Item": item} for item in [*ITEMS, UNINDEXED]]])
    changed = [change({"id": N(n)}, grouped(n, "new") if n % 2 else None) for n in range(100)]
    write_export(server_folder, "more", [changed], start="10:00", end="11:00")

    job = load(table, server_folder)
    assert (job.details["deleted"], job.details["unindexed"]) == (50, 1)
    assert table.scan() == [*(grouped(n, "new") for n in range(1, 100, 2)), *ITEMS[100:], UNINDEXED]
    assert_converged(table, BY_GROUP)


def test_shards_check_index_keys_again_after_an_import(table, server_folder):
    write_export(server_folder, "full", [[{"Item": UNINDEXED}]])
    with table.connection.transaction():
        assert run_import(table.connection, table.name, server_folder).items == 1
        with refused("Type mismatch for Index Key g"), table.connection.transaction():
            insert = 'INSERT INTO dynamo."Things" VALUES (1, %s)'
            rows(table.connection, insert, UNINDEXED | {"id": N(1)})


@pytest.mark.parametrize("rule", ["CHECK (pk <> 700)", "FOREIGN KEY (pk) REFERENCES ids"])
def test_an_item_that_a_node_refuses(db, table, load, server_folder, rule):
    db.sql("CREATE TABLE ids (id numeric PRIMARY KEY)")
    db.sql("""SELECT create_distributed_table('ids', 'id', colocate_with => 'dynamo."Things"')""")
    db.sql("INSERT INTO ids SELECT generate_series(0, 1200) EXCEPT SELECT 700")
    db.sql(f'ALTER TABLE dynamo."Things" ADD CONSTRAINT rule {rule}')
    source = save(server_folder / "items.json", item_lines(ITEMS))

    job = load(table, source, skip_bad_items=True)
    assert (job.items, job.skipped) == (1199, 1)
    assert table.scan() == ITEMS[:700] + ITEMS[701:]


def test_a_failed_import_leaves_nothing(table, server_folder):
    source = save(server_folder / "items.json", item_lines([*ITEMS, {"id": S("bad")}]))
    with refused("Type mismatch"):
        run_import(table.connection, table.name, source)
    assert table.scan() == []


def test_a_new_table_is_filled_after_its_transaction(db, creator, server_folder):
    source = save(server_folder / "items.json", item_lines(ITEMS))
    request = indexed_table_request("Fresh", {"id": "N"}, BY_GROUP)
    with refused("in the transaction that created", "25001"), creator.transaction():
        call(creator, "CreateTable", request)
        run_import(creator, "Fresh", source, skip_bad_items=True)
    with creator.transaction():
        rows(creator, "SELECT dynamo_create_table_from(%s)", request)
        job = run_import(creator, "Fresh", source, background=True)
    wait_for_job(creator, job.job_id)
    assert is_distributed(db, "Fresh")
    assert Table(creator, "Fresh", ("id",)).scan() == ITEMS


def test_import_table(db, creator, s3):
    create_server(db, "s3", s3.url, s3.key, creator.info.user)
    key = f"{s3.new_prefix()}/items.json"
    s3.put(key, item_lines(ITEMS))
    request = {
        "S3BucketSource": {"S3Bucket": s3.bucket, "S3KeyPrefix": key},
        "InputFormat": "DYNAMODB_JSON",
        "TableCreationParameters": indexed_table_request("Fresh", {"id": "N"}, BY_GROUP),
    }
    call(creator, "ImportTable", request)
    assert wait_for_job(creator, db.value("SELECT job_id FROM dynamo_jobs")).items == len(ITEMS)
    assert is_distributed(db, "Fresh")
    assert_converged(Table(creator, "Fresh", ("id",)), BY_GROUP)


@pytest.mark.parametrize("background", [False, True])
def test_an_export_comes_back_whole(db, table, server_folder, background):
    table.load(ITEMS)
    export = "SELECT job_id FROM dynamo_export('Things', %s, background => %s)"
    [[job_id]] = rows(table.connection, export, str(server_folder), background)
    assert wait_for_job(table.connection, job_id).items == len(ITEMS)
    copy = owned_table(db, "Copy", {"id": "N"})
    run_import(db.connection, copy.name, server_folder)
    assert copy.scan() == ITEMS


def test_an_export_under_a_lock_that_keeps_out_writers(db, table, server_folder):
    table.load(ITEMS)
    with table.connection.transaction():
        table.connection.execute('LOCK dynamo."Things" IN SHARE MODE')
        with refused("lock timeout", "55P03"):
            db.sql("""SET lock_timeout = 10; DELETE FROM dynamo."Things" WHERE pk = 1""")
        export = "SELECT items FROM dynamo_export('Things', %s)"
        assert rows(table.connection, export, str(server_folder)) == [(len(ITEMS),)]


def test_an_export_does_not_hold_the_table_in_memory(db, table, server_folder):
    db.sql("""INSERT INTO dynamo."Things" SELECT i,
                  dynamo_marshal(jsonb_build_object('id', i, 't', repeat('x', 300000)))
              FROM generate_series(1, 500) i""")

    def peak_megabytes():
        status = Path(f"/proc/{table.connection.info.backend_pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    before = peak_megabytes()
    export = "SELECT items FROM dynamo_export('Things', %s)"
    assert rows(table.connection, export, str(server_folder)) == [(500,)]
    assert peak_megabytes() - before < 75  # half the table


def test_backup_and_restore(db, creator, server_folder):
    call(creator, "CreateTable", indexed_table_request("Things", {"id": "N"}, BY_GROUP))
    write_export(server_folder, "full", [[{"Item": item} for item in [*ITEMS, UNINDEXED]]])
    run_import(creator, "Things", server_folder)
    backup = call(creator, "CreateBackup", {"TableName": "Things", "BackupName": "kept"})
    request = {"BackupArn": backup["BackupDetails"]["BackupArn"]}

    for name, connection, first_status in [
        ("Spread", creator, "CREATING"),
        ("Local", db.connection, "ACTIVE"),
    ]:
        reply = call(connection, "RestoreTableFromBackup", request | {"TargetTableName": name})
        assert reply["TableDescription"]["TableStatus"] == first_status
        copy = Table(connection, name, ("id",))
        wait_until(lambda t=copy: t.call("DescribeTable")["Table"]["TableStatus"] == "ACTIVE")
        assert is_distributed(db, name) == (name == "Spread")
        assert copy.scan() == [*ITEMS, UNINDEXED]
        assert_converged(copy, BY_GROUP)


def test_migration_and_comparison(db, creator, endpoint, table_name):
    request = table_request(table_name, {"id": "N"}, StreamSpecification=specification())
    endpoint.call("CreateTable", request)
    source = Table(endpoint.db.connection, table_name, ("id",))
    source.call("UpdateTimeToLive", TimeToLiveSpecification={"Enabled": True, "AttributeName": "t"})
    source.load(ITEMS)
    create_server(db, "source", endpoint.url, endpoint.key, creator.info.user)
    copy = Table(creator, table_name, ("id",))

    db.sql(f"SET dynamo.distribute_new_tables = on; SET ROLE {creator.info.user}")
    job_id = migrate(db, table_name)
    wait_until(lambda: len(copy.scan()) == len(ITEMS))
    with refused("is being migrated", "ZD004"):
        creator.execute(f'DELETE FROM dynamo."{table_name}"')
    source.put(grouped(1, "moved"))
    source.delete({"id": N(2)})
    cut_over(db, job_id)
    assert is_distributed(db, table_name)
    assert compare(db, table_name) == []

    copy.put(grouped(2))
    copy.delete({"id": N(3)})
    assert len(compare(db, table_name)) == 2
    enabled = {"TimeToLiveDescription": {"TimeToLiveStatus": "ENABLED", "AttributeName": "t"}}
    wait_until(lambda: copy.call("DescribeTimeToLive") == enabled)
