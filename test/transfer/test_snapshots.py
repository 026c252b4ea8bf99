"""A backup or export in the background holds the table as it was when it was asked for."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Database, call, wait_until
from harness.database import rows
from harness.errors import IN_USE, LIMIT_EXCEEDED, refused
from harness.imports import wait_for_job
from harness.internals import JOBS
from harness.jobs import busy_job_worker, wait_until_no_files
from harness.tables import create_table, table_request

START = "SELECT job_id FROM dynamo_export('Source', %s, background => true)"
ALL = list(range(50))
LOST = ("snapshot of the table was lost", "55000")


def fill(connection, numbers, name="Source"):
    query = """SELECT count(dynamo_put_item(%s, jsonb_build_object('id', i), plain => true))
               FROM unnest(%s::integer[]) i"""
    rows(connection, query, name, list(numbers))


@pytest.fixture
def start(db, server_folder):
    """Starts an export of Source, which has the ids in ALL."""
    create_table(db, "Source", {"id": "N"})
    fill(db.connection, ALL)
    return lambda connection=db.connection: rows(connection, START, str(server_folder))[0][0]


def exported(db, job):
    folder = wait_for_job(db.connection, job).details["folder"]
    lines = b"".join(gzip.decompress(f.read_bytes()) for f in Path(folder, "data").iterdir())
    return sorted(int(json.loads(line)["Item"]["id"]["N"]) for line in lines.splitlines())


def wait_until_waiting(db, connection):
    query = "SELECT FROM pg_stat_activity WHERE pid = %s AND state = 'active' AND wait_event > ''"
    wait_until(lambda: db.sql(query, connection.info.backend_pid))


def test_backups_over_http_hold_what_was_there_at_the_reply(endpoint, table_name):
    client, db = endpoint.client(), endpoint.db
    client.create_table(**table_request(table_name, {"id": "N"}))
    fill(db.connection, range(1500), table_name)
    arns = []
    with busy_job_worker(db):
        for number in range(12):  # more than max_worker_processes
            reply = client.create_backup(TableName=table_name, BackupName="before")
            arns.append(reply["BackupDetails"]["BackupArn"])
            client.delete_item(TableName=table_name, Key={"id": {"N": str(number)}})
        db.sql(f'DELETE FROM dynamo."{table_name}"')
        db.sql(f'VACUUM dynamo."{table_name}"')
        with pytest.raises(client.exceptions.ResourceInUseException, match="being backed up"):
            client.delete_table(TableName=table_name)

    def described(arn):
        return client.describe_backup(BackupArn=arn)["BackupDescription"]

    wait_until(lambda: described(arns[-1])["BackupDetails"]["BackupStatus"] == "AVAILABLE")
    counts = [described(arn)["SourceTableDetails"]["ItemCount"] for arn in arns]
    assert counts == [1500 - number for number in range(12)]
    client.delete_table(TableName=table_name)


@pytest.mark.parametrize("vacuum", ["VACUUM (FREEZE)", "VACUUM FULL"])
def test_later_writes_and_vacuum_change_nothing(db, start, vacuum):
    writer = db.connect()
    with busy_job_worker(db):
        with writer.transaction(), writer.transaction():
            fill(writer, [100])  # in a subtransaction that commits later
            db.sql("CREATE TABLE later ()")
            first = start()
        db.sql('DELETE FROM dynamo."Source" WHERE pk >= 10')
        second = start()
        db.sql('DELETE FROM dynamo."Source"')
        db.sql(f'{vacuum} dynamo."Source"')
    assert (exported(db, first), exported(db, second)) == (ALL, ALL[:10])


def test_vacuum_waits_while_no_other_process_has_a_snapshot(db, start):
    db.sql(f"""
        CREATE TABLE is_shut AS SELECT;
        CREATE FUNCTION put_off() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF EXISTS (TABLE public.is_shut) THEN RAISE lock_not_available; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER put_off BEFORE UPDATE ON {JOBS}
            FOR EACH ROW EXECUTE FUNCTION put_off()""")
    job = start()
    db.sql('DELETE FROM dynamo."Source"')
    db.sql('VACUUM FULL dynamo."Source"')
    db.sql("DELETE FROM is_shut")
    assert exported(db, job) == ALL


def test_truncate_waits(db, start):
    other = db.connect()
    with ThreadPoolExecutor() as pool:
        with busy_job_worker(db):
            job = start()
            with refused("lock timeout", "55P03"):
                db.sql('SET LOCAL lock_timeout = 1; TRUNCATE dynamo."Source"')
            with refused("being exported", IN_USE):
                db.sql('LOCK dynamo."Source"; TRUNCATE dynamo."Source"')
            truncated = pool.submit(rows, other, 'TRUNCATE dynamo."Source"')
            wait_until_waiting(db, other)
            fill(db.connection, [100])  # it keeps out nobody meanwhile
        truncated.result()
    assert exported(db, job) == ALL
    assert db.sql('TABLE dynamo."Source"') == []


def test_delete_table_waits_for_an_export(db, start):
    other = db.connect()
    with ThreadPoolExecutor() as pool:
        with busy_job_worker(db):
            job = start()
            deleted = pool.submit(call, other, "DeleteTable", {"TableName": "Source"})
            wait_until_waiting(db, other)
        deleted.result()
    assert exported(db, job) == ALL


def test_what_cannot_wait_is_refused(db, start):
    with busy_job_worker(db):
        job = start()
        for command in [
            'DROP TABLE dynamo."Source"',
            'ALTER TABLE dynamo."Source" ADD noise float DEFAULT random()',
        ]:
            with refused("being exported", IN_USE):
                db.sql(command)
    assert exported(db, job) == ALL
    with refused("being exported", IN_USE), db.connection.transaction():
        start()
        db.sql('TRUNCATE dynamo."Source"')


def test_a_split_keeps_the_items(db, start):
    with busy_job_worker(db):
        job = start()
        db.sql('DELETE FROM dynamo."Source" WHERE pk >= 10')
        db.sql("SELECT dynamo_split_table('Source')")
        wait_until(lambda: db.sql("SELECT FROM dynamo_splits WHERE state = 'copied'"))
    assert exported(db, job) == ALL
    wait_until(lambda: not db.sql("TABLE dynamo_splits"))


def test_the_callers_earlier_writes_count_and_its_later_ones_do_not(db, start):
    with db.connection.transaction():
        db.sql("CREATE TABLE unrelated ()")  # the transaction has an id from here on
        db.connect().execute("CREATE TABLE later ()")  # and a later one has committed
        before_any = start()
        fill(db.connection, [100])
        after_one = start()
        db.sql('DELETE FROM dynamo."Source"')
    assert exported(db, before_any) == ALL
    assert exported(db, after_one) == [*ALL, 100]


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_a_caller_that_wrote_first_does_not_wait_for_the_copy(db, start, isolation):
    other = db.connect()
    with busy_job_worker(db):
        with other.transaction(), db.connection.transaction():
            db.sql(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
            fill(db.connection, [100])
            fill(other, [200])  # its id lies between ours, and it commits later
            with db.connection.transaction():
                db.sql('DELETE FROM dynamo."Source" WHERE pk = 0')
            job = start()
            db.sql("CREATE TABLE unrelated AS SELECT 1")
        assert db.value("SELECT status FROM dynamo_jobs WHERE job_id = %s", job) == "RUNNING"
        db.sql('DELETE FROM dynamo."Source"')
    assert exported(db, job) == [*ALL[1:], 100]


def test_repeatable_read_gives_its_own_moment(db, start):
    reader = db.connect()
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.sql('DELETE FROM dynamo."Source"')
    job = start(reader)
    reader.execute("COMMIT")
    assert exported(db, job) == ALL


def test_row_security_that_comes_later_fails_it(db, start):
    db.sql("CREATE ROLE queued_exporter LOGIN IN ROLE pg_read_all_data, pg_write_server_files")
    with busy_job_worker(db):
        job = start(db.connect(user="queued_exporter"))
        db.sql('ALTER TABLE dynamo."Source" ENABLE ROW LEVEL SECURITY')
    with refused("row-level security", "42501"):
        exported(db, job)
    db.sql('DROP TABLE dynamo."Source"')


def test_a_cancel_or_a_rollback_lets_the_table_go(db, start):
    with busy_job_worker(db):
        job = start()
        db.sql("SELECT dynamo_cancel_job(%s)", job)
        with db.connection.transaction(force_rollback=True):
            start()
        with db.connection.transaction(), db.connection.transaction(force_rollback=True):
            start()
        db.sql('SET LOCAL lock_timeout = 1; TRUNCATE dynamo."Source"')
    with refused("cannot be resumed", "55000"):
        db.sql("SELECT dynamo_resume_job(%s)", job)
    xmin = "SELECT backend_xmin FROM pg_stat_activity WHERE backend_type = 'dynamo launcher'"
    wait_until(lambda: db.sql(xmin) == [(None,)])


def test_it_fails_if_nobody_keeps_vacuum_away(make_cluster, server_folder):
    db = Database(make_cluster({}))
    db.sql("CREATE EXTENSION dynamo")
    create_table(db, "Source", {"id": "N"})
    with busy_job_worker(db):
        job = db.value(START, str(server_folder))
        db.sql("""SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
                  WHERE backend_type = 'dynamo launcher'""")
    with refused(*LOST):
        exported(db, job)
    wait_until_no_files(server_folder)
    db.close()


def test_what_could_hold_snapshots_without_bound_is_refused(make_cluster, server_folder):
    db = Database(make_cluster({"max_prepared_transactions": 1}))
    db.sql("CREATE EXTENSION dynamo")
    create_table(db, "Source", {"id": "N"})
    with busy_job_worker(db):
        db.sql("BEGIN")
        db.sql(START, str(server_folder))
        with refused("cannot PREPARE", "0A000"):
            db.sql("PREPARE TRANSACTION 'export'")

        # The refused transaction has given its place back.
        jobs = [db.value(START, str(server_folder)) for _ in range(256)]
        with refused("256 backups and exports are in progress", LIMIT_EXCEEDED):
            db.sql(START, str(server_folder))
        db.sql("SELECT dynamo_cancel_job(job) FROM unnest(%s::bigint[]) job", jobs)
        job = db.value(START, str(server_folder))
    assert exported(db, job) == []
    db.close()
