"""A subscription outlives its table, until it has had the last record."""

import uuid

import pytest

from harness import wait_until
from harness.check import problems
from harness.database import rows
from harness.errors import NOT_FOUND, refused
from harness.policies import DENIED
from harness.streams import TRIMMED, streamed_table
from streams.subscribers import define, new_reader, put, seen, settle, shown, subscribe

DROP = 'DROP TABLE dynamo."Orders"'
DELETE = """SELECT dynamo_call('DeleteTable', '{"TableName": "Orders"}')"""


def stall(db):
    """The function gated now fails, until open_gate()."""
    define(db, "gated", "RAISE 'not yet: %', event")


def open_gate(db):
    define(db, "gated", "PERFORM keep(event)")


def give_table_to_new_role(db):
    role = f"owner_{uuid.uuid4().hex}"
    db.sql(f'CREATE ROLE {role} LOGIN; ALTER TABLE dynamo."Orders" OWNER TO {role}')
    return db.connect(user=role)


@pytest.mark.parametrize("deletion", [DELETE, DROP])
def test_backlog_is_delivered_after_the_table_is_deleted(db, orders, deletion):
    _, reader = new_reader(db)
    stall(db)
    rows(reader, "SELECT dynamo_subscribe('Orders', 'gated', 'gated', batch_size => 500)")
    keys = [f"{number}," for number in range(2000)]
    put(db, keys)
    db.sql(deletion)
    rows(reader, "SELECT dynamo_resume_subscription('Orders', 'gated')")
    open_gate(db)
    wait_until(lambda: seen(db) == "".join(keys))
    rows(reader, "SELECT dynamo_wait_for_subscription('Orders', 'gated')")
    wait_until(lambda: shown(db, "status", "gated") == "ENDED")
    assert not [problem for problem in problems(db) if problem.startswith("subscriptions")]
    with refused("no more records"):
        rows(reader, "SELECT dynamo_resume_subscription('Orders', 'gated')")
    rows(reader, "SELECT dynamo_unsubscribe('Orders', 'gated')")
    assert db.sql("TABLE dynamo_subscriptions") == []


def test_new_table_of_the_same_name_has_its_own_subscriptions(db, orders):
    stall(db)
    subscribe(db, function="gated")
    put(db, "a")
    old = shown(db, "stream_arn")
    assert old == db.value("SELECT stream_arn FROM dynamo_streams")
    db.sql(DROP)
    streamed_table(db, "Orders")
    subscribe(db)
    put(db, "b")
    settle(db)
    assert seen(db) == "b"

    db.sql("SELECT dynamo_resume_subscription(%s, 'keep', 'TRIM_HORIZON')", old)
    open_gate(db)
    wait_until(lambda: seen(db) == "ba")
    db.sql("SELECT dynamo_wait_for_subscription(%s, 'keep')", old)
    db.sql("SELECT dynamo_unsubscribe(%s, 'keep')", old)
    assert db.sql("SELECT table_deleted_at FROM dynamo_subscriptions") == [(None,)]
    with refused("no subscription", NOT_FOUND):
        db.sql("SELECT dynamo_unsubscribe(%s, 'keep')", old)


def test_subscription_stays_with_the_last_owner(db, orders):
    subscribe(db)
    last_owner = give_table_to_new_role(db)
    rows(last_owner, DROP)
    streamed_table(db, "Orders")
    next_owner = give_table_to_new_role(db)

    assert rows(next_owner, "SELECT name FROM dynamo_subscriptions") == []
    with refused("permission denied", DENIED):
        rows(next_owner, "SELECT dynamo_unsubscribe('Orders', 'keep')")
    assert rows(last_owner, "SELECT name FROM dynamo_subscriptions") == [("keep",)]
    rows(last_owner, "SELECT dynamo_unsubscribe('Orders', 'keep')")
    assert db.sql("TABLE dynamo_subscriptions") == []


def test_records_that_policies_would_filter_are_withheld_openly(db, orders):
    owner = give_table_to_new_role(db)
    _, tenant = new_reader(db)
    auditor_role, auditor = new_reader(db)
    db.sql(f"ALTER ROLE {auditor_role} BYPASSRLS")
    db.sql('ALTER TABLE dynamo."Orders" ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY')
    db.sql("""CREATE POLICY most ON dynamo."Orders" USING (pk <> 'b')""")
    stall(db)
    for name, connection in (("owner", owner), ("tenant", tenant), ("auditor", auditor)):
        rows(connection, "SELECT dynamo_subscribe('Orders', %s, 'gated')", name)
    put(db, "ab")
    rows(tenant, "SELECT dynamo_subscribe('Orders', 'caught up', 'gated')")
    rows(owner, DELETE)
    open_gate(db)

    expected = {"owner": "BROKEN", "tenant": "BROKEN", "auditor": "ENDED", "caught up": "ENDED"}
    wait_until(lambda: dict(db.sql("SELECT name, status FROM dynamo_subscriptions")) == expected)
    assert db.sql("SELECT id, who FROM seen ORDER BY n") == [(id, auditor_role) for id in "ab"]
    rows(owner, "SELECT dynamo_resume_subscription('Orders', 'owner')")
    with refused("row-level security", TRIMMED):
        rows(owner, "SELECT dynamo_wait_for_subscription('Orders', 'owner')")
    assert "subscriptions error: subscription tenant of table Orders is BROKEN" in problems(db)


def test_only_a_finished_subscription_goes_with_its_stream(make_db):
    db = make_db({})
    stall(db)
    subscribe(db)
    subscribe(db, "gated")
    put(db, "a")
    db.sql(DROP)
    wait_until(lambda: db.sql("SELECT FROM dynamo_subscriptions WHERE status = 'ENDED'"))
    db.cluster.configure({"dynamo.stream_retention": "1s"})
    db.close()
    db.cluster.restart()
    wait_until(lambda: not db.sql("TABLE dynamo_streams"))
    assert db.sql("SELECT name, status FROM dynamo_subscriptions") == [("gated", "BROKEN")]
    db.sql("SELECT dynamo_unsubscribe('Orders', 'gated')")


def test_monitor_does_not_see_an_error_that_quotes_an_item(db, orders):
    role, monitor = new_reader(db)
    db.sql(f"GRANT pg_monitor TO {role}")
    stall(db)
    subscribe(db, "gated")
    put(db, ["secret"])
    wait_until(lambda: "secret" in (shown(db, "last_error", "gated") or ""))
    assert rows(monitor, "SELECT status, last_error FROM dynamo_subscriptions") == [
        ("RETRYING", None)
    ]
