"""Many, slow and idle clients, and the limits on connections and buffers."""

import contextlib
import mmap
import resource
import socket
import subprocess
from pathlib import Path

import pytest

from cluster import SERVER_ACCOUNT
from harness import wait_until
from harness.endpoint import HOST, Request
from harness.standbys import pids
from harness.values import N, S
from harness.wire import WireTable, begin, configured, finish, has_input, is_closed, succeed

CONNECTIONS_MAX = 20


@pytest.fixture
def sockets():
    """sockets(connection) closes it after the test."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


def test_a_thousand_connections(endpoint, table_name, sockets):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    table = WireTable.create(endpoint, table_name)
    connections = [sockets(endpoint.connect()) for _ in range(1000)]
    increment, get = bytes(table.increment("a")), bytes(table.get("a"))

    # They queue for one item, and how fast that goes is for the benchmarks to judge.
    patient = {"dynamo.http_lock_timeout": "100s", "dynamo.http_queue_timeout": "100s"}
    with configured(endpoint, patient):
        for connection in connections:
            connection.sendall(increment)
        assert {endpoint.send(b"", connection).error for connection in connections} == {None}
    for connection in connections:
        assert endpoint.send(get, connection).json["Item"]["n"] == N(1000)


def test_stalled_clients_hold_up_nobody(endpoint, sockets):
    request = bytes(endpoint.signed("ListTables", {}))
    stalled = [(sockets(begin(endpoint, request[:at])), request[at:]) for at in [0, 20, -1] * 10]
    for _ in range(10):
        assert endpoint.send(request).status == 200
    for connection, rest in stalled:
        assert endpoint.send(rest, connection).status == 200


def test_idle_and_trickling_clients_time_out(endpoint, sockets):
    with configured(endpoint, {"dynamo.http_client_timeout": "300ms"}):
        idle = sockets(endpoint.connect())
        succeed(endpoint, endpoint.signed("ListTables", {}), idle)
        silent = sockets(endpoint.connect())

        # Neither would come to an end in a minute at this rate.
        for start in (b"X-Slow: ", b"Content-Length: 10000\r\n\r\n"):
            slow = sockets(begin(endpoint, b"POST / HTTP/1.1\r\nHost: a\r\n" + start))

            def trickle(slow=slow):
                with contextlib.suppress(ConnectionError):
                    slow.sendall(b"x")
                return is_closed(slow)

            wait_until(trickle)
        assert is_closed(idle, 10) and is_closed(silent, 10)


def test_client_is_not_timed_out_for_our_delay(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    settings = {"dynamo.http_client_timeout": "300ms", "dynamo.http_lock_timeout": "600ms"}
    with configured(endpoint, settings), endpoint.db.connect(autocommit=False) as holder:
        holder.execute(f"LOCK {table.relation}")
        assert endpoint.send(table.get("a")).error == "ThrottlingException"


def upload_all_but_a_byte(endpoint, size):
    request = endpoint.signed("ListTables", b"{}".ljust(size))
    return begin(endpoint, bytes(request)[:-1])


def read_nothing_of_a_large_reply(endpoint, table):
    keys = [{"pk": S(str(n))} for n in range(30)]
    for key in keys:
        succeed(endpoint, table.request("PutItem", Item=key | {"v": S("x" * 400_000)}))
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect((HOST, endpoint.port))
    request = endpoint.signed("BatchGetItem", {"RequestItems": {table.name: {"Keys": keys}}})
    connection.sendall(bytes(request))
    assert has_input(connection, 30)
    return connection


def test_limits_of_one_worker(make_endpoint, sockets):
    endpoint = make_endpoint(
        {
            "dynamo.http_workers": 1,
            "dynamo.http_max_connections": CONNECTIONS_MAX,
            "dynamo.http_buffer_limit": "12MB",
        }
    )
    small = endpoint.signed("ListTables", {})
    large = endpoint.signed("ListTables", b"{}".ljust(2_000_000))

    # Bodies count towards the buffer limit, until their request ends.
    upload = upload_all_but_a_byte(endpoint, 11_000_000)
    succeed(endpoint, small)
    wait_until(lambda: has_read_everything(endpoint))
    assert endpoint.send(large).error == "ServiceUnavailable"
    succeed(endpoint, small)
    upload.sendall(b" ")
    assert finish(upload).status == 200
    succeed(endpoint, large)

    # So do replies, until a client that takes none has timed out.
    sockets(read_nothing_of_a_large_reply(endpoint, WireTable.create(endpoint, "Large")))
    assert endpoint.send(large).status == 503
    succeed(endpoint, small)
    with configured(endpoint, {"dynamo.http_client_timeout": "500ms"}):
        wait_until(lambda: endpoint.send(large).status == 200)

    # A connection too many replaces the quietest, not the oldest.
    busy = sockets(endpoint.connect())
    quiet = []
    for _ in range(100):
        quiet.append(sockets(endpoint.connect()))
        succeed(endpoint, small, quiet[-1])
        succeed(endpoint, small, busy)
    kept = CONNECTIONS_MAX - 1
    assert all(is_closed(connection, 10) for connection in quiet[:-kept])
    assert not any(is_closed(connection) for connection in quiet[-kept:])


def test_bodies_that_are_announced_but_not_sent_take_bounded_room(make_endpoint, sockets):
    endpoint = make_endpoint({"dynamo.http_workers": 1, "dynamo.http_buffer_limit": "32MB"})
    [worker] = pids(endpoint.db, "dynamo http")
    request = bytes(endpoint.signed("ListTables", b"{}".ljust(10_000_000)))
    start = 100_000

    def address_space():
        return int(Path(f"/proc/{worker}/statm").read_text().split()[0]) * mmap.PAGESIZE

    before = address_space()
    uploads = [sockets(endpoint.connect()) for _ in range(20)]
    for upload in uploads:
        upload.sendall(request[:start])
    wait_until(lambda: has_read_everything(endpoint))
    assert address_space() - before < 48 * 1024**2

    # Those that found no room to set aside are served as well as the others.
    for upload in uploads:
        upload.sendall(request[start:])
        assert finish(upload).status == 200


def allow_descriptors(pid, count):
    """Only a process's own user may set its limits without a capability."""
    command = ["prlimit", f"--pid={pid}", f"--nofile={count}:"]
    subprocess.run(command, check=True, user=SERVER_ACCOUNT, group=SERVER_ACCOUNT)


def test_worker_that_ran_out_of_descriptors_listens_again(make_endpoint):
    endpoint = make_endpoint({"dynamo.http_workers": 1})
    [worker] = pids(endpoint.db, "dynamo http")
    health = Request({"Host": HOST}, method="GET")  # leaves no work that would wake the worker
    with endpoint.connect() as first:
        assert endpoint.send(health, first).status == 200
        allow_descriptors(worker, 0)
        second = begin(endpoint, health)
        for _ in range(3):
            assert endpoint.send(health, first).status == 200
        allow_descriptors(worker, 1000)
    assert has_input(second, 5)
    assert finish(second).status == 200


def has_read_everything(endpoint):
    """Are the kernel's queues empty, on every connection to the endpoint?"""
    port = f":{endpoint.port:04X}"
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return all(row[4] == "00000000:00000000" for row in rows if port in row[1] + row[2])
