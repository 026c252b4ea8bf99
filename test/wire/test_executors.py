"""Slow requests run in executors, and hold up nobody else."""

import contextlib
import os
from http.client import HTTPException

import pytest

from harness import Database, wait_until
from harness.executors import executors, padded, sleeping
from harness.memory import skip_if_sanitized
from harness.standbys import paused, pids
from harness.tables import table_request
from harness.values import N, S
from harness.wire import PIECE_BYTES, WireTable, begin, configured, finish, has_input, succeed

THROTTLED = "ThrottlingException"
PATIENT = {"dynamo.http_queue_timeout": "100s"}
ITEM = {"pk": S("a"), "n": N(0)}
SLEPT_FOR_A_WHILE = "wait_event = 'PgSleep' AND query_start < now() - interval '0.2 s'"


@pytest.fixture
def small(make_endpoint):
    """With one HTTP worker, whatever held that up would hold up every request."""
    return make_endpoint({"dynamo.http_workers": 1, "dynamo.http_executors": 6})


def create_table(endpoint, name):
    table = WireTable.create(endpoint, name)
    succeed(endpoint, table.put("a", n=N(0)))
    endpoint.db.sql(f"GRANT ALL ON {table.relation} TO PUBLIC")
    return table


def create_slow_table(endpoint):
    """A read of it sleeps until its executor is cancelled, in nothing but built-in functions."""
    table = create_table(endpoint, "Slow")
    endpoint.db.sql(f"ALTER TABLE {table.relation} ENABLE ROW LEVEL SECURITY")
    endpoint.db.sql(f"ALTER TABLE {table.relation} FORCE ROW LEVEL SECURITY")
    endpoint.db.sql(f"CREATE POLICY slowly ON {table.relation} USING (pg_sleep(600)::text = '')")
    return table


def cancel(endpoint, processes):
    for pid in processes:
        endpoint.db.sql("SELECT pg_cancel_backend(%s)", pid)


def test_defaults_need_no_settings(endpoint):
    show = "SELECT current_setting(%s)::integer"
    workers = endpoint.db.value(show, "dynamo.http_workers")
    most = endpoint.db.value(show, "dynamo.http_executors")
    assert workers >= 2 and most >= 24
    assert workers + most < endpoint.db.value(show, "max_worker_processes")


def test_only_executors_wait_for_their_turn_on_a_core(small):
    succeed(small, create_table(small, "Things").request("Scan"))
    [worker] = pids(small.db, "dynamo http")
    assert os.sched_getscheduler(worker) == os.SCHED_OTHER
    assert {os.sched_getscheduler(pid) for pid in executors(small)} == {os.SCHED_BATCH}


def test_a_configured_number_of_processes_is_kept_to(make_endpoint):
    endpoint = make_endpoint({"max_worker_processes": 8})
    assert endpoint.db.value("SHOW max_worker_processes") == "8"
    assert endpoint.db.value("SHOW dynamo.http_executors") == "2"
    assert succeed(endpoint, create_table(endpoint, "Things").request("Scan"))["Items"] == [ITEM]


def test_messages_of_every_length_near_the_end_of_a_piece(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    key = {"TableName": table_name, "Key": {"pk": S("a")}}
    with endpoint.connect() as connection:
        for length in [*range(PIECE_BYTES - 330, PIECE_BYTES - 100), 3 * PIECE_BYTES]:
            text = S(str(length).rjust(length, "x"))
            succeed(endpoint, table.put("a", text=text), connection)
            reply = succeed(endpoint, padded(endpoint, "GetItem", key), connection)
            assert reply["Item"]["text"] == text


def test_requests_in_executors_are_counted_once(endpoint, table_name):
    table = create_table(endpoint, table_name)
    for _ in range(3):
        succeed(endpoint, table.request("Scan", ConsistentRead=True))
    assert endpoint.send(table.request("Scan", IndexName="absent")).status == 400
    counted = """SELECT requests, errors, read_units FROM dynamo_stat_requests
                 WHERE table_name = %s AND operation = 'Scan'"""
    assert endpoint.db.sql(counted, table_name) == [(4, 1, 3)]


def test_slow_requests_delay_no_other(small):
    fast, slow = create_table(small, "Fast"), create_slow_table(small)

    # The GetItem starts on the fast path.
    with begin(small, slow.get("a")) as get, begin(small, slow.request("Scan")) as scan:
        wait_until(lambda: len(sleeping(small)) == 2)
        succeed(small, fast.increment("a"))
        assert succeed(small, fast.get("a"))["Item"]["n"] == N(1)
        assert small.is_healthy("/primary")
        assert not has_input(get) and not has_input(scan)


def test_short_requests_and_health_checks_need_no_executor(small):
    table = create_table(small, "Things")
    with configured(small, PATIENT), paused(executors(small)):
        assert small.is_healthy("/") and small.is_healthy("/primary")
        reads = [begin(small, table.get("a")) for _ in range(20)]
        wait_until(lambda: sum(map(has_input, reads)) >= 10)
    assert [finish(each).json["Item"] for each in reads] == [ITEM] * 20


def test_one_roles_scans_cannot_take_every_executor(small):
    fast, slow = create_table(small, "Fast"), create_slow_table(small)
    other = fast.signed_by(small.create_role("other"))
    with configured(small, PATIENT):
        scans = [begin(small, slow.request("Scan")) for _ in range(12)]
        wait_until(lambda: len(sleeping(small)) == 2)
        assert succeed(small, other.request("Scan"))["Items"] == [ITEM]
        succeed(small, fast.request("DescribeTable"))
        assert len(sleeping(small)) == 2

        def all_are_answered():
            cancel(small, sleeping(small))
            return all(map(has_input, scans))

        wait_until(all_are_answered)
    assert {finish(each).error for each in scans} == {"InternalServerError"}


def test_a_request_that_overruns_does_not_wait_behind_scans(small):
    brief, slow = create_table(small, "Brief"), create_slow_table(small)
    small.db.sql(f"ALTER TABLE {brief.relation} ADD CHECK (pg_sleep(0.01)::text = '')")
    with begin(small, slow.request("Scan")), begin(small, slow.request("Scan")):
        wait_until(lambda: len(sleeping(small)) == 2)
        succeed(small, brief.increment("a"))
        assert len(sleeping(small)) == 2


def test_two_roles_slow_requests_by_key_leave_room_for_a_third(make_endpoint):
    endpoint = make_endpoint(PATIENT | {"dynamo.http_workers": 1, "dynamo.http_executors": 12})
    fast, slow = create_table(endpoint, "Fast"), create_slow_table(endpoint)
    body = {"TableName": slow.name, "Key": {"pk": S("a")}}
    with contextlib.ExitStack() as stack:
        for role, expected in [("first", 9), ("second", 10)]:
            request = padded(endpoint, "GetItem", body, key=endpoint.create_role(role))
            for _ in range(12):
                stack.enter_context(begin(endpoint, request))
            wait_until(lambda expected=expected: len(sleeping(endpoint)) == expected)
        describe = stack.enter_context(begin(endpoint, fast.request("DescribeTable")))
        assert has_input(describe, 10)
        assert len(executors(endpoint, "application_name = 'first'")) == 9


def test_requests_by_key_that_turn_out_long_leave_the_short_share(small):
    fast, slow = create_table(small, "Fast"), create_slow_table(small)
    with configured(small, PATIENT), contextlib.ExitStack() as stack:
        first = begin(small, slow.increment("a"))
        cancel(small, wait_until(lambda: executors(small, SLEPT_FOR_A_WHILE)))
        assert finish(first).error == "InternalServerError"
        for _ in range(12):
            stack.enter_context(begin(small, slow.increment("a")))
        wait_until(lambda: len(executors(small, SLEPT_FOR_A_WHILE)) >= 2)
        assert len(sleeping(small)) == 2
        succeed(small, fast.request("DescribeTable"))


def test_overload_gets_a_retryable_error(small):
    fast, slow = create_table(small, "Fast"), create_slow_table(small)
    with begin(small, slow.request("Scan")), begin(small, slow.request("Scan")):
        wait_until(lambda: len(sleeping(small)) == 2)
        create = small.signed("CreateTable", table_request("Refused", {"pk": "S"}))
        with configured(small, {"dynamo.http_queue_timeout": "100ms"}):
            assert small.send(create).error == THROTTLED

        # Behind a request that has waited for long, another is refused without waiting.
        with configured(small, PATIENT):
            first = begin(small, fast.request("Scan"))
            succeed(small, fast.get("a"))
        with configured(small, {"dynamo.http_queue_timeout": "2ms"}):
            assert not has_input(first, 0.01)
            assert small.send(create).error == THROTTLED
        cancel(small, sleeping(small))
        assert finish(first).json["Items"] == [ITEM]
    assert small.call("ListTables", {})["TableNames"] == ["Fast", "Slow"]


def test_a_request_whose_executor_is_ended_is_not_run_again(small):
    slow = create_slow_table(small)
    worker = pids(small.db, "dynamo http")
    waiting = begin(small, slow.increment("a"))
    [executor] = wait_until(lambda: sleeping(small))
    small.db.sql("SELECT pg_terminate_backend(%s)", executor)
    assert finish(waiting).error == "InternalServerError"
    succeed(small, slow.request("DescribeTable"))
    assert pids(small.db, "dynamo http") == worker


def test_a_request_that_its_executor_never_took_goes_to_another(small):
    table = create_table(small, "Things")
    idle = executors(small)
    with configured(small, PATIENT):
        with paused(idle):
            waiting = begin(small, table.request("Scan"))
            assert not has_input(waiting, 0.1)
            for pid in idle:
                small.db.sql("SELECT pg_terminate_backend(%s)", pid)
        assert finish(waiting).json["Items"] == [ITEM]


def test_a_worker_that_is_ended_gives_back_its_executors(small):
    fast, slow = create_table(small, "Fast"), create_slow_table(small)
    with configured(small, PATIENT):
        scans = [begin(small, slow.request("Scan")) for _ in range(4)]
        orphans = wait_until(lambda: len(sleeping(small)) == 2 and sleeping(small))
        [worker] = pids(small.db, "dynamo http")
        small.db.sql("SELECT pg_terminate_backend(%s, 5000)", worker)
    for connection in scans:
        connection.close()
    small.wait_until_healthy()
    assert succeed(small, fast.request("Scan"))["Items"] == [ITEM]
    wait_until(lambda: not orphans & executors(small))
    assert not sleeping(small)


def test_workers_that_are_ended_in_mid_request_do_not_crash(make_endpoint):
    """The fast path's timer goes on ticking while they exit."""
    skip_if_sanitized("makes a write too slow for the fast path")
    endpoint = make_endpoint({"dynamo.http_workers": 16})
    table = create_table(endpoint, "Fatal")
    endpoint.db.sql(f"""
        CREATE FUNCTION quit() RETURNS boolean LANGUAGE sql SECURITY DEFINER
            AS 'SELECT pg_terminate_backend(pg_backend_pid())';
        ALTER TABLE {table.relation} ADD CHECK (pk = 'a' OR quit()) NOT VALID""")
    session = endpoint.db.value("SELECT pg_backend_pid()")

    def end_a_worker():
        """Until its caches are warm, the request overruns, and an executor is ended instead."""
        with endpoint.connect() as connection:
            try:
                for pk in "aaabab":
                    endpoint.send(table.put(pk), connection)
            except (OSError, HTTPException):
                return True
        return False

    for _ in range(12):
        wait_until(end_a_worker)
    assert endpoint.db.value("SELECT pg_backend_pid()") == session


def test_a_role_that_is_locked_out_while_it_waits_is_refused(small):
    fast, slow = create_table(small, "Fast"), create_slow_table(small)
    with configured(small, PATIENT):
        with begin(small, slow.request("Scan")), begin(small, slow.request("Scan")):
            wait_until(lambda: len(sleeping(small)) == 2)
            waiting = begin(small, fast.request("Scan"))
            succeed(small, fast.get("a"))
            small.db.sql(f"ALTER ROLE {small.role} NOLOGIN")
            cancel(small, sleeping(small))
        assert finish(waiting).error == "UnrecognizedClientException"


def test_requests_are_served_when_executors_cannot_connect(make_endpoint):
    endpoint = make_endpoint()
    table = create_table(endpoint, "Things")
    with contextlib.closing(Database(endpoint.cluster, "template1")) as outside:
        outside.sql(f"ALTER DATABASE {endpoint.db.name} ALLOW_CONNECTIONS off")
    for pid in executors(endpoint):
        endpoint.db.sql("SELECT pg_terminate_backend(%s, 5000)", pid)
    for _ in range(20):
        assert succeed(endpoint, table.request("Scan"))["Items"] == [ITEM]
    assert not executors(endpoint)
