"""With a limit, a subscription puts a bad record aside, and can send it again."""

import json

import pytest

from cluster import CHECKOUT
from harness import wait_until
from harness.check import wait_for_problem
from harness.database import rows
from harness.dumps import dump, restore
from harness.endpoint import free_port
from harness.errors import refused
from harness.manual import wrong_examples
from harness.remote import Reply
from harness.streams import specification, streamed_table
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

PICKY = """PERFORM keep(event); ASSERT event::text !~ '"S": "[xyz]', 'too late'"""
REDRIVE = "SELECT dynamo_redrive('Orders', %s)"


def subscribe_to_backlog(db, keys, name="keep", **arguments):
    """Returns the keys in the stream's order. All wait before the first batch is gathered."""
    subscribe(db, name, **arguments)
    alter(db, name, paused=True)
    put(db, keys)
    wait_until(lambda: shown(db, "lag_records", name) == len(keys))
    alter(db, name, paused=False)
    order = "SELECT keys #>> '{id,S}' FROM dynamo_stream_records('Orders')"
    return [key for [key] in db.sql(order)]


def test_manual(db):
    assert wrong_examples(db, CHECKOUT / "doc/dead-letters.md") == []


def test_a_function_loses_only_the_bad_records(db, orders):
    define(db, "picky", PICKY)
    order = subscribe_to_backlog(db, "abxcdeyzfg", "picky", max_attempts=2)
    settle(db, "picky")
    assert list(seen(db)) == [key for key in order if key < "x"]
    assert dead_letters(db) == [("x", 2), ("y", 2), ("z", 2)]
    assert shown(db, "(status, lag_records, dead_letters)::text", "picky") == "(ACTIVE,0,3)"
    assert db.sql("""
        SELECT DISTINCT error, new_image = record #> '{dynamodb,NewImage}'
        FROM dynamo_dead_letters JOIN dynamo_stream_records('Orders') USING (sequence_number)
    """) == [("too late", True)]
    wait_for_problem(db, "subscriptions warning: subscription picky of table Orders has dead")

    define(db, "picky", PICKY.replace("xyz", "y"))
    alter(db, "picky", reset=["max_attempts"], parallelism=3)
    assert db.value(REDRIVE, "picky") == 3
    settle(db, "picky")
    assert sorted(seen(db)) == list("abcdefgxz")
    assert dead_letters(db) == [("y", 3)]
    assert db.sql("SELECT redriving FROM dynamo_dead_letters") == [(False,)]


def test_splitting_takes_few_calls_and_no_attempts(db, orders, receiver):
    receiver.intercept = lambda request: Reply(500 if "x" in keys_in(request) else 200)
    keys = [*map(str, range(700)), "x", *map(str, range(700, 999))]
    subscribe_to_backlog(db, keys, url=receiver.url, batch_size=1000, max_attempts=3)
    settle(db)
    batches = [keys_in(request) for request in receiver.seen]
    assert batches.count(["x"]) == 3
    assert len(batches) < 45
    assert sorted(k for batch in batches if "x" not in batch for k in batch) == sorted(
        {*keys} - {"x"}
    )
    assert dead_letters(db) == [("x", 3)]


def test_a_reported_record_is_tried_alone_next(db, orders, receiver):
    def report(request):
        records = [record["dynamodb"] for record in json.loads(request.body)["Records"]]
        failed = [r["SequenceNumber"] for r in records if r["Keys"]["id"]["S"] == "x"]
        failures = [{"itemIdentifier": number} for number in failed]
        return Reply(200, json.dumps({"batchItemFailures": failures}).encode())

    receiver.intercept = report
    order = subscribe_to_backlog(db, "abcxdef", url=receiver.url, max_attempts=1)
    settle(db)
    first, second, *rest = map(keys_in, receiver.seen)
    assert (first, second) == (order, ["x"])
    assert [key for batch in rest for key in batch] == order[order.index("x") + 1 :]
    assert dead_letters(db) == [("x", 1)]


@pytest.mark.parametrize("status", [429, 503, None], ids=["throttled", "unavailable", "dead"])
def test_an_unreached_handler_uses_up_only_the_age(db, orders, receiver, status):
    receiver.intercept = lambda _: Reply(status)
    url = receiver.url if status else f"http://127.0.0.1:{free_port()}"
    subscribe_to_backlog(db, "abc", url=url, max_attempts=1)
    wait_until(lambda: shown(db, "failures") >= 3)
    assert dead_letters(db) == []
    with refused("is failing", "38000"):
        settle(db)

    alter(db, max_record_age="1 s")
    settle(db)
    assert dead_letters(db) == [("a", 0), ("b", 0), ("c", 0)]


def test_old_records_are_still_tried(db, orders):
    define(db, "picky", PICKY)
    subscribe(db, "picky", max_record_age="1 s")
    alter(db, "picky", paused=True)
    put(db, "axb")
    wait_until(lambda: shown(db, "lag_records = 3 AND lag > '1 s'", "picky"))
    alter(db, "picky", paused=False)
    settle(db, "picky")
    assert (sorted(seen(db)), dead_letters(db)) == (["a", "b"], [("x", 1)])


def test_each_way_that_a_function_fails(db, orders):
    db.sql("""CREATE TABLE once (id text UNIQUE DEFERRABLE INITIALLY DEFERRED);
        INSERT INTO once VALUES ('deferred');
        CREATE FUNCTION varied(event jsonb) RETURNS jsonb LANGUAGE sql AS $$
            SELECT keep(event);
            INSERT INTO once
            SELECT r #>> '{dynamodb,Keys,id,S}' FROM jsonb_array_elements(event -> 'Records') r;
            SELECT pg_sleep(600) WHERE event::text ~ '"slow"';
            SELECT jsonb_build_object('batchItemFailures',
                jsonb_agg(jsonb_build_object('itemIdentifier', r #> '{dynamodb,SequenceNumber}')))
            FROM jsonb_array_elements(event -> 'Records') r WHERE r::text ~ '"reported"' $$""")
    keys = ["deferred", "a", "reported", "slow"]
    subscribe_to_backlog(db, keys, "varied", max_attempts=1, timeout="500 ms", batch_size=1)
    settle(db, "varied")
    assert seen(db) == "a"
    assert db.sql("SELECT left(error, 43) FROM dynamo_dead_letters ORDER BY 1") == [
        ("duplicate key value violates unique constra",),
        ("the batch took longer than the subscription",),
        ("the subscriber reported batchItemFailures",),
    ]


def test_a_missing_function_is_no_records_fault(db, orders):
    subscribe(db, max_attempts=1)
    db.sql("ALTER FUNCTION keep RENAME TO away")
    put(db, "a")
    wait_until(lambda: shown(db, "failures") >= 2)
    db.sql("ALTER FUNCTION away RENAME TO keep")
    wait_until(lambda: seen(db) == "a")
    assert dead_letters(db) == []


def test_they_belong_to_their_role_and_table(db, orders):
    define(db, "picky", PICKY)
    (_, reader), (_, other) = new_reader(db), new_reader(db)
    again = "SELECT dynamo_subscribe('Orders', 'picky', 'picky', max_attempts => 1)"
    discard = "SELECT dynamo_discard_dead_letters('Orders', 'picky', %s)"
    rows(reader, again)
    put(db, "xy")
    settle(db, "picky")
    letters = rows(reader, "SELECT event_id FROM dynamo_dead_letters")
    assert (len(letters), rows(other, "TABLE dynamo_dead_letters")) == (2, [])
    assert rows(other, discard, None) == [(0,)]
    with refused("permission denied", "42501"):
        rows(other, REDRIVE, "picky")

    rows(reader, "SELECT dynamo_unsubscribe('Orders', 'picky')")
    rows(other, again)
    assert rows(other, REDRIVE, "picky") == [(0,)]
    rows(other, "SELECT dynamo_unsubscribe('Orders', 'picky')")
    assert rows(reader, discard, list(letters[0])) == [(1,)]
    rows(reader, again)
    assert rows(reader, REDRIVE, "picky") == [(1,)]
    settle(db, "picky")

    orders.call("DeleteTable")
    streamed_table(db, "Orders")
    db.sql("SELECT dynamo_grant_stream('Orders', %s)", reader.info.user)
    rows(reader, again)
    assert rows(reader, REDRIVE, "picky") == [(0,)]
    assert rows(reader, discard, None) == [(1,)]


def test_they_are_bounded(make_orders_db):
    db = make_orders_db({"dynamo.max_dead_letters": 2})
    define(db, "picky", PICKY)
    subscribe_to_backlog(db, "xyz", "picky", max_attempts=1)
    wait_until(lambda: "max_dead_letters" in (shown(db, "last_error", "picky") or ""))
    assert shown(db, "(status, lag_records, dead_letters)::text", "picky") == "(RETRYING,1,2)"
    assert db.value("SELECT dynamo_discard_dead_letters('Orders', 'picky')") == 2
    wait_until(lambda: shown(db, "total_dead_letters", "picky") == 3)
    assert len(dead_letters(db)) == 1


def test_they_are_dumped_and_redriven_after_the_break(db, orders, empty_db, tmp_path):
    define(db, "picky", PICKY)
    subscribe(db, "picky", max_attempts=1, parallelism=2, batch_window="10 ms")
    orders.put({"id": {"S": "x"}, "odd": {"S": "\u00e9\n"}})
    settle(db, "picky")
    restore(empty_db, dump(db, tmp_path / "dump"))
    assert empty_db.sql("TABLE dynamo_dead_letters") == db.sql("TABLE dynamo_dead_letters") != []
    options = "(status, max_attempts, parallelism, batch_window)::text"
    assert shown(empty_db, options, "picky") == "(BROKEN,1,2,00:00:00.01)"

    define(empty_db, "picky", "PERFORM keep(event)")
    assert empty_db.value(REDRIVE, "picky") == 1
    wait_until(lambda: seen(empty_db) == "x")
    assert dead_letters(empty_db) == []


def test_metrics(db, orders):
    name = 'a "b"\\\n'
    define(db, "picky", PICKY)
    subscribe(db, name, function="picky", max_attempts=2)
    put(db, "x")
    settle(db, name)
    alter(db, name, paused=True)
    put(db, "ab")
    wait_until(lambda: shown(db, "lag_records", name) == 2)
    labels = r'{table="Orders",subscription="a \"b\"\\\n"} '
    lines = db.value("SELECT dynamo_metrics()").splitlines()
    values = dict(
        line.removeprefix("dynamo_subscription_").split(labels) for line in lines if labels in line
    )
    assert float(values.pop("lag_seconds")) > 0
    assert values == {
        "lag_records": "2",
        "failing": "0",
        "failures_total": "2",
        "dead_letters": "1",
        "dead_letters_total": "1",
    }


def test_regular_redrives_do_not_reset_attempts(db, orders):
    define(db, "picky", PICKY)
    subscribe(db, "picky", max_attempts=1)
    put(db, "x")
    settle(db, "picky")
    alter(db, "picky", max_attempts=4)
    put(db, "y")
    wait_until(lambda: db.value(REDRIVE, "picky") == 2)


def test_an_unreached_redrive_gives_way_to_newer_records(db, orders):
    subscribe(db, url=f"http://127.0.0.1:{free_port()}", max_record_age="1 s")
    put(db, "a")
    settle(db)
    assert db.value(REDRIVE, "keep") == 1
    put(db, "b")
    settle(db)
    assert dead_letters(db) == [("a", 0), ("b", 0)]


def test_a_locked_table_is_no_records_fault(db, orders):
    subscribe(db, max_attempts=1, timeout="200 ms")
    with db.connect() as locker, locker.transaction():
        locker.execute("LOCK seen")
        put(db, "a")
        wait_until(lambda: "waited for a lock" in (shown(db, "last_error") or ""))
    wait_until(lambda: seen(db) == "a")


def test_metrics_show_a_subscription_that_has_ended_or_lost_its_table(db, orders):
    def failing():
        lines = db.value("SELECT dynamo_metrics()").splitlines()
        return [line[-1] for line in lines if line.startswith("dynamo_subscription_failing")]

    define(db, "picky", PICKY)
    subscribe(db, "picky")
    orders.call("UpdateTable", StreamSpecification=specification(None))
    wait_until(lambda: failing() == ["1"])
    orders.call("UpdateTable", StreamSpecification=specification())
    db.sql("SELECT dynamo_resume_subscription('Orders', 'picky')")
    assert failing() == ["0"]
    put(db, "x")
    orders.call("DeleteTable")
    streamed_table(db, "Orders")
    subscribe(db, "picky")
    wait_until(lambda: failing() == ["1"])
