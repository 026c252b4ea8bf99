"""A subscription can start at a time, or with a snapshot of its table."""

import json

import pytest

from harness import wait_until
from harness.database import rows
from harness.errors import refused
from harness.internals import STREAMS
from harness.streams import TRIMMED, specification
from harness.values import S
from streams.subscribers import (
    alter,
    dead_letters,
    define,
    new_reader,
    put,
    put_in_stream,
    seen,
    settle,
    shown,
    subscribe,
)

COPIED = "SELECT count(*) FROM dynamo_internal.subscription_snapshots"
SUBSCRIBE = "SELECT dynamo_subscribe('Orders', 'keep', 'keep', starting_position => 'SNAPSHOT')"


def records_of(receiver):
    return [record for request in receiver.seen for record in json.loads(request.body)["Records"]]


def test_a_time(db, orders):
    put_in_stream(db, "ab")
    time = db.value("SELECT clock_timestamp()::text")
    put_in_stream(db, "cd")
    subscribe(db, starting_position=time)
    settle(db)
    assert seen(db) == "cd"
    db.sql("SELECT dynamo_resume_subscription('Orders', 'keep', '2001-01-01')")
    settle(db)
    assert seen(db) == "cdabcd"
    with refused("in the future"):
        subscribe(db, "later", function="keep", starting_position="2999-01-01")


def test_a_time_that_was_trimmed(make_orders_db):
    db = make_orders_db({"dynamo.stream_retention": "1s"})
    time = db.value("SELECT clock_timestamp()::text")
    put(db, "a")
    wait_until(lambda: db.value(f"SELECT trimmed FROM {STREAMS}"))
    with refused("have been trimmed", TRIMMED):
        subscribe(db, starting_position=time)


@pytest.mark.parametrize("view", ["NEW_AND_OLD_IMAGES", "KEYS_ONLY"])
def test_a_snapshot_comes_before_the_changes(db, orders, receiver, view):
    orders.call("UpdateTable", StreamSpecification=specification(None))
    put(db, "abc")
    orders.call("UpdateTable", StreamSpecification=specification(view))
    subscribe(db, url=receiver.url, starting_position="SNAPSHOT", batch_size=2)
    orders.put({"id": S("a"), "new": S("yes")})
    settle(db)

    records = records_of(receiver)
    changes = [record["dynamodb"] for record in records]
    assert [record["eventName"] for record in records] == ["INSERT"] * 3 + ["MODIFY"]
    assert sorted(change["Keys"]["id"]["S"] for change in changes[:3]) == list("abc")
    for change in changes[:3]:
        assert change.get("NewImage") == (None if view == "KEYS_ONLY" else change["Keys"])
    numbers = [int(change["SequenceNumber"]) for change in changes]
    assert numbers == sorted(set(numbers))
    assert db.value(COPIED) == shown(db, "snapshot_left") == 0

    db.sql("SELECT dynamo_resume_subscription('Orders', 'keep', 'SNAPSHOT')")
    settle(db)
    assert len({record["eventID"] for record in records_of(receiver)}) == 7


def test_lanes_change_during_a_snapshot(db, orders):
    keys = [f"{number}," for number in range(300)]
    put(db, keys)
    define(db, "picky", """PERFORM keep(event); ASSERT event::text !~ '"150,"'""")
    subscribe(db, "picky", starting_position="SNAPSHOT", parallelism=7, batch_size=8)
    put(db, ["later,"])
    wait_until(lambda: shown(db, "failures", "picky") >= 2)
    assert shown(db, "snapshot_left > 0 AND lag_records >= snapshot_left", "picky")

    alter(db, "picky", parallelism=2, max_attempts=1)
    settle(db, "picky")
    assert dead_letters(db) == [("150,", 1)]
    delivered = [key for [key] in db.sql("SELECT id FROM seen")]
    assert sorted([*delivered, "150,"]) == sorted([*keys, "later,"])
    assert db.value(COPIED) == 0


def test_a_snapshot_shows_only_what_the_role_may_read(db, orders):
    role, reader = new_reader(db)
    put(db, "abc")
    with refused("permission denied for a snapshot", "42501"):
        rows(reader, SUBSCRIBE)

    db.sql(f'GRANT SELECT ON dynamo."Orders" TO {role}')
    db.sql('ALTER TABLE dynamo."Orders" ENABLE ROW LEVEL SECURITY')
    db.sql("""CREATE POLICY most ON dynamo."Orders" USING (pk <> 'b')""")
    with reader.transaction():
        rows(reader, SUBSCRIBE)
        rows(reader, "SELECT dynamo_alter_subscription('Orders', 'keep', paused => true)")
    with refused("has records still to get", "ZD004"):
        orders.call("DeleteTable")
    alter(db, paused=False)
    settle(db)
    assert sorted(seen(db)) == ["a", "c"]


def test_a_snapshot_needs_a_fresh_view(db, orders):
    for first in (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        """SELECT dynamo_put_item('Orders', '{"id": {"S": "a"}}')""",
    ):
        with db.connect() as session, refused("cannot start with a snapshot", "25001"):
            session.execute(f"BEGIN; {first}; {SUBSCRIBE}")


def test_an_unfinished_snapshot_goes_with_its_subscription(db, orders):
    put(db, "abc")
    define(db, "late", "RAISE 'not yet'")
    for leave in "resume_subscription('Orders', 'late', 'LATEST')", "unsubscribe('Orders', 'late')":
        subscribe(db, "late", starting_position="SNAPSHOT")
        assert db.value(COPIED) == shown(db, "lag_records", "late") == 3
        db.sql(f"SELECT dynamo_{leave}")
        assert db.value(COPIED) == 0
        db.sql("SELECT dynamo_unsubscribe(table_name, name) FROM dynamo_subscriptions")


def test_a_snapshot_is_a_scan_to_policies(db, orders):
    role, reader = new_reader(db)
    deny = {"Effect": "Deny", "Action": "dynamodb:Scan", "Resource": "*"}
    db.sql(f'GRANT SELECT ON dynamo."Orders" TO {role}')
    db.sql("SELECT dynamo_attach_policy(%s, 'no scans', %s)", role, {"Statement": [deny]})
    with refused("dynamodb:Scan", "42501"):
        rows(reader, SUBSCRIBE)
    rows(reader, "SELECT dynamo_subscribe('Orders', 'keep', 'keep')")
    with refused("dynamodb:Scan", "42501"):
        db.sql("SELECT dynamo_resume_subscription('Orders', 'keep', 'SNAPSHOT')")


def test_resuming_straight_after_the_stream_is_replaced(db, orders):
    subscribe(db)
    for key in "ab":
        orders.call("UpdateTable", StreamSpecification=specification(None))
        orders.call("UpdateTable", StreamSpecification=specification())
        db.sql("SELECT dynamo_resume_subscription('Orders', 'keep')")
        put(db, key)
        settle(db)
    assert seen(db) == "ab"
