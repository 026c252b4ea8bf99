"""Subscriptions: functions and URLs that are sent a stream's records."""

import contextlib
import json
import os
import random
import signal
import time
from pathlib import Path

import psycopg
import pytest

from cluster import CHECKOUT
from harness import wait_until
from harness.database import rows
from harness.errors import refused
from harness.internals import STREAMS
from harness.manual import wrong_examples
from harness.streams import TRIMMED, specification, stream_worker
from harness.tables import create_table
from harness.values import N, S
from streams.subscribers import (
    define,
    new_reader,
    posted,
    put,
    put_in_stream,
    seen,
    settle,
    shown,
    subscribe,
)

DENIED = "42501"


def test_manual(db):
    assert wrong_examples(db, CHECKOUT / "doc/subscriptions.md") == []
    cache = db.connect()
    cache.execute("LISTEN stale_orders")
    put(db, "bz")
    assert [note.payload for note in cache.notifies(timeout=30, stop_after=2)] == ["b", "z"]


def test_starting_positions(db, orders):
    put(db, "ab")
    subscribe(db)
    put(db, "c")
    settle(db)
    assert seen(db) == "c"
    db.sql("SELECT dynamo_resume_subscription('Orders', 'keep', 'TRIM_HORIZON')")
    settle(db)
    assert seen(db) == "cabc"
    assert shown(db, "(status, lag_records, lag)::text") == "(ACTIVE,0,00:00:00)"


def test_refusals(db, orders, hook):
    create_table(db, "Plain", {"id": "S"})
    db.sql("CREATE FUNCTION pg_temp.brief(jsonb) RETURNS int RETURN 1")
    db.sql("CREATE FUNCTION many(jsonb) RETURNS SETOF int LANGUAGE sql AS 'SELECT 1'")
    subscribe(db)
    for arguments, text in [
        ("'Orders', 'x', 'many'", "return a set"),
        ("'Plain', 'x', 'keep'", "no stream enabled"),
        ("'Orders', 'x'", "either a function or a url"),
        (f"'Orders', 'x', 'keep', '{hook.url}'", "either a function or a url"),
        ("'Orders', '', 'keep'", "name must have"),
        ("'Orders', NULL, 'keep'", "must not be null"),
        ("'Orders', 'x', 'now'", "one jsonb argument"),
        ("'Orders', 'x', 1", "one jsonb argument"),
        ("'Orders', 'x', 'pg_temp.brief'", "temporary"),
        ("'Orders', 'x', url => 'shipping'", "http://"),
        ("'Orders', 'x', 'keep', batch_size => 10001", "batch_size"),
        ("'Orders', 'x', 'keep', starting_position => 'now'", "starting_position"),
    ]:
        with refused(text):
            db.sql(f"SELECT dynamo_subscribe({arguments})")
    with pytest.raises(psycopg.Error, match="already has a subscription"):
        subscribe(db)
    with refused("no subscription", "ZD003"):
        db.sql("SELECT dynamo_unsubscribe('Orders', 'x')")


def test_failures_are_undone_and_retried(db, orders):
    define(db, "picky", "PERFORM keep(event); ASSERT event::text !~ '\"S\": \"c\"', 'no c'")
    subscribe(db, "picky", batch_size=4)
    put(db, "abcd")
    wait_until(lambda: seen(db) == "ab" and shown(db, "failures", "picky") >= 2)
    assert shown(db, "(status, lag_records, last_error)::text", "picky") == '(RETRYING,2,"no c")'
    assert shown(db, "lag > '0' AND retry_at >= failed_at + '0.2 s'", "picky")
    with refused("no c", "38000"):
        settle(db, "picky")

    db.sql("DROP FUNCTION picky")
    db.sql("SELECT dynamo_resume_subscription('Orders', 'picky')")
    wait_until(lambda: "does not exist" in shown(db, "last_error", "picky"))
    define(db, "picky", "PERFORM keep(event)")
    wait_until(lambda: seen(db) == "abcd")


def test_runs_as_the_subscriber(db, orders):
    role, reader = new_reader(db)
    db.sql('ALTER TABLE dynamo."Orders" ENABLE ROW LEVEL SECURITY')
    db.sql("""CREATE POLICY most ON dynamo."Orders" USING (pk <> 'b')""")
    define(db, "climb", "RESET SESSION AUTHORIZATION; RESET ROLE; PERFORM keep(event)")
    for name in "keep", "climb":
        rows(reader, "SELECT dynamo_subscribe('Orders', %s, %s, batch_size => 1)", name, name)
    put(db, "abc")
    settle(db)
    assert db.sql("SELECT id, who FROM seen ORDER BY n") == [("a", role), ("c", role)]
    wait_until(lambda: "cannot set parameter" in (shown(db, "last_error", "climb") or ""))

    _, other = new_reader(db)
    assert rows(other, "SELECT * FROM dynamo_subscriptions") == []
    with refused("permission denied", DENIED):
        rows(other, "SELECT dynamo_unsubscribe('Orders', 'keep')")

    db.sql("SELECT dynamo_revoke_stream('Orders', %s)", role)
    with refused("permission denied", DENIED):
        rows(reader, "SELECT dynamo_subscribe('Orders', 'more', 'keep')")
    put(db, "d")
    wait_until(lambda: "permission denied" in (shown(db, "last_error") or ""))
    reader.close()
    db.sql(f"DROP ROLE {role}")
    assert shown(db, "broken_because") == "the subscribing role was dropped"
    assert seen(db) == "ac"


def test_a_namesake_by_another_owner_does_not_run(db, orders):
    role, other = new_reader(db)
    db.sql(f"GRANT CREATE ON SCHEMA public TO {role}")
    define(db, "job", "PERFORM keep(event)")
    subscribe(db, "job")
    db.sql("DROP FUNCTION job")
    rows(other, "CREATE FUNCTION job(jsonb) RETURNS void LANGUAGE sql AS 'SELECT keep($1)'")
    put(db, "a")
    with refused("belongs to another role", "38000"):
        settle(db, "job")
    db.sql("SELECT dynamo_resume_subscription('Orders', 'job')")
    with refused("belongs to another role", "38000"):
        settle(db, "job")

    # SQL would take this for the same call.
    rows(other, "DROP FUNCTION job")
    rows(other, "CREATE FUNCTION job(anyelement) RETURNS void LANGUAGE sql AS 'SELECT keep($1)'")
    wait_until(lambda: "does not exist" in shown(db, "last_error", "job"))
    assert seen(db) == ""

    rows(other, "CREATE FUNCTION heir(jsonb) RETURNS void LANGUAGE sql AS 'SELECT keep($1)'")
    db.sql("SELECT dynamo_resume_subscription('Orders', 'job', function => 'heir')")
    settle(db, "job")
    assert seen(db) == "a"


def test_lag_is_shown_only_through_a_subscription(db, orders):
    _, reader = new_reader(db)
    define(db, "late", "RAISE 'not yet'")
    rows(reader, "SELECT dynamo_subscribe('Orders', 'late', 'late')")
    put(db, "ab")
    wait_until(lambda: rows(reader, "SELECT lag_records FROM dynamo_subscriptions") == [(2,)])
    stream = db.value(f"SELECT id FROM {STREAMS}")
    with refused("permission denied", DENIED):
        rows(reader, "SELECT dynamo_internal.stream_backlog(%s, 0)", stream)


def test_reported_failures_fail_the_batch(db, orders, hook):
    db.sql("""CREATE FUNCTION picky(event jsonb) RETURNS jsonb LANGUAGE sql AS $$
        SELECT keep(event);
        SELECT jsonb_build_object('batchItemFailures',
            jsonb_agg(jsonb_build_object('itemIdentifier', r #> '{dynamodb,SequenceNumber}')))
        FROM jsonb_array_elements(event -> 'Records') r
        WHERE r #>> '{dynamodb,Keys,id,S}' = 'b' $$""")
    hook.bodies += [
        b'{"batchItemFailures": [{"itemIdentifier": "1"}]}',
        b'{"batchItemFailures": [',
        b'{"batchItemFailures": []}',
    ]
    put_in_stream(db, "ab")
    subscribe(db, "picky", batch_size=2, starting_position="TRIM_HORIZON")
    subscribe(db, "hook", url=hook.url, starting_position="TRIM_HORIZON")
    wait_until(lambda: shown(db, "delivered_at", "hook"))
    assert posted(hook) == ["ab", "ab", "ab"]
    wait_until(lambda: shown(db, "delivered_at IS NOT NULL AND failures > 0", "picky"))
    assert seen(db) == "a"
    assert "batchItemFailures" in shown(db, "last_error", "picky")
    with refused("has a URL"):
        db.sql("SELECT dynamo_resume_subscription('Orders', 'hook', function => 'keep')")


def test_a_url_is_sent_the_first_failed_record_next(db, orders, hook):
    put(db, "abcde")
    query = "SELECT sequence_number::text, keys #>> '{id,S}' FROM dynamo_stream_records('Orders')"
    (a, _, c, d, _), ids = zip(*db.sql(query), strict=True)
    hook.bodies += [
        json.dumps({"batchItemFailures": [{"itemIdentifier": each} for each in failed]}).encode()
        for failed in ([d, c], [d, a], [d, None], [d])
    ]
    subscribe(db, url=hook.url, starting_position="TRIM_HORIZON")
    wait_until(lambda: shown(db, "lag_records") == 0)
    assert posted(hook) == ["".join(ids[first:]) for first in (0, 2, 2, 2, 3)]
    assert shown(db, "last_error") == "the subscriber reported batchItemFailures"


def test_url(db, orders, hook):
    role, reader = new_reader(db)
    request = """SELECT dynamo_subscribe('Orders', 'hook', url => %s,
                                         starting_position => 'TRIM_HORIZON')"""
    with refused("permission denied", DENIED):
        rows(reader, request, hook.url)
    db.sql(f"GRANT USAGE ON FOREIGN DATA WRAPPER dynamo TO {role}")

    hook.statuses += [500, 302]
    put_in_stream(db, "ab")
    rows(reader, request, hook.url)
    wait_until(lambda: shown(db, "delivered_at", "hook"))
    put(db, "c")
    settle(db, "hook")
    assert posted(hook) == ["ab", "ab", "ab", "c"]
    assert shown(db, "last_error", "hook") == "the URL answered with status 302"
    _, content_type, [record] = hook.posts[-1]
    assert content_type == "application/json"
    assert record["eventSourceARN"] == db.value("SELECT stream_arn FROM dynamo_streams")
    assert (record["eventName"], record["dynamodb"]["NewImage"]) == ("INSERT", {"id": S("c")})

    db.sql(f"REVOKE USAGE ON FOREIGN DATA WRAPPER dynamo FROM {role}")
    put(db, "d")
    wait_until(lambda: "permission denied" in shown(db, "last_error", "hook"))
    assert len(hook.posts) == 4


def test_expiry_has_the_identity_of_lambda(make_orders_db, hook):
    db = make_orders_db({"dynamo.ttl_interval": "50ms"})
    subscribe(db, url=hook.url)
    expiry = {"Enabled": True, "AttributeName": "until"}
    db.call("UpdateTimeToLive", {"TableName": "Orders", "TimeToLiveSpecification": expiry})
    db.sql("SELECT dynamo_put_item('Orders', %s)", {"id": S("a"), "until": N(int(time.time()))})
    wait_until(lambda: "".join(posted(hook)) == "aa")
    identity = hook.posts[-1][2][-1]["userIdentity"]
    assert identity == {"type": "Service", "principalId": "dynamodb.amazonaws.com"}


def test_none_holds_up_another(make_orders_db, hook):
    db = make_orders_db({"dynamo.subscription_timeout": "10min"})
    define(db, "stuck", "PERFORM pg_advisory_xact_lock(1)")
    db.sql("SELECT pg_advisory_lock(1)")
    subscribe(db, "stuck")
    subscribe(db, "slow", url=f"{hook.url}/slow")
    subscribe(db, "hook", url=hook.url)
    for key in "ab":
        put(db, key)
        settle(db, "hook")
    assert posted(hook) == ["a", "b"]
    waiting = """SELECT pid FROM pg_stat_activity
                 WHERE application_name = 'dynamo slow subscriptions' AND wait_event = 'advisory'"""
    wait_until(lambda: db.sql(waiting))
    assert shown(db, "lag_records", "stuck") == shown(db, "lag_records", "slow") == 2

    db.sql("SELECT pg_advisory_unlock(1)")
    hook.gate.set()
    settle(db, "stuck")
    settle(db, "slow")
    assert "".join(posted(hook, "/slow")) == "ab"


def test_timeouts_with_one_process_to_share(make_orders_db, hook):
    db = make_orders_db({"dynamo.subscription_timeout": "500ms", "max_worker_processes": 4})
    define(db, "endless", "PERFORM pg_sleep(600)")
    subscribe(db, "endless")
    subscribe(db, "slow", url=f"{hook.url}/slow")
    put(db, "a")
    wait_until(lambda: "subscription_timeout" in (shown(db, "last_error", "endless") or ""))
    wait_until(lambda: "timed out" in (shown(db, "last_error", "slow") or ""))


def test_only_durable_records_are_sent(make_orders_db, hook):
    db = make_orders_db({"synchronous_commit": "local"})
    subscribe(db, url=hook.url)
    db.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'")
    db.cluster.restart()
    db.close()
    put(db, "a")
    waiting = "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND wait_event = 'SyncRep'"
    wait_until(lambda: db.sql(waiting, stream_worker(db)))

    # A commit that was waiting would now become visible.
    db.cluster.restart()
    db.close()
    wait_until(lambda: db.sql(waiting, stream_worker(db)))
    assert (shown(db, "lag_records"), hook.posts) == (0, [])
    db.sql("ALTER SYSTEM RESET synchronous_standby_names")
    db.sql("SELECT pg_reload_conf()")
    wait_until(lambda: posted(hook) == ["a"])


def is_up(db):
    with contextlib.suppress(psycopg.OperationalError):
        return db.value("SELECT true")


def test_exactly_once_through_kills(make_orders_db):
    db = make_orders_db({})
    define(db, "dawdle", "PERFORM keep(event); PERFORM pg_sleep(0.01)")
    subscribe(db, "dawdle", batch_size=5)
    worker = "SELECT pid FROM pg_stat_activity WHERE application_name = 'dynamo subscriptions'"
    rng = random.Random(0)
    keys = []
    for whole_server in False, True, False, True:
        goal = len(keys) + rng.randrange(1, 50)
        keys += (f"{len(keys)}," for _ in range(200))
        put(db, keys[-200:])
        wait_until(lambda goal=goal: db.value("SELECT count(*) FROM seen") >= goal)
        if whole_server:
            db.cluster.kill()
            db.cluster.start()
        else:
            os.kill(wait_until(lambda: db.sql(worker))[0][0], signal.SIGKILL)
            wait_until(lambda: any("reinitializing" in line for line in db.cluster.new_crashes()))
        db.close()
        wait_until(lambda: is_up(db))
    settle(db, "dawdle")
    assert len(set(keys)) == 800
    assert seen(db) == "".join(keys)


def test_end_of_stream(db, orders):
    subscribe(db)
    put(db, "a")
    orders.call("UpdateTable", StreamSpecification=specification(None))
    wait_until(lambda: shown(db, "status") == "ENDED")
    put(db, "b")
    orders.call("UpdateTable", StreamSpecification=specification())
    put(db, "c")
    assert (shown(db, "status"), seen(db)) == ("ENDED", "a")
    db.sql("SELECT dynamo_resume_subscription('Orders', 'keep')")
    settle(db)
    assert seen(db) == "ac"


def test_lost_slot_is_a_break(db, orders):
    subscribe(db)
    put(db, "a")
    settle(db)

    def drop_slot():
        db.sql("SELECT pg_terminate_backend(%s::int, 10000::bigint)", stream_worker(db))
        with contextlib.suppress(psycopg.errors.ObjectInUse):
            return db.sql("SELECT pg_drop_replication_slot(slot_name) FROM dynamo_stream_slot")

    wait_until(drop_slot)
    wait_until(lambda: db.sql("SELECT 1 FROM dynamo_streams WHERE status = 'BROKEN'"))
    with refused("changes were lost", TRIMMED):
        settle(db)


def test_trimming_is_a_break(make_orders_db):
    db = make_orders_db({"dynamo.stream_retention": "1s"})
    define(db, "late", "RAISE 'not yet'")
    subscribe(db, "late")
    put(db, "a")
    wait_until(lambda: shown(db, "status", "late") == "BROKEN")
    assert "trimmed" in shown(db, "broken_because", "late")


def test_dump_and_restore(db, orders, empty_db, tmp_path):
    subscribe(db, batch_size=7)
    db.run("pg_dump", "--format=custom", f"--file={tmp_path / 'dump'}")
    empty_db.run("pg_restore", "--jobs=2", f"--dbname={empty_db.name}", tmp_path / "dump")
    assert shown(empty_db, "(function, batch_size, status)::text") == "(public.keep,7,BROKEN)"
    wait_until(lambda: empty_db.sql("SELECT 1 FROM dynamo_streams"))
    put(empty_db, "a")
    empty_db.sql("SELECT dynamo_resume_subscription('Orders', 'keep')")
    settle(empty_db)
    assert seen(empty_db) == "a"


def test_a_restore_after_an_extension_that_resets_search_path(db, orders, empty_db, tmp_path):
    folder = Path(db.value("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'"), "extension")
    (folder / "a_careless.control").write_text("default_version = '1'")
    (folder / "a_careless--1.sql").write_text("RESET search_path;")
    for path in folder.glob("a_careless*"):
        path.chmod(0o644)
    db.sql("CREATE EXTENSION a_careless")
    subscribe(db)
    dump, plan = tmp_path / "dump", tmp_path / "plan"
    db.run("pg_dump", "--format=custom", f"--file={dump}")
    steps = db.run("pg_restore", "--list", dump).splitlines()
    plan.write_text("\n".join(sorted(steps, key=lambda step: "a_careless" not in step)))
    empty_db.run("pg_restore", "--jobs=2", f"--use-list={plan}", f"--dbname={empty_db.name}", dump)
    assert shown(empty_db, "status") == "BROKEN"


def test_a_restore_that_loads_the_definition_last(db, orders, empty_db, tmp_path):
    """A parallel restore can. Nothing but that load is then left to ask for a stream."""
    dump, plan = tmp_path / "dump", tmp_path / "plan"
    db.run("pg_dump", "--format=custom", f"--file={dump}")
    steps = db.run("pg_restore", "--list", dump).splitlines()
    [definitions] = [step for step in steps if "TABLE DATA dynamo_internal tables " in step]

    def restore(some_steps):
        plan.write_text("\n".join(some_steps))
        empty_db.run("pg_restore", f"--use-list={plan}", f"--dbname={empty_db.name}", dump)

    restore(step for step in steps if step != definitions)
    workers = """SELECT 1 FROM pg_stat_activity
                 WHERE application_name = 'dynamo upkeep' AND datname = current_database()"""
    wait_until(lambda: not empty_db.sql(workers))
    restore([definitions])
    wait_until(lambda: empty_db.sql("SELECT 1 FROM dynamo_streams"))
