"""The clients and checks of test/faults on distributed tables, while nodes die, join and leave.

After each round the registers' history is linearizable, no acknowledged write is lost, every read
of the accounts has seen the total, the indexes are exact, and the streams replay to the tables
with no false record. The tables belong to an ordinary role.
"""

import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from cluster import PORT
from faults.run import Run, Service
from faults.tables import INDEXES, TABLES
from faults.verdict import PATIENCE
from harness import Database, wait_until
from harness.citus import DISTRIBUTING, HOLD_OFF_RECOVERY, check_distributed
from harness.endpoint import HOST, Endpoint
from harness.internals import TABLES_AND_GLOBAL_INDEXES

pytestmark = pytest.mark.timeout(600)

# The WAL writer would soon save a commit that had been acknowledged too early.
SETTINGS = {"fsync": "on", "wal_writer_delay": "10s", "citus.shard_count": 6}

RECOVERED = "recovering prepared transaction"


@pytest.fixture
def start(make_citus, tmp_path):
    with contextlib.ExitStack() as cleanup:

        def start(settings=DISTRIBUTING):
            citus = make_citus(SETTINGS | settings)
            endpoint = Endpoint(citus.coordinator)
            cleanup.callback(endpoint.db.close)
            run = Run(Service(endpoint.key, (HOST, endpoint.port), pause=0.02), 1, tmp_path)
            cleanup.callback(run.client.close)
            return citus, run

        yield start


def finish(citus, run):
    run.finish()
    check_distributed(citus.db)
    wait_until(lambda: not any(map(prepared_on, citus.workers)), PATIENCE)
    print(dict(run.totals))


def prepared_on(worker):
    """The coordinator's processes that have a prepared transaction there."""
    with contextlib.closing(Database(worker)) as db:
        return {
            pid for [pid] in db.sql("SELECT split_part(gid, '_', 3)::int FROM pg_prepared_xacts")
        }


def holders(citus):
    """For each table and index, the workers that have its shards."""
    query = f"""SELECT array_agg(DISTINCT nodename)
               FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
               WHERE logicalrelid::oid IN ({TABLES_AND_GLOBAL_INDEXES})
               GROUP BY logicalrelid"""
    found = [set(names) for [names] in citus.db.sql(query)]
    assert len(found) == len(TABLES) * (1 + len(INDEXES))
    return found


def hosts(nodes):
    return {str(node.host) for node in nodes}


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def slow_commits(citus, microseconds):
    """The coordinator's own commit lies between the phases."""
    citus.coordinator.configure({"commit_delay": microseconds, "commit_siblings": 0})
    os.kill(citus.coordinator.postmaster(), signal.SIGHUP)


@contextlib.contextmanager
def caught_between_phases(citus, worker, of_requests):
    """Stop the executors, or else our other workers, while one has a transaction prepared there."""
    query = """SELECT pid FROM pg_stat_activity
               WHERE backend_type LIKE 'dynamo%%' AND (backend_type = 'dynamo executor') = %s"""
    prepared = "SELECT gid FROM pg_prepared_xacts WHERE split_part(gid, '_', 3)::int = ANY (%s)"
    slow_commits(citus, 50_000)
    deadline = time.monotonic() + PATIENCE
    with contextlib.closing(Database(worker)) as db:
        pids = [pid for [pid] in citus.db.sql(query, of_requests)]
        while True:
            assert time.monotonic() < deadline, "no transaction was caught between its phases"
            if not db.sql(prepared, pids):
                time.sleep(0.005)
                continue
            try:
                send(pids, signal.SIGSTOP)
                time.sleep(0.1)  # for a COMMIT PREPARED that is already on its way
                if db.sql(prepared, pids):
                    slow_commits(citus, 0)
                    yield
                    return
            finally:
                send(pids, signal.SIGCONT)


def test_workers_killed_at_any_moment(start):
    citus, run = start()
    for worker in citus.workers * 2:
        with run.round():
            citus.crash(worker)
    with run.round():
        for worker in citus.workers:
            worker.kill()
        for worker in citus.workers:
            worker.start()
    finish(citus, run)


@pytest.mark.parametrize("of_requests", [True, False], ids=["requests", "upkeep"])
def test_workers_killed_with_transactions_in_doubt(start, of_requests):
    citus, run = start()
    for worker in citus.workers * 2:
        with run.round():
            before = worker.log.read_text().count(RECOVERED)
            with caught_between_phases(citus, worker, of_requests):
                worker.kill()
            worker.start()
            assert worker.log.read_text().count(RECOVERED) > before
    finish(citus, run)


@pytest.mark.parametrize("of_requests", [True, False], ids=["requests", "upkeep"])
def test_coordinator_killed_with_transactions_in_doubt(start, of_requests):
    citus, run = start()
    for worker in citus.workers:
        with run.round():
            with caught_between_phases(citus, worker, of_requests):
                citus.coordinator.kill()
            assert prepared_on(worker)
            citus.coordinator.start()
            citus.db.close()
    finish(citus, run)


@pytest.mark.parametrize("mode", ["force_logical", "block_writes"])
def test_a_node_joins_and_another_is_drained(start, mode):
    citus, run = start()
    with run.round():
        citus.add_worker()
        citus.db.sql(
            "SELECT rebalance_table_shards(shard_transfer_mode => %s, rebalance_strategy => %s)",
            mode,
            "by_shard_count",
        )
    assert all(each == hosts(citus.workers) for each in holders(citus))

    leaving, *staying = citus.workers
    with run.round():
        drain = "SELECT citus_drain_node(%s, %s, %s, 'by_shard_count')"
        citus.db.sql(drain, str(leaving.host), PORT, mode)
        citus.db.sql("CALL citus_cleanup_orphaned_resources()")
        with citus.db.connection.transaction():
            citus.db.sql(HOLD_OFF_RECOVERY)
            citus.db.sql("SELECT citus_remove_node(%s, %s)", str(leaving.host), PORT)
        leaving.stop()
    assert all(each == hosts(staying) for each in holders(citus))
    leaving.start()
    finish(citus, run)


def test_a_node_is_killed_while_it_receives_shards(start):
    citus, run = start()
    rebalance = """SELECT rebalance_table_shards(shard_transfer_mode => 'force_logical',
                                                 rebalance_strategy => 'by_shard_count')"""
    with run.round(), ThreadPoolExecutor(1) as pool:
        added = citus.add_worker()
        moves = pool.submit(citus.db.connect().execute, rebalance)
        with contextlib.closing(Database(added)) as db:
            wait_until(lambda: db.sql("SELECT 1 FROM pg_stat_subscription WHERE pid > 0"), PATIENCE)
        citus.crash(added)
        with pytest.raises(psycopg.Error):
            moves.result()
    with run.round():
        citus.db.sql("CALL citus_cleanup_orphaned_resources()")
        citus.db.sql(rebalance)
    assert all(each == hosts(citus.workers) for each in holders(citus))
    finish(citus, run)


def test_tables_are_distributed_under_load(start):
    citus, run = start({})
    for table in TABLES:
        with run.round():
            citus.db.sql("SELECT dynamo_distribute_table(%s)", table)
    assert all(each == hosts(citus.workers) for each in holders(citus))
    finish(citus, run)
