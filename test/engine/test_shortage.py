"""When places under max_worker_processes run short, tasks share them and none starves."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Database, wait_until
from harness.check import problems, wait_for_problem
from harness.executors import executors, padded
from harness.imports import item_lines, numbered, save, wait_for_job
from harness.indexes import (
    BY_GROUP,
    attach_trigger,
    create_indexed,
    grouped,
    index_contents,
)
from harness.partitions import partitions, wait_for_splits
from harness.regions import QUICK, replicate, running_world
from harness.streams import latest_stream, specification, streamed_table
from harness.tables import create_table
from harness.values import N, S
from streams.subscribers import prepare, put, seen, subscribe

# The launchers of dynamo and of logical replication leave only the reserved worker's place.
ONE_PLACE = {"max_worker_processes": 3}
EXPIRED = N(int(time.time()) - 1000)
RUNNING = "SELECT pid FROM pg_stat_activity WHERE %s IN (backend_type, application_name)"


@pytest.fixture
def make_database():
    with contextlib.ExitStack() as databases:

        def make(cluster, name="tenant"):
            with contextlib.closing(Database(cluster)) as admin:
                admin.sql(f"CREATE DATABASE {name}")
            db = databases.enter_context(contextlib.closing(Database(cluster, name)))
            db.sql("CREATE EXTENSION dynamo")
            return db

        yield make


@contextlib.contextmanager
def parallel_query(db):
    """It starts while no task is running, and takes every place that it can."""
    db.sql("CREATE TABLE wide WITH (parallel_workers = 64) AS SELECT generate_series(1, 50000) n")
    wait_until(lambda: not db.sql(RUNNING, "dynamo worker"))
    connection = db.connect()
    connection.execute("SET max_parallel_workers_per_gather = 64; SET parallel_setup_cost = 0")
    connection.pgconn.send_query(b"SELECT count(pg_sleep(600)) FROM wide")
    state = "SELECT wait_event FROM pg_stat_activity WHERE pid = %s"
    leader = connection.info.backend_pid
    wait_until(lambda: db.value(state, leader) == "PgSleep")
    try:
        wait_until(lambda: len(db.sql(RUNNING, "parallel worker")) >= 5)
        yield
        assert db.value(state, leader) == "PgSleep"
    finally:
        db.sql("SELECT pg_terminate_backend(%s)", leader)


def enable_expiry(table):
    wanted = {"Enabled": True, "AttributeName": "ttl"}
    table.call("UpdateTimeToLive", TimeToLiveSpecification=wanted)


def check_that_all_advances(db):
    table = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    enable_expiry(table)
    table.call("UpdateTable", StreamSpecification=specification())
    for number in range(2):
        table.put(grouped(number))
        table.put({"id": N(-1), "ttl": EXPIRED})
        wait_until(lambda count=number + 1: len(index_contents(table, BY_GROUP)) == count)
        wait_until(lambda: not table.get({"id": N(-1)}))
    events = [record["eventName"] for record in latest_stream(table).take(6)]
    assert events == ["INSERT", "INSERT", "REMOVE"] * 2


@pytest.mark.parametrize("settings", [{}, {"max_worker_processes": 8}], ids=["stock", "eight"])
def test_five_databases_advance_beside_a_parallel_query(make_cluster, make_database, settings):
    cluster = make_cluster(settings | {"dynamo.ttl_interval": "500ms"})
    with contextlib.closing(Database(cluster)) as admin, parallel_query(admin):
        databases = [make_database(cluster, f"tenant{i}") for i in range(5)]
        with ThreadPoolExecutor(len(databases)) as pool:
            list(pool.map(check_that_all_advances, databases))


def test_a_stream_shares_its_place_with_subscriptions_and_splits(make_cluster, make_database):
    db = make_database(make_cluster(ONE_PLACE))
    orders = prepare(db)
    subscribe(db)

    # Each new decoder reads this transaction again, and must still get past it.
    with db.connect() as writer, writer.transaction():
        orders.on(writer).put({"id": S("z")})
        for expected in ("a", "ab"):
            put(db, expected[-1])
            wait_until(lambda expected=expected: seen(db) == expected)
    wait_until(lambda: seen(db) == "abz")

    create_table(db, "Things", {"id": "N"})
    before = len(partitions(db, 'dynamo."Things"'))
    db.sql("SELECT dynamo_split_table('Things')")
    wait_for_splits(db)
    assert len(partitions(db, 'dynamo."Things"')) == 2 * before

    put(db, "c")
    wait_for_problem(db, "workers warning: dynamo stream is taking turns")
    assert not [line for line in problems(db) if "max_worker_processes is" in line]


def test_a_slot_is_dropped_although_its_worker_keeps_giving_way(make_cluster, make_database):
    db = make_database(make_cluster(ONE_PLACE | {"dynamo.ttl_interval": "20ms"}))
    table, _ = streamed_table(db, "Orders")
    enable_expiry(table)
    table.call("UpdateTable", StreamSpecification=specification(None))
    wait_until(lambda: not db.sql("SELECT FROM pg_replication_slots"))


def test_an_import_gives_way_and_still_finishes(make_cluster, make_database, server_folder):
    db = make_database(make_cluster(ONE_PLACE))
    indexed = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    create_table(db, "Things", {"id": "S"})
    attach_trigger(db, 'dynamo."Things"', "PERFORM pg_sleep(0.001) FROM public.slow")
    db.sql("CREATE TABLE slow AS SELECT")
    source = save(server_folder / "items.json", item_lines(numbered(range(20000))))
    job = db.value(
        "SELECT job_id FROM dynamo_import('Things', %s, background => true)", str(source)
    )
    progress = "SELECT items FROM dynamo_jobs"
    wait_until(lambda: db.value(progress) > 0)

    indexed.put(grouped(0))
    wait_until(lambda: index_contents(indexed, BY_GROUP))
    assert db.value(progress) < 20000

    db.sql("DELETE FROM slow")
    assert wait_for_job(db.connection, job).items == 20000
    assert db.value('SELECT count(*) FROM dynamo."Things"') == 20000


def test_an_index_build_does_not_keep_the_last_place_while_it_waits(make_cluster, make_database):
    db = make_database(make_cluster(ONE_PLACE | {"dynamo.ttl_interval": "100ms"}))
    indexed = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    large = create_table(db, "Things", {"id": "N"})
    large.load({"id": N(i), "ttl": EXPIRED, "text": S("x" * 1000)} for i in range(1500))
    with db.connect() as reader, reader.transaction():
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        enable_expiry(large)
        wait_until(lambda: db.sql(f"{RUNNING} AND wait_event_type = 'Lock'", "dynamo ttl indexes"))
        indexed.put(grouped(0))
        wait_until(lambda: index_contents(indexed, BY_GROUP))
    wait_until(lambda: not db.sql('SELECT FROM dynamo."Things" LIMIT 1'))


def test_regions_take_turns_and_still_advance_their_watermark():
    """East has no apply worker, but can send. West needs its watermark to tidy up."""
    watermark = "SELECT (state #> '{Peers,east,Promised}')::bigint FROM dynamo_internal.replicas"
    with running_world({"east": QUICK, "west": QUICK}) as world:
        east, west = world.regions
        replicate(create_table(east, "Global", {"id": "N"}), east, west)
        enable_expiry(create_table(east, "Things", {"id": "N"}))
        # An apply worker could take the only place before dynamo's launcher had reserved it.
        east.cluster.configure({"max_worker_processes": 2, "max_logical_replication_workers": 0})
        east.cluster.configure({"dynamo.ttl_interval": "20ms", "dynamo.replica_interval": "3s"})
        east.close()
        east.cluster.restart()
        wait_for_problem(east, "workers warning: dynamo regions is taking turns")

        stamp = "SELECT extract(epoch FROM clock_timestamp() - '2000-01-01 00:00Z') * 1e6"
        began = east.value(stamp)
        wait_until(lambda: west.value(watermark) > began)


def test_tasks_leave_a_place_for_an_executor(make_endpoint, make_database):
    settings = {"max_worker_processes": 7, "dynamo.http_workers": 2, "dynamo.ttl_interval": "20ms"}
    endpoint = make_endpoint(settings)
    for i in range(3):
        enable_expiry(streamed_table(make_database(endpoint.cluster, f"tenant{i}"), "Orders")[0])
    wait_until(lambda: not executors(endpoint))

    def runs_in_executor():
        assert endpoint.send(padded(endpoint, "ListTables", {})).status == 200
        return executors(endpoint)

    wait_until(runs_in_executor)
