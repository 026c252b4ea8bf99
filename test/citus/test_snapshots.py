"""A backup or export of a distributed table is one moment of all its shards."""

import contextlib
import gzip
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Database, wait_until
from harness.database import call, rows
from harness.distributed import distribute, new_creator, on_workers, owned_table
from harness.errors import IN_USE, refused
from harness.imports import wait_for_job
from harness.jobs import busy_job_worker
from harness.tables import Table, table_request
from harness.values import N

COUNT = 200
EXPORT = "SELECT job_id FROM dynamo_export('Accounts', %s, background => %s)"
ADD = """UPDATE dynamo."Accounts" SET item = jsonb_set(item, '{balance,N}',
             ('"' || ((item #>> '{balance,N}')::integer + %s)::text || '"')::jsonb)
         WHERE pk = %s"""
HELD = """SELECT backend_xmin FROM pg_stat_activity
          WHERE backend_type = 'dynamo launcher' AND backend_xmin IS NOT NULL"""


def accounts():
    return [{"id": N(n), "balance": N(100)} for n in range(COUNT)]


@pytest.fixture(params=["workers", "coordinator too"])
def table(request, db):
    if request.param == "coordinator too":
        db.sql("""SELECT citus_set_node_property(nodename, nodeport, 'shouldhaveshards', true)
                  FROM pg_dist_node WHERE groupid = 0""")
    table = distribute(db, owned_table(db, "Accounts", {"id": "N"}), shard_count=6)
    db.sql(f"GRANT pg_write_server_files TO {table.connection.info.user}")
    table.load(accounts())
    return table


@pytest.fixture
def start(table, server_folder):
    return lambda background: rows(table.connection, EXPORT, str(server_folder), background)[0][0]


def balances(db, job):
    folder = wait_for_job(db.connection, job).details["folder"]
    lines = b"".join(gzip.decompress(f.read_bytes()) for f in Path(folder, "data").iterdir())
    return [int(json.loads(line)["Item"]["balance"]["N"]) for line in lines.splitlines()]


def assert_nothing_is_held(citus, db):
    wait_until(lambda: db.sql(HELD) + on_workers(citus, db, HELD) == [])


def transfer_in_sql(connection, name, source, target):
    with connection.transaction():
        rows(connection, ADD, -1, source)
        rows(connection, ADD, 1, target)


def transfer_by_api(connection, name, source, target):
    updates = [
        {
            "TableName": name,
            "Key": {"id": N(number)},
            "UpdateExpression": "ADD balance :amount",
            "ExpressionAttributeValues": {":amount": N(amount)},
        }
        for number, amount in [(source, -1), (target, 1)]
    ]
    call(connection, "TransactWriteItems", {"TransactItems": [{"Update": u} for u in updates]})


@contextlib.contextmanager
def transfers(name, writers):
    """Each writer, a connection and a way to transfer, has accounts of its own."""
    stop, done = threading.Event(), []

    def write(number, connection, transfer):
        rng = random.Random(number)
        while not stop.is_set():
            transfer(connection, name, *rng.sample(range(number, COUNT, len(writers)), 2))
            done.append(number)

    with ThreadPoolExecutor(len(writers)) as pool:
        running = [pool.submit(write, n, *writer) for n, writer in enumerate(writers)]
        try:
            wait_until(lambda: len(set(done)) == len(writers))
            yield
        finally:
            stop.set()
        for each in running:
            each.result()


def test_exports_hold_whole_transactions(citus, db, start):
    with contextlib.closing(Database(citus.workers[0], db.name)) as worker:
        writers = [
            (db.connect(), transfer_in_sql),
            (db.connect(), transfer_by_api),
            (db.connect(), transfer_by_api),
            (worker.connection, transfer_in_sql),
        ]
        with transfers("Accounts", writers):
            taken = [balances(db, start(background)) for background in [False, True] * 12]
    assert {(len(each), sum(each)) for each in taken} == {(COUNT, 100 * COUNT)}
    assert taken[0] != taken[-1]
    assert_nothing_is_held(citus, db)


def test_backups_over_http_hold_whole_transactions(endpoint, table_name):
    client, db = endpoint.client(), endpoint.db
    client.create_table(**table_request(table_name, {"id": "N"}))
    distribute(db, Table(db.connection, table_name, ("id",))).load(accounts())
    with transfers(table_name, [(db.connect(), transfer_by_api) for _ in range(3)]):
        replies = [client.create_backup(TableName=table_name, BackupName="busy") for _ in range(12)]
    for number, reply in enumerate(replies):
        name = f"{table_name}{number}"
        arn = reply["BackupDetails"]["BackupArn"]
        client.restore_table_from_backup(BackupArn=arn, TargetTableName=name)
        items = client.scan(TableName=name)["Items"]
        assert sum(int(item["balance"]["N"]) for item in items) == 100 * COUNT


def test_a_waiting_job_keeps_its_moment_and_an_open_writer_delays_nothing(citus, db, start):
    writer = db.connect()
    with busy_job_worker(db):
        with writer.transaction():
            rows(writer, ADD, -1, 0)
            job = start(True)
            rows(writer, ADD, 1, 1)
        db.sql('DELETE FROM dynamo."Accounts"')
        db.sql('VACUUM FULL dynamo."Accounts"')
        with refused("being exported", IN_USE):
            db.sql('DROP TABLE dynamo."Accounts"')
    assert balances(db, job) == [100] * COUNT
    assert_nothing_is_held(citus, db)


def test_the_callers_own_writes_count(db, table, start):
    with table.connection.transaction():
        for number in range(20):
            rows(table.connection, ADD, 1, number)
        job = start(True)
        rows(table.connection, 'DELETE FROM dynamo."Accounts"')
        assert table.scan() == []
    assert sum(balances(db, job)) == 100 * COUNT + 20


def test_a_rollback_or_a_cancel_releases_every_node(citus, db, table, start):
    with table.connection.transaction(force_rollback=True):
        start(True)
        assert len(on_workers(citus, db, HELD)) == len(citus.workers)
    assert_nothing_is_held(citus, db)
    with busy_job_worker(db):
        rows(table.connection, "SELECT dynamo_cancel_job(%s)", start(True))
        assert_nothing_is_held(citus, db)


def test_a_pause_that_nobody_ends_does_not_stop_the_writers(db, table):
    """The orders are those of a coordinator that hangs before it can send the last."""
    stuck = db.connect()

    def order(name):
        stuck.execute(f"SET LOCAL dynamo.shard_snapshot = '{name} 1'")
        stuck.execute('SELECT item FROM dynamo."Accounts" WHERE pg_backend_pid() = 0')

    with refused("took too long", "55P03"), stuck.transaction():
        stuck.execute("SET LOCAL citus.propagate_set_commands = 'local'")
        order("hold")
        order("pause")
        transfer_in_sql(db.connection, table.name, 0, 1)
        order("resume")
    assert table.get({"id": N(1)})["balance"] == N(101)


def test_a_shard_that_moves_fails_the_job(citus, db, start):
    with busy_job_worker(db):
        job = start(True)
        db.sql("""
            SELECT citus_move_shard_placement(shardid, here.nodeid, there.nodeid, 'block_writes')
            FROM (SELECT * FROM pg_dist_shard JOIN pg_dist_placement USING (shardid)
                  WHERE logicalrelid = 'dynamo."Accounts"'::regclass AND groupid = 1 LIMIT 1) s
            JOIN pg_dist_node here USING (groupid) JOIN pg_dist_node there ON there.groupid = 2""")
    with refused("has moved since its snapshot", "55000"):
        balances(db, job)
    assert_nothing_is_held(citus, db)


def test_a_distributed_restore_keeps_row_security(db):
    role = new_creator(db).info.user
    db.sql(f"ALTER ROLE {role} SET dynamo.distribute_new_tables = on")
    owner = db.connect(user=role)
    call(owner, "CreateTable", table_request("Accounts", {"id": "N"}))
    Table(owner, "Accounts", ("id",)).load(accounts())
    rows(owner, 'ALTER TABLE dynamo."Accounts" ENABLE ROW LEVEL SECURITY')
    backup = call(owner, "CreateBackup", {"TableName": "Accounts", "BackupName": "kept"})
    request = {"BackupArn": backup["BackupDetails"]["BackupArn"], "TargetTableName": "Restored"}
    call(owner, "RestoreTableFromBackup", request)
    assert wait_for_job(owner, db.value("SELECT max(job_id) FROM dynamo_jobs")).items == COUNT

    reader = new_creator(db)
    db.sql(f"GRANT pg_read_all_data TO {reader.info.user}")
    assert rows(reader, 'TABLE dynamo."Restored"') == []
