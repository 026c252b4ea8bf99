"""A subscription outlives its table, until it has had the last record."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.check import problems
from harness.database import rows
from harness.errors import IN_USE, NOT_FOUND, refused
from harness.policies import DENIED
from harness.standbys import paused
from harness.streams import TRIMMED, specification, stream_worker, streamed_table
from streams.subscribers import define, new_reader, prepare, put, seen, settle, shown, subscribe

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


def restrict(db):
    db.sql('ALTER TABLE dynamo."Orders" ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY')
    db.sql("""CREATE POLICY most ON dynamo."Orders" USING (pk <> 'b')""")


def subscribe_tenant(db, function="keep"):
    restrict(db)
    _, tenant = new_reader(db)
    rows(tenant, "SELECT dynamo_subscribe('Orders', 'tenant', %s)", function)
    return tenant


@pytest.mark.parametrize("deletion", [DELETE, DROP])
def test_table_stays_until_a_subscriber_under_its_policies_has_caught_up(db, orders, deletion):
    stall(db)
    subscribe_tenant(db, "gated")
    put(db, "abc")
    with refused("subscription tenant has records still to get", IN_USE):
        db.sql(deletion)
    open_gate(db)
    wait_until(lambda: seen(db) == "ac")
    db.sql(deletion)
    wait_until(lambda: shown(db, "status", "tenant") == "ENDED")


def test_only_a_subscriber_under_policies_holds_the_table_up(db, orders):
    owner = give_table_to_new_role(db)
    auditor_role, auditor = new_reader(db)
    db.sql(f"ALTER ROLE {auditor_role} BYPASSRLS")
    restrict(db)
    stall(db)
    for name, connection in (("owner", owner), ("auditor", auditor)):
        rows(connection, "SELECT dynamo_subscribe('Orders', %s, 'gated')", name)
    put(db, "ab")
    with refused("subscription owner", IN_USE):
        rows(owner, DELETE)
    rows(owner, "SELECT dynamo_unsubscribe('Orders', 'owner')")
    rows(owner, DELETE)
    open_gate(db)
    wait_until(lambda: shown(db, "status", "auditor") == "ENDED")
    assert seen(db) == "ab"


def test_changes_that_are_not_in_the_log_yet_hold_the_table_up(db, orders):
    subscribe_tenant(db)
    with paused([stream_worker(db)]):
        put(db, "a")
        with refused("subscription tenant may have records", IN_USE):
            db.sql(DROP)
    settle(db, "tenant")
    with refused("this transaction's changes", IN_USE), db.connection.transaction():
        put(db, "c")
        db.sql(DROP)
    assert seen(db) == "a"


def test_subscription_that_is_newer_than_the_snapshot_holds_the_table_up(db, orders):
    stall(db)
    restrict(db)
    _, tenant = new_reader(db)
    with db.connect() as dropper:
        dropper.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        rows(tenant, "SELECT dynamo_subscribe('Orders', 'tenant', 'gated')")
        put(db, "a")
        with refused("subscription tenant", IN_USE):
            dropper.execute(DROP)


def test_subscription_that_is_over_does_not_hold_the_table_up(db, orders):
    subscribe_tenant(db)
    orders.call("UpdateTable", StreamSpecification=specification(None))
    wait_until(lambda: shown(db, "status", "tenant") == "ENDED")
    orders.call("UpdateTable", StreamSpecification=specification())
    stall(db)
    role, dropped = new_reader(db)
    rows(dropped, "SELECT dynamo_subscribe('Orders', 'orphan', 'gated')")
    db.sql(f"DROP OWNED BY {role}; DROP ROLE {role}")
    put(db, "a")
    db.sql(DROP)
    statuses = dict(db.sql("SELECT name, status FROM dynamo_subscriptions"))
    assert statuses == {"tenant": "ENDED"}


def test_subscriber_does_not_hold_up_dropping_the_extension(db, orders):
    stall(db)
    subscribe_tenant(db, "gated")
    put(db, "a")
    db.sql("DROP EXTENSION dynamo CASCADE")
    assert db.value("""SELECT to_regclass('dynamo."Orders"')""") is None


def test_http_worker_serves_others_while_a_deletion_waits(make_endpoint):
    endpoint = make_endpoint({"dynamo.http_workers": 1})
    db, request = endpoint.db, {"TableName": "Orders"}
    prepare(db)
    db.sql(f'ALTER TABLE dynamo."Orders" OWNER TO {endpoint.role}')
    stall(db)
    subscribe_tenant(db, "gated")
    with ThreadPoolExecutor() as pool:
        with paused([stream_worker(db)]):
            put(db, "a")
            deletion = pool.submit(endpoint.post, "DeleteTable", request)
            for _ in range(20):
                assert endpoint.call("ListTables", {})["TableNames"] == ["Orders"]
            assert not deletion.done()
        refusal = deletion.result()
    assert refusal.error == "ResourceInUseException"
    assert "subscription tenant" in refusal.message
    assert "dynamo_unsubscribe" in refusal.message
    open_gate(db)
    wait_until(lambda: seen(db) == "a")
    endpoint.call("DeleteTable", request)


def test_records_are_not_read_again_without_their_policies(db, orders):
    tenant = subscribe_tenant(db)
    put(db, "ab")
    settle(db, "tenant")
    db.sql(DROP)
    db.sql("SELECT dynamo_resume_subscription('Orders', 'tenant', 'TRIM_HORIZON')")
    with refused("row-level security", TRIMMED):
        rows(tenant, "SELECT dynamo_wait_for_subscription('Orders', 'tenant')")
    assert "subscriptions error: subscription tenant of table Orders is BROKEN" in problems(db)
    assert seen(db) == "a"


def test_only_a_finished_subscription_goes_with_its_stream(make_orders_db):
    db = make_orders_db({})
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
