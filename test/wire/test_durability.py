"""A reply is sent only when what it acknowledges or shows would survive a crash."""

import contextlib
import http.client
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Database, wait_until
from harness.durability import LAZY_WAL, begin_write, crash, recover
from harness.transactions import Actions, Client
from harness.values import N, S
from harness.wire import (
    WireTable,
    begin,
    configured,
    finish,
    has_input,
    reload_settings,
    succeed,
)


def stored_keys(db, table):
    return {pk for (pk,) in db.sql(f"SELECT pk FROM {table.relation}")}


def write_until_cut_off(endpoint, table, prefix, acknowledged):
    with contextlib.suppress(OSError, http.client.HTTPException), endpoint.connect() as connection:
        for number in itertools.count():
            succeed(endpoint, table.put(f"{prefix}{number}"), connection)
            acknowledged.append(f"{prefix}{number}")


@pytest.mark.parametrize("shared_flush", ["on", "off"])
def test_replies_survive_kill(make_endpoint, shared_flush):
    endpoint = make_endpoint(LAZY_WAL | {"dynamo.http_shared_flush": shared_flush})
    table = WireTable.create(endpoint, "Durable")
    acknowledged = []
    with ThreadPoolExecutor(8) as pool:
        writers = [
            pool.submit(write_until_cut_off, endpoint, table, prefix, acknowledged)
            for prefix in "abcdefgh"
        ]
        try:
            wait_until(lambda: len(acknowledged) > 300)
        finally:
            crash(endpoint)
    for writer in writers:
        writer.result()
    recover(endpoint)
    assert set(acknowledged) <= stored_keys(endpoint.db, table)

    # What a read has shown survives too, though its writer did not wait for the flush.
    endpoint.db.sql("SELECT dynamo_put_item('Durable', %s)", {"pk": S("shown")})
    assert "Item" in succeed(endpoint, table.get("shown"))
    crash(endpoint)
    recover(endpoint)
    assert "shown" in stored_keys(endpoint.db, table)


def reversed_members(json):
    if isinstance(json, dict):
        return {name: reversed_members(value) for name, value in reversed(json.items())}
    return json


def test_token_survives_kill_and_reordering(make_endpoint):
    endpoint = make_endpoint(LAZY_WAL)
    table = WireTable.create(endpoint, "Durable")
    add = Actions(table.name).add
    client = Client.over_http(endpoint)
    assert client.write(add("a", 1), token="once").error is None
    crash(endpoint)
    recover(endpoint)

    assert client.write(reversed_members(add("a", 1)), token="once").error is None
    assert client.write(add("a", 2), token="once").error == "IdempotentParameterMismatchException"
    assert succeed(endpoint, table.get("a"))["Item"]["n"] == N(1)


@pytest.fixture
def replicated(make_endpoint, make_cluster):
    """An endpoint, and its only synchronous standby."""
    endpoint = make_endpoint()
    standby = make_cluster(standby_of=endpoint.cluster)
    endpoint.db.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
    endpoint.db.sql("ALTER SYSTEM SET synchronous_commit = local")  # for SQL, not for HTTP
    reload_settings(endpoint)
    wait_until(lambda: endpoint.db.sql("SELECT sync_state FROM pg_stat_replication") == [("sync",)])
    return endpoint, standby


def flusher(endpoint):
    """Its pid, once it is waiting for a standby."""
    query = """SELECT pid FROM pg_stat_activity
               WHERE backend_type = 'dynamo flusher' AND wait_event = 'SyncRep'"""
    return wait_until(lambda: endpoint.db.sql(query))[0][0]


def test_replies_wait_for_the_standby(replicated):
    endpoint, standby = replicated
    table = WireTable.create(endpoint, "Replicated")
    for pk in ("old", "doomed"):
        succeed(endpoint, table.put(pk))
    standby.stop()

    writes = [begin_write(endpoint, write) for write in (table.put("new"), table.delete("doomed"))]
    endpoint.db.sql("SELECT dynamo_put_item('Replicated', %s)", {"pk": S("from SQL")})
    unless_present = table.request(
        "PutItem", Item={"pk": S("new")}, ConditionExpression="attribute_not_exists(pk)"
    )
    query = table.request(
        "Query", KeyConditionExpression="pk = :p", ExpressionAttributeValues={":p": S("new")}
    )
    showing = [*map(table.get, ["new", "from SQL", "doomed"]), query, table.request("Scan")]
    reads = [begin(endpoint, request) for request in [*showing, unless_present]]

    # Neither a cancel nor the flusher's end may pass for the standby's answer.
    first = flusher(endpoint)
    endpoint.db.sql("SELECT pg_cancel_backend(%s)", first)
    assert "Item" in succeed(endpoint, table.get("old"))
    endpoint.db.sql("SELECT pg_terminate_backend(%s, 30000)", first)
    assert flusher(endpoint) != first
    assert not any(map(has_input, writes + reads))

    for shared_flush in ("on", "off"):
        hasty = {"dynamo.http_request_timeout": "200ms", "dynamo.http_shared_flush": shared_flush}
        with configured(endpoint, hasty):
            assert endpoint.send(table.put("late")).error == "InternalServerError"
            assert endpoint.send(table.get("late")).error == "InternalServerError"

    standby.start()
    assert [finish(connection).status for connection in writes] == [200, 200]
    *replies, failed = map(finish, reads)
    assert ["Item" in reply.json for reply in replies[:3]] == [True, True, False]
    assert [reply.json["Count"] for reply in replies[3:]] == [1, 3]
    assert failed.error == "ConditionalCheckFailedException"

    succeed(endpoint, table.put("last"))
    crash(endpoint)
    standby.promote()
    with contextlib.closing(Database(standby)) as promoted:
        assert stored_keys(promoted, table) == {"old", "new", "from SQL", "late", "last"}


def test_truncation_and_recovered_commits_wait_for_the_standby(replicated):
    endpoint, standby = replicated
    table = WireTable.create(endpoint, "Replicated")
    succeed(endpoint, table.put("a"))
    standby.stop()
    endpoint.db.sql(f"TRUNCATE {table.relation}")

    with configured(endpoint, {"dynamo.http_request_timeout": "200ms"}):
        assert endpoint.send(table.get("a")).error == "InternalServerError"
        crash(endpoint)
        recover(endpoint)
        assert endpoint.send(table.get("a")).error == "InternalServerError"
    standby.start()
    assert succeed(endpoint, table.get("a")) == {}


def test_repeated_token_waits_for_the_first_use(replicated):
    endpoint, standby = replicated
    table = WireTable.create(endpoint, "Replicated")
    act = Actions(table.name)
    client = Client.over_http(endpoint)
    standby.stop()

    with configured(endpoint, {"dynamo.http_request_timeout": "200ms"}):
        for amount in (1, 1, 2):
            assert client.write(act.add("a", amount), token="once").error == "InternalServerError"
        assert client.write(act.absent("a")).error == "InternalServerError"
        read = client.send("TransactGetItems", {"TransactItems": [act.get("a")]})
        assert read.error == "InternalServerError"
        assert succeed(endpoint, table.get("b")) == {}
    standby.start()
    assert client.write(act.add("a", 1), token="once").error is None
    assert client.read(act.get("a")) == [{"pk": S("a"), "n": N(1)}]
