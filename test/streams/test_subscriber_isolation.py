"""One subscription's trouble is no other's, and no user's transaction's."""

import threading

import pytest

from harness import wait_until
from harness.database import rows
from harness.indexes import BY_GROUP, create_indexed, grouped, index_contents
from harness.remote import Reply
from streams.subscribers import (
    alter,
    dead_letters,
    define,
    keys_in,
    new_reader,
    put,
    seen,
    settle,
    shown,
    subscribe,
)

WAITING = """SELECT pid FROM pg_stat_activity
             WHERE wait_event = 'advisory' AND datname = current_database()"""


def subscribe_under_policy(db, condition, url):
    role, reader = new_reader(db)
    db.sql(f"""CREATE TABLE acl (id text PRIMARY KEY); GRANT SELECT ON acl TO {role};
        GRANT USAGE ON FOREIGN DATA WRAPPER dynamo TO {role};
        ALTER TABLE dynamo."Orders" ENABLE ROW LEVEL SECURITY;
        CREATE POLICY listed ON dynamo."Orders" USING ({condition})""")
    rows(reader, "SELECT dynamo_subscribe('Orders', 'tenant', url => %s)", url)
    return reader


def test_a_policy_sees_what_was_written_with_its_record(db, orders, receiver):
    """A delivery's snapshot is only a moment older than its records, so a reader stands in."""
    reader = subscribe_under_policy(db, "EXISTS (SELECT FROM acl WHERE id = pk)", receiver.url)
    with reader.transaction():
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT FROM acl")
        with db.connection.transaction():
            db.sql("INSERT INTO acl VALUES ('a')")
            put(db, "ab")
        settle(db, "tenant")
        assert rows(reader, "SELECT count(*) FROM dynamo_stream_records('Orders')") == [(1,)]
    assert [keys_in(request) for request in receiver.seen] == [["a"]]


def test_a_policy_finds_no_trace_of_anothers_setting(db, orders, receiver):
    tenant = "current_setting('app.tenant', true)"
    reader = subscribe_under_policy(db, f"{tenant} IS NULL OR pk = {tenant}", receiver.url)
    reader.execute("SET app.tenant = 'b'")
    rows(reader, "SELECT dynamo_subscribe('Orders', 'b', url => %s)", f"{receiver.url}/b")
    for key in "abc":
        put(db, key)
        settle(db, "b")
        settle(db, "tenant")
    got = sorted((request.path, *keys_in(request)) for request in receiver.seen)
    assert got == [("/", "a"), ("/", "b"), ("/", "c"), ("/b", "b")]


def test_a_locked_table_of_a_policy_holds_up_only_its_subscription(db, orders, receiver):
    subscribe_under_policy(db, "NOT EXISTS (SELECT FROM acl)", receiver.url)
    subscribe(db, url=f"{receiver.url}/other")
    with db.connect() as locker, locker.transaction():
        locker.execute("LOCK acl")
        for key in "ab":
            put(db, key)
            settle(db)
        assert shown(db, "(lag_records, total_failures)::text", "tenant") == "(2,0)"
    settle(db, "tenant")


def test_a_slow_policy_does_not_use_up_anothers_timeout(db, orders, receiver):
    in_policy = threading.Event()

    def answer(_):
        in_policy.wait(60)
        return Reply(200)

    receiver.intercept = answer
    subscribe_under_policy(db, "pg_sleep(2.5) IS NOT NULL", receiver.url)
    alter(db, "tenant", paused=True)
    subscribe(db, url=receiver.url, timeout="2 s", max_attempts=1)
    put(db, "a")
    wait_until(lambda: receiver.seen)
    alter(db, "tenant", paused=False)
    wait_until(lambda: db.sql(WAITING.replace("advisory", "PgSleep")))
    in_policy.set()
    settle(db)
    assert dead_letters(db) == []


def test_a_removed_subscriptions_function_holds_up_no_other(db, orders):
    wait = "PERFORM pg_advisory_xact_lock_shared(1)"
    define(db, "stuck", f"{wait}; EXCEPTION WHEN query_canceled THEN {wait}")
    db.sql("SELECT pg_advisory_lock(1)")
    subscribe(db, "stuck", parallelism=2, timeout="15 min")
    put(db, "a")
    wait_until(lambda: db.sql(WAITING))
    db.sql("SELECT dynamo_unsubscribe('Orders', 'stuck')")
    subscribe(db, parallelism=2)
    put(db, "b")
    wait_until(lambda: seen(db) == "b")


def test_a_function_yields_to_a_transaction_that_changes_its_subscription(db, orders):
    define(db, "stuck", "PERFORM keep(event); PERFORM pg_advisory_xact_lock_shared(1)")
    db.sql("SELECT pg_advisory_lock(1)")
    subscribe(db, "stuck", parallelism=2, timeout="15 min", max_attempts=1)
    put(db, "a")
    wait_until(lambda: db.sql(WAITING))
    with db.connection.transaction():
        alter(db, "stuck", batch_size=5)
        db.sql("SELECT pg_advisory_unlock(1)")
        db.sql("TRUNCATE seen")
    wait_until(lambda: seen(db) == "a")


def test_slow_functions_hold_up_neither_each_other_nor_changes(db, orders):
    define(db, "stuck", "PERFORM keep(event); PERFORM pg_advisory_xact_lock_shared(1)")
    define(db, "dawdle", "PERFORM pg_sleep(0.3)")
    db.sql("SELECT pg_advisory_lock(1)")
    subscribe(db, "stuck", parallelism=10, timeout="15 min")
    put(db, map(str, range(200)))
    wait_until(lambda: len(db.sql(WAITING)) == 10)
    subscribe(db, "dawdle")
    put(db, "a")
    settle(db, "dawdle")

    db.sql("SET lock_timeout = '20 s'")
    db.sql('BEGIN; LOCK dynamo."Orders"; COMMIT')
    alter(db, "stuck", parallelism=3)
    db.sql("SELECT dynamo_unsubscribe('Orders', 'stuck')")
    wait_until(lambda: not db.sql(WAITING))
    assert seen(db) == ""


@pytest.mark.parametrize("kind", ["function", "url"])
def test_a_long_batch_gives_its_process_to_an_index(make_orders_db, receiver, gate, kind):
    db = make_orders_db({"max_worker_processes": 3, "dynamo.subscription_timeout": "500ms"})
    define(db, "endless", "PERFORM pg_sleep(600)")
    subscriber = {"function": "endless", "url": f"{receiver.url}/held"}[kind]
    subscribe(db, timeout="15 min", max_attempts=1, **{kind: subscriber})
    put(db, "a")
    wait_until(lambda: "max_worker_processes" in (shown(db, "last_error") or ""))
    table = create_indexed(db, "Things", {"id": "N"}, BY_GROUP)
    table.put(grouped(1))
    wait_until(lambda: index_contents(table, BY_GROUP))
    assert shown(db, "dead_letters") == 0
