"""Writers are slowed while their table's indexes are behind, and no others are."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import Database, wait_until
from harness.check import wait_for_problem
from harness.errors import refused
from harness.executors import executors
from harness.indexes import (
    BY_GROUP,
    Index,
    assert_converged,
    attach_trigger,
    create_indexed,
    failing,
    grouped,
    index_deletion,
    index_relation,
    index_status,
    insert_grouped,
)
from harness.values import N

LOCK_NOT_AVAILABLE = "55P03"
HELD_BACK = "waiting for its indexes to catch up"


def slow_down(db, table):
    """Put BY_GROUP seconds behind, with a worker that applies 100 changes a second."""
    attach_trigger(db, index_relation(db, table, BY_GROUP), "PERFORM pg_sleep(0.01)")
    insert_grouped(db.connection, table, range(1000, 3000))
    wait_until(lambda: index_status(table, BY_GROUP, "queued") < 1980)


def test_writers_are_slowed_while_the_worker_is_behind(make_endpoint):
    endpoint = make_endpoint({"dynamo.http_lock_timeout": "300ms"})
    db = endpoint.db
    table = create_indexed(db, "Slow", {"id": "N"}, BY_GROUP)
    other = create_indexed(db, "Other", {"id": "N"}, BY_GROUP)
    db.sql('GRANT ALL ON dynamo."Slow" TO app')
    slow_down(db, table)

    def put_over_http(number):
        error = endpoint.post("PutItem", {"TableName": "Slow", "Item": grouped(number, "h")}).error
        assert error in (None, "ThrottlingException")
        return error is None

    # Unchecked, either front end would add to the queue far faster than that.
    before = index_status(table, BY_GROUP, "queued")
    table.load(map(grouped, range(40)))
    after_sql = index_status(table, BY_GROUP, "queued")
    with ThreadPoolExecutor(8) as pool:
        assert any(list(pool.map(put_over_http, range(40))))
    assert before > after_sql > index_status(table, BY_GROUP, "queued") > 0

    impatient = db.connect(options="-c lock_timeout=1ms")
    with refused(HELD_BACK, LOCK_NOT_AVAILABLE):
        table.on(impatient).load(map(grouped, range(100, 200)))
    other.on(impatient).load(map(grouped, range(50)))
    insert_grouped(impatient, table, range(3000, 3100))

    db.sql("DROP FUNCTION attached CASCADE")
    assert_converged(table, BY_GROUP)
    table.on(impatient).put(grouped(100))


def test_writers_are_slowed_before_the_lag_has_built_up(make_db):
    """The worker needs 10 ms for a change, so these writes are four times the lag allowed."""
    db = make_db({"dynamo.index_max_lag": "500ms", "dynamo.index_workers": 1})
    table = create_indexed(db, "Slow", {"id": "N"}, BY_GROUP)
    attach_trigger(db, index_relation(db, table, BY_GROUP), "PERFORM pg_sleep(0.01)")
    table.load(map(grouped, range(25)))
    assert_converged(table, BY_GROUP)

    longest = 0
    for number in range(100, 300):
        table.put(grouped(number))
        longest = max(longest, index_status(table, BY_GROUP, "queued"))
    assert longest < 100


def test_writers_in_sql_do_not_keep_passing_one_over_http(make_endpoint):
    """By the time that a large request has been parsed again, SQL could have taken the room."""
    endpoint = make_endpoint({"dynamo.index_max_lag": "200ms", "dynamo.http_lock_timeout": "10s"})
    db = endpoint.db
    index = Index("keys", {"g": "S"}, {}, [])
    table = create_indexed(db, "Slow", {"id": "N"}, index)
    db.sql('GRANT ALL ON dynamo."Slow" TO app')
    attach_trigger(db, index_relation(db, table, index), "PERFORM pg_sleep(0.01)")
    numbers, in_sql, is_over = itertools.count(), [], threading.Event()

    def batch(**more):
        puts = [{"PutRequest": {"Item": grouped(next(numbers)) | more}} for _ in range(10)]
        return {"RequestItems": {"Slow": puts}}

    def write_in_sql():
        with contextlib.closing(Database(db.cluster)) as own:
            while not is_over.is_set():
                in_sql.append(own.call("BatchWriteItem", batch()))

    with ThreadPoolExecutor(4) as pool, contextlib.ExitStack() as stack:
        stack.callback(is_over.set)
        writers = [pool.submit(write_in_sql) for _ in range(4)]
        wait_until(lambda: len(in_sql) > 12)
        for _ in range(4):
            assert endpoint.post("BatchWriteItem", batch(long={"L": [N(1)] * 5000})).error is None
    for writer in writers:
        writer.result()


@pytest.fixture
def bounded(make_endpoint):
    return make_endpoint({"dynamo.index_max_queue": 100, "dynamo.http_lock_timeout": "60s"})


def is_held_back(table):
    """The write changes no entry, so it adds nothing to the queue."""
    try:
        table.put(grouped(1))
    except psycopg.errors.LockNotAvailable as error:
        return HELD_BACK in str(error)
    return False


def test_failing_index_has_a_bound_that_outlasts_a_restart(bounded):
    db = bounded.db
    table = create_indexed(db, "Broken", {"id": "N"}, BY_GROUP)
    other = create_indexed(db, "Other", {"id": "N"}, BY_GROUP)
    attach_trigger(db, index_relation(db, table, BY_GROUP), "RAISE 'out of order'")
    table.load(map(grouped, range(100)))
    key = {"TableName": "Broken", "Key": {"id": N(1)}}
    statement = {"Statement": 'DELETE FROM "Broken" WHERE id = 1'}
    writes = {
        "DeleteItem": key,
        "BatchWriteItem": {"RequestItems": {"Broken": [{"PutRequest": {"Item": grouped(1)}}]}},
        "TransactWriteItems": {"TransactItems": [{"Delete": key}]},
        "ExecuteStatement": statement,
        "BatchExecuteStatement": {"Statements": [statement]},
    }

    db.close()
    db.cluster.restart()
    db.sql("SET lock_timeout = '20ms'")
    table, other = table.on(db.connection), other.on(db.connection)
    wait_until(lambda: is_held_back(table))
    for operation, request in writes.items():
        with refused(HELD_BACK, LOCK_NOT_AVAILABLE):
            db.call(operation, request)
    wait_for_problem(db, "indexes warning: writes to table Broken are being held back")
    insert_grouped(db.connection, table, range(100, 200))
    check = key | {"ConditionExpression": "attribute_exists(id)"}
    db.call("TransactWriteItems", {"TransactItems": [{"ConditionCheck": check}]})
    db.sql("RESET lock_timeout")
    other.load(map(grouped, range(200)))

    db.sql("DROP FUNCTION attached CASCADE")
    table.put(grouped(200))
    assert_converged(table, BY_GROUP)


def test_held_back_requests_wait_in_no_process(bounded):
    db = bounded.db
    table = create_indexed(db, "Broken", {"id": "N"}, BY_GROUP)
    create_indexed(db, "Other", {"id": "N"}, BY_GROUP)
    db.sql('GRANT ALL ON dynamo."Broken", dynamo."Other" TO app')
    impatient = table.on(db.connect(options="-c lock_timeout=20ms"))
    count = 2 * int(db.value("SHOW dynamo.http_executors"))

    def put(name, number):
        item = grouped(number) | {"long": {"S": "x" * 20_000}}  # too long for the fast path
        return bounded.post("PutItem", {"TableName": name, "Item": item}).error

    with ThreadPoolExecutor(count) as pool:
        with failing(db, table, BY_GROUP):
            insert_grouped(db.connection, table, range(100))
            wait_until(lambda: index_status(table, BY_GROUP, "error") and is_held_back(impatient))
            held = [pool.submit(put, "Broken", 100 + number) for number in range(count)]
            assert [put("Other", number) for number in range(20)] == [None] * 20
            wait_until(lambda: not executors(bounded, "state = 'active'"))
            assert not any(request.done() for request in held)
        assert [request.result() for request in held] == [None] * count
    assert len(table.scan()) == 100 + count


@pytest.fixture
def stopped(make_db):
    db = make_db({"dynamo.index_max_queue": 10, "statement_timeout": "20s"})
    table = create_indexed(db, "Broken", {"id": "N"}, BY_GROUP)
    attach_trigger(db, index_relation(db, table, BY_GROUP), "RAISE 'out of order'")
    insert_grouped(db.connection, table, range(10))
    wait_until(lambda: index_status(table, BY_GROUP, "error"))
    return db, table


@pytest.mark.parametrize("cure", ["delete the index", "raise the limit"])
def test_waiting_writer_is_in_the_way_of_no_cure(stopped, cure):
    db, table = stopped
    writer = table.on(db.connect())
    activity = "SELECT wait_event = 'Extension' FROM pg_stat_activity WHERE pid = %s"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(writer.put, grouped(10))
        wait_until(lambda: db.value(activity, writer.connection.info.backend_pid))
        if cure == "delete the index":
            table.call("UpdateTable", **index_deletion(BY_GROUP))
        else:
            db.cluster.configure({"dynamo.index_max_queue": 100})
            db.sql("SELECT pg_reload_conf()")
        waiting.result()
    assert table.get({"id": N(10)}) == grouped(10)


def test_writer_does_not_wait_for_a_worker_that_it_has_locked_out(stopped):
    db, table = stopped
    with db.connection.transaction():
        db.sql('TRUNCATE dynamo."Broken"')
        table.put(grouped(1))
    assert table.scan() == [grouped(1)]
