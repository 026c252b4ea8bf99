"""An item that a SQL transaction has locked delays only the requests for it."""

import base64
import random
import socket

import pytest
from botocore.exceptions import ClientError
from psycopg.errors import LockNotAvailable

from harness import wait_until
from harness.database import rows
from harness.executors import locked_out, padded
from harness.values import N, S
from harness.wire import WireTable, begin, configured, finish, has_input, succeed

THROTTLED = "ThrottlingException"
PATIENT = {"dynamo.http_lock_timeout": "100s"}
IMPATIENT = {"dynamo.http_lock_timeout": "200ms"}


@pytest.fixture
def table(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    succeed(endpoint, table.put("held", n=N(0)))
    return table


@pytest.fixture
def holder(endpoint, table):
    """An open transaction that has updated the item "held" and inserted the item "new"."""
    with endpoint.db.connect(autocommit=False) as connection:
        for pk in ("held", "new"):
            item = {"pk": S(pk), "n": N(100)}
            rows(connection, "SELECT dynamo_put_item(%s, %s)", table.name, item)
        yield connection


def test_others_are_served_and_the_waiting_go_on_after_commit(endpoint, table, holder):
    with configured(endpoint, PATIENT):
        waiting = [begin(endpoint, table.increment(pk)) for pk in ["held", "new"] * 20]
        for number in range(50):
            succeed(endpoint, table.put(f"other{number}"))
            assert succeed(endpoint, table.get("held"))["Item"]["n"] == N(0)
        assert not any(map(has_input, waiting))

        holder.commit()
        assert {finish(connection).status for connection in waiting} == {200}
    for pk in ("held", "new"):
        assert succeed(endpoint, table.get(pk))["Item"]["n"] == N(120)


def test_waiting_ends_in_an_error_and_changes_nothing(endpoint, table, holder):
    puts = [{"PutRequest": {"Item": {"pk": S(pk)}}} for pk in ("free", "held", "vacant")]
    batch = endpoint.signed("BatchWriteItem", {"RequestItems": {table.name: puts}})
    requests = [table.put("held"), table.put("new"), table.delete("held"), batch]
    with configured(endpoint, IMPATIENT):
        waiting = [begin(endpoint, each) for each in [*requests * 20, table.request("DeleteTable")]]
        assert {finish(connection).error for connection in waiting} == {THROTTLED}
    holder.rollback()
    assert succeed(endpoint, table.request("Scan"))["Items"] == [{"pk": S("held"), "n": N(0)}]


def test_sdk_retries_the_error(endpoint, table, holder):
    client = endpoint.client(retries={"total_max_attempts": 2, "mode": "legacy"})
    with configured(endpoint, IMPATIENT), pytest.raises(ClientError, match=THROTTLED) as caught:
        client.delete_item(TableName=table.name, Key={"pk": S("held")})
    assert caught.value.response["ResponseMetadata"]["RetryAttempts"] == 1


def test_clients_that_leave_while_waiting(endpoint, table, holder):
    with configured(endpoint, IMPATIENT):
        for _ in range(20):
            begin(endpoint, table.increment("held")).close()
        assert endpoint.send(table.increment("held")).error == THROTTLED
        succeed(endpoint, table.put("other"))


def test_client_that_has_stopped_sending_is_answered_after_a_wait(endpoint, table, holder):
    with configured(endpoint, IMPATIENT):
        connection = begin(endpoint, table.put("held"))
        connection.shutdown(socket.SHUT_WR)
        assert finish(connection).error == THROTTLED


def test_locked_table_delays_no_other(endpoint, table, holder):
    other = WireTable.create(endpoint, f"{table.name}Other")
    holder.execute(f"LOCK {table.relation}")
    with configured(endpoint, PATIENT):
        waiting = [begin(endpoint, table.get("held")) for _ in range(20)]
        for number in range(20):
            succeed(endpoint, other.put(str(number)))
        assert not any(map(has_input, waiting))
        holder.commit()
        assert [finish(each).json["Item"]["n"] for each in waiting] == [N(100)] * 20


def await_place_in_queue(endpoint, count=1):
    """A request's first wait is brief, so this looks for one that has lasted."""
    lasting = "SELECT 1 FROM pg_locks WHERE NOT granted AND waitstart < now() - interval '0.1 s'"
    wait_until(lambda: len(endpoint.db.sql(lasting)) >= count)


def test_a_request_keeps_its_place_in_the_queue(endpoint, table):
    with (
        configured(endpoint, PATIENT),
        endpoint.db.connect(autocommit=False) as first,
        endpoint.db.connect(autocommit=False) as later,
    ):
        first.execute(f"LOCK {table.relation} IN ROW EXCLUSIVE MODE")
        waiting = begin(endpoint, table.request("DeleteTable"))
        await_place_in_queue(endpoint)
        for _ in range(20):
            with pytest.raises(LockNotAvailable), later.transaction():
                later.execute(f"LOCK {table.relation} IN ROW EXCLUSIVE MODE NOWAIT")
        first.commit()
        assert finish(waiting).status == 200


def test_those_who_wait_for_one_lock_do_not_delay_those_who_wait_for_another(
    endpoint, table, holder
):
    succeed(endpoint, table.put("brief", n=N(0)))
    body = {"TableName": table.name, "Item": {"pk": S("held")}}
    with configured(endpoint, PATIENT), endpoint.db.connect(autocommit=False) as other:
        stuck = [begin(endpoint, table.increment("held")) for _ in range(30)]
        stuck += [begin(endpoint, padded(endpoint, "PutItem", body)) for _ in range(30)]
        await_place_in_queue(endpoint)
        rows(other, "SELECT dynamo_put_item(%s, %s)", table.name, {"pk": S("brief"), "n": N(1)})
        waiting = begin(endpoint, table.increment("brief"))
        assert not has_input(waiting, 0.1)
        assert succeed(endpoint, table.request("Scan"))["Count"] == 2
        other.commit()
        assert finish(waiting).status == 200
        assert not any(map(has_input, stuck))
        holder.commit()
        assert {finish(each).status for each in stuck} == {200}


def test_requests_for_several_items_of_one_transaction_all_have_places(endpoint, table, holder):
    keys = [f"item{number}" for number in range(6)]
    for pk in keys:
        rows(holder, "SELECT dynamo_put_item(%s, %s)", table.name, {"pk": S(pk)})
    with configured(endpoint, PATIENT):
        waiting = [begin(endpoint, table.put(pk)) for pk in keys]
        await_place_in_queue(endpoint, len(keys))
        holder.commit()
        assert {finish(each).status for each in waiting} == {200}


def test_a_trigger_that_has_fired_is_not_fired_again_after_a_wait(endpoint, table, holder):
    """A sequence stands for any effect that a rollback leaves."""
    name = f'public."{table.name}"'
    holder.commit()
    endpoint.db.sql(f"""
        CREATE SEQUENCE {name}; GRANT USAGE ON {name} TO PUBLIC;
        CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN PERFORM nextval('{name}'); RETURN NULL; END $$;
        CREATE TRIGGER count AFTER INSERT ON {table.relation}
        FOR EACH ROW EXECUTE FUNCTION {name}()""")
    holder.execute(f"SELECT FROM {table.relation} WHERE pk = 'held' FOR UPDATE")
    puts = [{"PutRequest": {"Item": {"pk": S(pk)}}} for pk in ("free", "held")]
    batch = endpoint.signed("BatchWriteItem", {"RequestItems": {table.name: puts}})
    with configured(endpoint, PATIENT):
        waiting = begin(endpoint, batch)
        await_place_in_queue(endpoint)
        holder.commit()
        assert finish(waiting).status == 200
    assert endpoint.db.sql(f"SELECT last_value, is_called FROM {name}") == [(1, True)]


def test_a_large_batch_that_meets_a_lock_is_written_once(make_endpoint):
    endpoint = make_endpoint(PATIENT | {"full_page_writes": "off"})
    table = WireTable.create(endpoint, "Things")
    text = S(base64.b64encode(random.Random(0).randbytes(60_000)).decode())
    puts = [{"PutRequest": {"Item": {"pk": S(f"{n:02}"), "text": text}}} for n in range(25)]
    batch = endpoint.signed("BatchWriteItem", {"RequestItems": {table.name: puts}})
    start = endpoint.db.value("SELECT pg_current_wal_insert_lsn()")
    with endpoint.db.connect(autocommit=False) as holder:
        rows(holder, "SELECT dynamo_put_item(%s, %s)", table.name, {"pk": S("24")})
        waiting = begin(endpoint, batch)
        await_place_in_queue(endpoint)
        holder.commit()
    assert finish(waiting).status == 200
    written = endpoint.db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start)
    assert len(batch.body) < written < 1.5 * len(batch.body)


def test_a_request_gives_way_in_a_deadlock_with_sql(endpoint, table, holder):
    succeed(endpoint, table.put("free", n=N(0)))
    puts = [{"PutRequest": {"Item": {"pk": S(pk), "n": N(7)}}} for pk in ("free", "held")]
    batch = endpoint.signed("BatchWriteItem", {"RequestItems": {table.name: puts}})
    with configured(endpoint, PATIENT):
        waiting = begin(endpoint, batch)
        await_place_in_queue(endpoint)
        rows(holder, "SELECT dynamo_put_item(%s, %s)", table.name, {"pk": S("free"), "n": N(1)})
        holder.commit()
        assert finish(waiting).status == 200
    assert succeed(endpoint, table.get("free"))["Item"]["n"] == N(7)
    assert not locked_out(endpoint)
