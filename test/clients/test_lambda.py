"""Subscriptions call the handlers in lambda/, under AWS's emulator and AWS's own runtimes."""

import re
import shlex
import threading

import pytest

from cluster import CHECKOUT
from harness import wait_until
from harness.emulator import EMULATOR, NODE, PYTHON, VENV, Emulator
from harness.endpoint import HOST, AccessKey, free_port
from harness.manual import examples_of, outputs_of
from harness.remote import Reply, create_server, running_proxy
from harness.streams import streamed_table
from harness.values import S
from streams.subscribers import settle, shown

PAGE = CHECKOUT / "doc/lambda.md"
NAME = "shipping"


@pytest.fixture
def emulator(tmp_path):
    emulator = Emulator(tmp_path / "emulator.log")
    emulator.log.touch()
    yield emulator
    print(emulator.log.read_text()[-20_000:])  # shown on failure


def subscribe(db, url, faults, function="function", padding="", **options):
    """Subscribe to a stream that already has an order for each key of faults."""
    table, stream = streamed_table(db, "Orders")
    for key, fault in faults.items():
        table.put({"id": S(key), "fault": S(fault), "padding": S(padding)})
    stream.take(len(faults))
    create_server(db, "emulator", url, AccessKey("unused", "unused"))
    named = "".join(f", {option} => %s" for option in options)
    db.sql(
        "SELECT dynamo_subscribe('Orders', %s, lambda => %s, server => 'emulator',"
        f" starting_position => 'TRIM_HORIZON'{named})",
        NAME,
        function,
        *options.values(),
    )


def alter(db, arguments):
    db.sql(f"SELECT dynamo_alter_subscription('Orders', %s, {arguments})", NAME)


def dead_letters(db):
    """Each one's item, attempts and error, by its key."""
    query = """SELECT record #>> '{dynamodb,Keys,id,S}', record #> '{dynamodb,NewImage}',
                      attempts, error FROM dynamo_dead_letters"""
    rows = db.sql(query)
    letters = {key: rest for key, *rest in rows}
    assert len(letters) == len(rows)
    return letters


def wait_for_delivery(db):
    """Unlike dynamo_wait_for_subscription, this waits through any failure."""
    wait_until(lambda: shown(db, "lag_records", NAME) == 0, 90)


def orders(count, fault="none"):
    return {f"order{number:02}": fault for number in range(count)}


@pytest.mark.parametrize(
    ("runtime", "handler"),
    [(PYTHON, "plain.handler"), (PYTHON, "powertools.handler"), (NODE, "plain.handler")],
    ids=["python", "powertools", "node"],
)
def test_every_record_is_delivered_or_a_dead_letter(db, emulator, runtime, handler):
    bad = {"order02": "report", "order07": "throw", "order13": "hang", "order21": "exit"}
    faults = orders(24) | bad
    good = [key for key in faults if key not in bad]
    with emulator.running(runtime, handler):
        subscribe(db, emulator.url, faults, batch_size=5, max_attempts=2)
        settle(db, NAME)

    # Powertools goes on past a record that fails, so the later ones come again.
    accepted = emulator.accepted()
    assert (sorted(set(accepted)) if "powertools" in handler else accepted) == good
    letters = dead_letters(db)
    assert {key: (item["fault"]["S"], tries) for key, (item, tries, _) in letters.items()} == {
        key: (fault, 2) for key, fault in bad.items()
    }
    errors = {bad[key]: error for key, (_, _, error) in letters.items()}
    assert "out of stock" in errors["throw"]
    assert "timed out" in errors["hang"]
    assert "exit status 3" in errors["exit"]

    with emulator.running(PYTHON, "fixed.handler"):
        assert db.value("SELECT dynamo_redrive('Orders', %s)", NAME) == len(bad)
        settle(db, NAME)
    assert emulator.accepted()[len(accepted) :] == list(bad)
    assert dead_letters(db) == {}


@pytest.mark.parametrize("runtime", [PYTHON, NODE], ids=["python", "node"])
def test_records_wait_for_a_handler_that_does_not_load(db, emulator, runtime):
    with emulator.running(runtime, "missing.handler"):
        subscribe(db, emulator.url, orders(3))
        wait_until(lambda: shown(db, "failures", NAME) >= 2)
        assert "missing" in shown(db, "last_error", NAME)
    with emulator.running(runtime, "plain.handler"):
        wait_for_delivery(db)
    assert (emulator.accepted(), dead_letters(db)) == (list(orders(3)), {})


def test_a_stopped_emulator_and_a_wrong_name_use_no_attempts(db, emulator):
    subscribe(db, emulator.url, orders(3), function="ship", max_attempts=1)
    wait_until(lambda: shown(db, "failures", NAME) >= 2)
    with emulator.running(PYTHON, "plain.handler"):
        wait_until(lambda: "404" in shown(db, "last_error", NAME))
        alter(db, "lambda => 'function'")
        wait_for_delivery(db)
    assert (emulator.accepted(), dead_letters(db)) == (list(orders(3)), {})


def test_a_busy_emulators_400_uses_no_attempts(db, emulator):
    """The proxy refuses a second call as older emulators do. This one would crash."""
    busy, refusals = threading.Lock(), []

    def one_at_a_time(request):
        if not busy.acquire(blocking=False):
            refusals.append(request)
            return Reply(400)
        try:
            return proxy.forward(request)
        finally:
            busy.release()

    faults = orders(40, "dawdle")
    with emulator.running(PYTHON, "plain.handler"), running_proxy(emulator.url) as proxy:
        proxy.intercept = one_at_a_time
        subscribe(db, proxy.url, faults, batch_size=2, parallelism=4, max_attempts=1)
        wait_for_delivery(db)
    assert refusals
    assert (sorted(emulator.accepted()), dead_letters(db)) == (list(faults), {})


def test_no_record_is_lost_when_parallel_calls_crash_the_emulator(db, emulator):
    faults = orders(20, "dawdle")
    with emulator.running(PYTHON, "plain.handler") as process:
        subscribe(db, emulator.url, faults, parallelism=4)
        wait_until(lambda: process.poll() is not None)
    assert "AlreadyReserved" in emulator.log.read_text()
    alter(db, "parallelism => 1")
    with emulator.running(PYTHON, "fixed.handler"):
        wait_for_delivery(db)
    assert (sorted(set(emulator.accepted())), dead_letters(db)) == (list(faults), {})


def test_one_call_at_a_time_through_redrives_and_changes(db, emulator):
    """A second call would crash the emulator."""
    faults = orders(40, "dawdle") | {"order00": "throw"}
    changes = ["batch_size => 2", "paused => true", "paused => false", "timeout => '20 s'"]
    with emulator.running(PYTHON, "plain.handler") as process:
        subscribe(db, emulator.url, faults, batch_size=1, max_attempts=1)
        for change in changes * 2:
            if change != "paused => false":
                calls = emulator.calls()
                wait_until(lambda calls=calls: emulator.calls() > calls)
            db.sql("SELECT dynamo_redrive('Orders', %s)", NAME)
            alter(db, change)
        settle(db, NAME)
        assert process.poll() is None
    assert (emulator.accepted(), list(dead_letters(db))) == (list(faults)[1:], ["order00"])


def test_the_largest_batches_fit_in_a_payload(db, emulator):
    """The emulator cuts off a payload at Lambda's limit. JSON doubles the size of these items."""
    with emulator.running(PYTHON, "plain.handler"):
        subscribe(db, emulator.url, orders(40), padding='"' * 200_000, batch_size=10_000)
        settle(db, NAME)
    assert (emulator.accepted(), shown(db, "last_error", NAME)) == (list(orders(40)), None)
    assert emulator.calls() == 3


def test_manual(db, emulator, tmp_path):
    """The page's handler, its command and its statements. The handler is fixed where it says."""
    page = PAGE.read_text()
    handler, fix = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    [command] = re.findall(r"^```sh\n(AWS_LAMBDA.*?)^```", page, re.M | re.S)
    [printed] = re.findall(r"^```console\n(.*?)^```", page, re.M | re.S)
    addresses = {"127.0.0.1:9000": emulator.address, "127.0.0.1:9001": f"{HOST}:{free_port()}"}
    words = ["env", *(addresses.get(w, w) for w in shlex.split(command.replace("\\\n", "")))]
    (tmp_path / "aws-lambda-rie").symlink_to(EMULATOR)
    (tmp_path / "venv").symlink_to(VENV)

    examples = examples_of(PAGE, addresses)
    redrive = next(n for n, example in enumerate(examples) if "dynamo_redrive" in example.sql)
    fixed = re.sub(r"^ *address = .*\n", fix, handler, flags=re.M)
    for source, part in (handler, examples[:redrive]), (fixed, examples[redrive:]):
        (tmp_path / "handler.py").write_text(source)
        with emulator.running_command(words, tmp_path):
            for example, output in zip(part, outputs_of(db, part), strict=True):
                assert example.accepts(output), f"line {example.line} printed:\n{output}"
    shipped = re.findall(r"^shipping .*", emulator.log.read_text(), re.M)
    assert shipped == [*printed.splitlines(), "shipping b to the shop"]
