"""The scheduler: what it reports, when it tries again, and how it shares its workers."""

import contextlib
import itertools
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import Database, wait_until
from harness.check import wait_for_health, wait_for_problem
from harness.database import rows
from harness.indexes import (
    BY_GROUP,
    BY_RANK,
    add_index,
    attach_trigger,
    create_indexed,
    grouped,
    index_contents,
    index_deletion,
    index_relation,
    settle,
)
from harness.internals import INDEX_QUEUE, TASK_ERRORS, partition_relation
from harness.partitions import partitions, wait_for_splits
from harness.standbys import pids
from harness.streams import streamed_table
from harness.tables import table_request
from harness.values import N, S

ERRORS = "SELECT task, subject, error FROM dynamo_task_errors"
WAITING = "SELECT pid, query FROM pg_stat_activity WHERE wait_event = 'advisory'"
IDLE_UPKEEP = """SELECT pid FROM pg_stat_activity WHERE application_name = 'dynamo upkeep'
                 AND datname = current_database() AND state = 'idle'
                 AND state_change < clock_timestamp() - %s::interval"""


@pytest.fixture
def db(make_db):
    """A server of its own, since these tests read its log and watch its workers."""
    return make_db({"max_prepared_transactions": 2, "dynamo.small_table_size": 0})


def logged(db, text):
    return db.cluster.log.read_text().count(text)


def failing_index(db):
    table = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    db.sql("CREATE SEQUENCE tries")
    body = "PERFORM nextval('public.tries'); RAISE 'no room for %', NEW.item -> 'id' ->> 'N'"
    attach_trigger(db, index_relation(db, table, BY_GROUP), body)
    table.put(grouped(7))
    wait_until(lambda: db.sql(ERRORS))
    return table


def await_more_tries(db, count):
    tries = "SELECT last_value FROM tries"
    before = db.value(tries)
    wait_until(lambda: db.value(tries) >= before + count)


def test_a_failure_is_logged_once_and_shown_until_it_ends(db):
    table = failing_index(db)
    since = db.value("SELECT failing_since FROM dynamo_task_errors")
    await_more_tries(db, 3)
    [worker] = pids(db, "dynamo upkeep")
    db.sql("SELECT pg_terminate_backend(%s, 10000)", worker)
    await_more_tries(db, 2)

    assert db.sql(ERRORS) == [("indexes", "Orders", "no room for 7")]
    assert db.value("SELECT failing_since FROM dynamo_task_errors") == since
    assert logged(db, 'could not maintain an index of table "Orders": no room for 7') == 1

    db.sql("DROP FUNCTION attached CASCADE")
    wait_until(lambda: not db.sql(ERRORS))
    assert len(index_contents(table, BY_GROUP)) == 1


def test_writers_do_not_hurry_a_failing_batch(db):
    table = failing_index(db)
    await_more_tries(db, 5)
    before = db.value("SELECT last_value FROM tries")
    for number in range(100, 300):
        table.put(grouped(number))
    assert db.value("SELECT last_value FROM tries") - before < 20


def test_a_new_worker_goes_on_with_the_back_off(db):
    failing_index(db)
    old = "SELECT failing_since < now() - interval '1 s' FROM dynamo_task_errors"
    wait_until(lambda: db.value(old))
    [worker] = pids(db, "dynamo upkeep")
    db.sql("SELECT pg_terminate_backend(%s, 10000)", worker)
    start = time.monotonic()
    await_more_tries(db, 3)
    assert time.monotonic() - start >= 2


@pytest.mark.parametrize("is_worker_replaced", [False, True])
def test_an_error_goes_though_its_row_was_locked_when_it_ended(db, is_worker_replaced):
    table = failing_index(db)
    with db.connect() as holder, holder.transaction():
        holder.execute(f"LOCK {TASK_ERRORS}")
        if is_worker_replaced:
            db.sql("SELECT pg_terminate_backend(%s, 10000)", *pids(db, "dynamo upkeep"))
        db.sql("DROP FUNCTION attached CASCADE")
        wait_until(lambda: len(index_contents(table, BY_GROUP)) == 1)
        wait_until(lambda: db.sql(IDLE_UPKEEP, "0.5 s"))
    wait_until(lambda: not db.sql(ERRORS))


def test_all_work_gets_a_batch_when_processes_are_short(make_cluster):
    # The launchers of dynamo and of logical replication leave one place.
    cluster = make_cluster({"max_worker_processes": 3})
    with contextlib.closing(Database(cluster)) as db:
        db.sql("CREATE EXTENSION dynamo")
        names = ["first", "second", "third"]
        tables = [create_indexed(db, name, {"id": "N"}, BY_GROUP) for name in names]
        body = "RAISE LOG 'tried %', NEW.item ->> 'g'; PERFORM pg_sleep(1.1); RAISE 'no room'"
        for table in tables:
            attach_trigger(db, index_relation(db, table, BY_GROUP), body)
        create_indexed(db, "Rival", {"id": "N"}, BY_GROUP)
        with db.connect() as holder, holder.transaction():
            # This split cannot finish, so it keeps asking for the place.
            holder.execute('LOCK dynamo."Rival" IN ROW EXCLUSIVE MODE')
            db.sql("SELECT dynamo_split_table('Rival')")
            wait_until(lambda: pids(db, "dynamo split"))
            with db.connection.transaction():
                for table in tables:
                    table.put(grouped(0, table.name))
            wait_until(lambda: all(logged(db, f'tried {{"S": "{name}"}}') for name in names))


def test_an_error_goes_with_its_table(db):
    failing_index(db).call("DeleteTable")
    wait_until(lambda: not db.sql(ERRORS))


def test_a_failure_to_list_work_is_reported(db):
    """The task looks through its whole queue after a prepared transaction has committed."""
    db.sql(f"BEGIN; ALTER INDEX {INDEX_QUEUE}_order RENAME TO mislaid; PREPARE TRANSACTION 'p'")
    db.sql("COMMIT PREPARED 'p'")

    [(task, subject, error)] = wait_until(lambda: db.sql(ERRORS))
    assert (task, subject) == ("indexes", None)
    wait_for_problem(db, 'workers error: task "indexes" is failing')
    assert logged(db, f'task "indexes" failed: {error}') == 1

    db.sql("ALTER INDEX dynamo_internal.mislaid RENAME TO index_queue_order")
    table = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    table.put(grouped(0))
    wait_until(lambda: len(index_contents(table, BY_GROUP)) == 1)
    wait_for_health(db, "workers")
    assert not db.sql(ERRORS)


def test_an_error_is_shown_only_to_those_who_could_read_what_it_quotes(db):
    failing_index(db)
    table, _ = streamed_table(db, "Events")
    db.sql("""
        CREATE FUNCTION handle(jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
        SELECT dynamo_subscribe('Events', 'audit', 'handle');
        CREATE ROLE reader LOGIN; CREATE ROLE stranger LOGIN; CREATE ROLE watcher LOGIN;
        GRANT SELECT ON dynamo."Orders", dynamo."Events" TO reader;
        GRANT pg_monitor TO watcher""")
    table.put({"id": S("a")})
    wait_until(lambda: len(db.sql(ERRORS)) == 2)

    def seen_by(role):
        return rows(db.connect(role), f"{ERRORS} ORDER BY task")

    assert ("subscriptions", "audit of Events", "no") in db.sql(ERRORS)
    assert seen_by("stranger") == []
    assert seen_by("reader") == [("indexes", "Orders", "no room for 7")]
    assert [error.split()[0] for *_, error in seen_by("watcher")] == ["withheld", "withheld"]


def test_a_split_that_a_prepared_transaction_asked_for_starts(db):
    table = create_indexed(db, "Books", {"id": "N"}, BY_GROUP)
    table.put(grouped(0))
    settle(table)  # so upkeep is running, and has already looked for splits
    before = len(partitions(db, 'dynamo."Books"'))
    db.sql("BEGIN; SELECT dynamo_split_table('Books'); PREPARE TRANSACTION 'split'")
    db.sql("COMMIT PREPARED 'split'")
    wait_for_splits(db)
    assert len(partitions(db, 'dynamo."Books"')) == 2 * before


def test_a_wake_up_outlasts_a_listing_that_fails(db):
    table = create_indexed(db, "Books", {"id": "N"}, BY_GROUP)
    table.put(grouped(0))
    settle(table)
    before = len(partitions(db, 'dynamo."Books"'))
    db.sql("BEGIN; SELECT dynamo_split_table('Books'); PREPARE TRANSACTION 'split'")
    blocked = "SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    drop = "DROP EXTENSION dynamo CASCADE"

    # No task can list its work while the extension is being dropped.
    with db.connect() as dropper, ThreadPoolExecutor(1) as pool:
        dropper.execute("BEGIN")
        dropping = pool.submit(dropper.execute, drop)
        wait_until(lambda: (drop,) in db.sql(blocked))
        db.sql("COMMIT PREPARED 'split'")
        wait_until(lambda: logged(db, 'task "recall" failed'))
        dropping.result()
        dropper.execute("ROLLBACK")
    wait_for_splits(db)
    assert len(partitions(db, 'dynamo."Books"')) == 2 * before


def test_a_blocked_split_is_one_failure_for_all_partitions(db):
    create_indexed(db, "Books", {"id": "N"}, BY_GROUP)
    assert len(partitions(db, 'dynamo."Books"')) > 1
    db.sql('CREATE TABLE loans (id numeric REFERENCES dynamo."Books" (pk))')
    db.sql("SELECT dynamo_split_table('Books')")
    untried = "SELECT FROM dynamo_splits WHERE index_name IS NULL AND state <> 'blocked'"
    wait_until(lambda: not db.sql(untried) and db.sql(ERRORS))

    [(task, subject, error)] = db.sql(ERRORS)
    assert (task, subject) == ("split", "Books")
    assert logged(db, error) == 1


def test_a_blocked_split_is_shown_while_other_partitions_split(db):
    create_indexed(db, "Books", {"id": "N"}, BY_GROUP)
    before = len(partitions(db, 'dynamo."Books"'))
    db.sql(f"CREATE VIEW obstacle AS TABLE {partition_relation('Books', before, 0)}")
    db.sql("SELECT dynamo_split_table('Books')")
    wait_until(lambda: db.sql("SELECT state FROM dynamo_splits") == [("blocked",)])
    assert db.sql("SELECT task, subject FROM dynamo_task_errors") == [("split", "Books")]

    db.sql("DROP VIEW obstacle")
    db.sql("SELECT dynamo_split_table('Books', %s)", 2 * before)
    wait_until(lambda: not db.sql("TABLE dynamo_splits") and not db.sql(ERRORS))


def test_a_new_or_dropped_index_is_not_taken_for_a_damaged_one(db):
    """A commit can be seen a moment before other processes hear of its new definition."""
    table = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    for number in range(15):
        table.put(grouped(number))
        settle(table)  # so the worker has the old definition in its cache
        add_index(table, BY_RANK)
        settle(table)
        table.put(grouped(100 + number))
        table.call("UpdateTable", **index_deletion(BY_RANK))
    assert not logged(db, "lost its primary key")


def test_an_error_goes_with_its_subscription(db):
    table, _ = streamed_table(db, "Orders")
    db.sql("CREATE FUNCTION fail(jsonb) RETURNS int RETURN 1 / (jsonb_typeof($1) = 'null')::int")
    db.sql("SELECT dynamo_subscribe('Orders', 'failing', 'fail')")
    table.put({"id": S("a")})
    wait_until(lambda: db.sql(ERRORS))
    working = "SELECT FROM pg_stat_activity WHERE application_name = 'dynamo subscriptions'"
    postpone = """UPDATE dynamo_internal.subscriptions SET retry_at = now() + '1 hour',
                      lanes[4] = lanes[4] + 3600e6
                  WHERE retry_at < now() + '1 minute' RETURNING 1"""
    wait_until(lambda: not db.sql(postpone) and not db.sql(working))

    assert db.sql(ERRORS)
    db.sql("SELECT dynamo_unsubscribe('Orders', 'failing')")
    wait_until(lambda: not db.sql(ERRORS))


def test_an_idle_worker_takes_another_task(db):
    table = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    numbers = itertools.count()

    # On a slow machine, the worker may leave before the split is asked for. The one that is
    # started instead would then take every later split, so each try waits for that to leave.
    def upkeep_goes_on_to_split():
        wait_until(lambda: not pids(db, "dynamo split"))
        table.put(grouped(next(numbers)))
        [[worker]] = wait_until(lambda: db.sql(IDLE_UPKEEP, "1.5 s"))
        db.sql("SELECT dynamo_split_table('Orders')")
        wait_for_splits(db)
        return pids(db, "dynamo split") == {worker}

    wait_until(upkeep_goes_on_to_split)


@contextlib.contextmanager
def held_batch(db):
    """Yields the pid and the query of the worker, while it is in a batch of an index."""
    table = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    body = "SET LOCAL lock_timeout = 0; PERFORM pg_advisory_xact_lock(1)"
    attach_trigger(db, index_relation(db, table, BY_GROUP), body)
    with db.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        table.put(grouped(0))
        yield wait_until(lambda: db.sql(WAITING))[0]


def test_a_worker_says_what_it_is_doing(db):
    with held_batch(db) as (worker, query):
        assert query == "indexes: Orders"
        shown = "SELECT backend_type, application_name, state FROM pg_stat_activity WHERE pid = %s"
        assert db.sql(shown, worker) == [("dynamo worker", "dynamo upkeep", "active")]
    wait_until(lambda: db.sql(shown, worker)[0][2] == "idle")


def test_an_http_worker_says_which_operation_it_is_in(make_endpoint):
    endpoint = make_endpoint({})
    db = endpoint.db
    endpoint.call("CreateTable", table_request("Slow", {"id": "N"}))
    attach_trigger(db, 'dynamo."Slow"', "SET LOCAL lock_timeout = 0; PERFORM pg_advisory_lock(1)")
    with ThreadPoolExecutor() as pool, db.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        pool.submit(endpoint.call, "PutItem", {"TableName": "Slow", "Item": {"id": N(1)}})
        [(_, query)] = wait_until(lambda: db.sql(WAITING))
    assert query == "PutItem"


def is_up(db):
    with contextlib.suppress(psycopg.OperationalError):
        db.close()
        return db.value("SELECT true")


def crash(db, pid):
    """Returns the pauses that the launcher has logged, once it is running again."""
    restarts = logged(db, "ready to accept connections")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: logged(db, "ready to accept connections") > restarts and is_up(db))
    assert db.cluster.new_crashes()
    wait_until(lambda: pids(db, "dynamo upkeep"))
    return [*map(int, re.findall(r"starts again in (\d+) ms", db.cluster.log.read_text()))]


def test_a_task_that_crashes_the_server_backs_off(db):
    table = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    attach_trigger(db, index_relation(db, table, BY_GROUP), "PERFORM pg_sleep(50)")
    table.put(grouped(0))
    sleeping = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

    def busy_worker():
        return wait_until(lambda: db.sql(sleeping))[0][0]

    assert crash(db, busy_worker()) == [250]
    assert crash(db, busy_worker()) == [250, 500]
    wait_for_problem(db, "workers error: dynamo upkeep crashed the server")

    # Another process's crash is not held against the task that was running.
    busy_worker()
    assert crash(db, db.value("SELECT pg_backend_pid()")) == [250, 500]
