"""Batches, windows, headers and lanes, and changing them while a subscription runs."""

import time

from harness import wait_until
from harness.database import rows
from harness.dumps import dump, restore
from harness.errors import refused
from harness.remote import Reply
from streams.subscribers import (
    alter,
    keys_in,
    new_reader,
    put,
    seen,
    settle,
    shown,
    subscribe,
)

TOKEN = {"Authorization": "Bearer open-sesame"}


def test_refusals(db, orders, receiver):
    subscribe(db)
    subscribe(db, "hook", url=receiver.url)
    for name, arguments, text in [
        ("keep", {"batch_size": 0}, "batch_size must be from 1 to 10000"),
        ("keep", {"parallelism": 11}, "parallelism must be from 1 to 10"),
        ("keep", {"max_attempts": 0}, "max_attempts must be"),
        ("keep", {"batch_window": "301 s"}, "batch_window must be from 0 to 5 minutes"),
        ("keep", {"batch_window": "-1 s"}, "batch_window must be"),
        ("keep", {"timeout": "100000 years"}, "timeout must be"),
        ("keep", {"max_record_age": "8 days"}, "max_record_age must be"),
        ("keep", {"reset": ["url"]}, "not an option that has a default"),
        ("keep", {"reset": ["timeout"], "timeout": "1 s"}, "both given and reset"),
        ("keep", {"headers": TOKEN}, "only with a url"),
        ("keep", {"server": "aws"}, "only with a lambda"),
        ("keep", {"lambda": "f"}, "needs a server"),
        ("keep", {"lambda": "../f", "server": "aws"}, "name or ARN"),
        ("keep", {"function": "keep", "url": receiver.url}, "either a function or a url"),
        ("hook", {"headers": "[]"}, "an object"),
        ("hook", {"headers": {"A b": "c"}}, "name may have only"),
        ("hook", {"headers": {"A": "b\r\nC: d"}}, "printable ASCII"),
        ("hook", {"headers": {"A": 1}}, "must be a string"),
        ("hook", {"headers": {"content-length": "1"}}, "cannot be set"),
        ("hook", {"headers": {"A": "b" * 7000}}, "7000 bytes"),
    ]:
        with refused(text):
            alter(db, name, **arguments)
    with refused("permission denied", "42501"):
        rows(
            new_reader(db)[1], "SELECT dynamo_alter_subscription('Orders', 'keep', paused => true)"
        )


def test_the_largest_batches(db, orders, receiver):
    subscribe(db, url=receiver.url, batch_size=10000, batch_window="5 min")
    put(db, map(str, range(10000)))
    settle(db)
    assert [len(keys_in(request)) for request in receiver.seen] == [10000]

    # Each of these characters takes six bytes in JSON.
    receiver.seen.clear()
    for key in "abcd":
        orders.put({"id": {"S": key}, "text": {"S": "\x07" * 300_000}})
    wait_until(lambda: receiver.seen)
    assert keys_in(receiver.seen[0]) == list("abc")
    assert 5_400_000 < len(receiver.seen[0].body) <= 6 * 1024 * 1024


def test_a_window_waits_for_a_full_batch_or_its_end(db, orders, receiver):
    subscribe(db, url=receiver.url, batch_size=3, batch_window="5 min")
    subscribe(db, "witness", function="keep")
    for key in "abcd":
        put(db, key)
        settle(db, "witness")
    wait_until(lambda: shown(db, "lag_records") == 1)
    assert [keys_in(request) for request in receiver.seen] == [list("abc")]

    alter(db, batch_window="400 ms")
    settle(db)
    before = time.monotonic()
    put(db, "e")
    settle(db)
    assert time.monotonic() - before >= 0.39
    assert [keys_in(request) for request in receiver.seen[1:]] == [["d"], ["e"]]


def test_headers_are_sent_and_stay_secret(db, orders, receiver, hook, empty_db, tmp_path):
    subscribe(db, url=receiver.url, headers=TOKEN)
    alter(db, url=f"{receiver.url}/other")
    put(db, "a")
    settle(db)
    [request] = receiver.seen
    assert (request.path, request.headers["Authorization"]) == ("/other", TOKEN["Authorization"])
    for relation in "dynamo_subscriptions", "dynamo_internal.subscriptions":
        assert "sesame" not in db.value(f"SELECT s::text FROM {relation} s")
    with refused("do not follow the url"):
        alter(db, url=hook.url)

    restore(empty_db, dump(db, tmp_path / "dump"))
    empty_db.sql("SELECT dynamo_resume_subscription('Orders', 'keep', 'SNAPSHOT')")
    settle(empty_db)
    assert receiver.seen[1].headers["Authorization"] == TOKEN["Authorization"]

    alter(db, reset=["headers"])
    put(db, "b")
    settle(db)
    assert "Authorization" not in receiver.seen[2].headers


def test_a_refused_call_keeps_its_headers_out_of_the_log(db, orders, receiver):
    subscribe(db, url=receiver.url)
    secrets = f"""url => '{receiver.url}', headers => '{{"Key": "unlogged"}}'"""
    with refused("already has", "ZD004"):
        db.sql(f"SELECT dynamo_subscribe('Orders', 'keep', {secrets})")
    with refused("batch_size"):
        db.sql(f"SELECT dynamo_alter_subscription('Orders', 'keep', batch_size => 0, {secrets})")
    log = db.cluster.log.read_text()
    assert "already has a subscription named keep" in log
    assert "unlogged" not in log


def test_a_pause_and_a_new_subscriber_keep_the_place(db, orders, receiver):
    subscribe(db)
    put(db, "a")
    settle(db)
    alter(db, paused=True)
    put(db, "b")
    with refused("is paused", "55000"):
        settle(db)
    alter(db, url=receiver.url)
    assert shown(db, "(status, lag_records, function)::text") == "(PAUSED,1,)"
    db.sql("SELECT dynamo_resume_subscription('Orders', 'keep')")
    settle(db)
    alter(db, function="keep")
    put(db, "c")
    settle(db)
    assert (seen(db), [keys_in(request) for request in receiver.seen]) == ("ac", [["b"]])


def test_a_new_url_does_not_wait_for_the_old(db, orders, receiver, gate):
    subscribe(db, url=f"{receiver.url}/held", timeout="15 min")
    put(db, "a")
    wait_until(lambda: receiver.seen)
    alter(db, url=receiver.url)
    settle(db)
    assert [(request.path, keys_in(request)) for request in receiver.seen] == [
        ("/held", ["a"]),
        ("/", ["a"]),
    ]


def test_an_item_is_never_in_two_requests(db, orders, receiver, gate):
    subscribe(db, url=f"{receiver.url}/held", timeout="15 min")
    subscribe(db, "witness", url=f"{receiver.url}/witness")
    put(db, "a")
    for change in (
        "alter_subscription('Orders', 'keep', parallelism => 5)",
        "resume_subscription('Orders', 'keep', 'TRIM_HORIZON')",
    ):
        wait_until(lambda: any(request.path == "/held" for request in receiver.seen))
        db.sql(f"SELECT dynamo_{change}")
        put(db, [change])
        settle(db, "witness")
    assert [request.path for request in receiver.seen].count("/held") == 1
    gate.set()
    settle(db)


def test_a_bad_record_holds_up_only_its_lane(db, orders, receiver):
    accepted = set()

    def answer(request):
        if "x" in keys_in(request):
            return Reply(500)
        accepted.update(keys_in(request))
        return Reply(200)

    receiver.intercept = answer
    subscribe(db, url=receiver.url, parallelism=4)
    put(db, ["x", *map(str, range(400))])
    wait_until(lambda: len(accepted) > 260)
    assert shown(db, "lag_records") == 401
