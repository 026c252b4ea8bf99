"""A Lambda subscription whose mapping assumes a role: the worker never waits for STS."""

import threading
from functools import partial

import pytest

from harness import wait_until
from harness.endpoint import AccessKey
from harness.remote import Reply, create_server, running_proxy
from harness.remote_sts import MockSts, xml_error
from streams.subscribers import posted, put, settle, shown, subscribe

MAPPING = "USER MAPPING FOR postgres SERVER aws"


@pytest.fixture
def sts(db, orders, hook):
    """The subscription "invoked" gets its credentials there. Its handler accepts every batch."""
    mock = MockSts()
    with running_proxy(hook.url) as proxy:
        proxy.intercept = lambda request: mock(request) or Reply(200, b"null")
        create_server(db, "aws", proxy.url, AccessKey("AKIAOWN", "secret"), max_attempts="2")
        db.sql(f"ALTER {MAPPING} OPTIONS (ADD role_arn 'arn:aws:iam::123456789012:role/invoker')")
        db.sql("SELECT dynamo_subscribe('Orders', 'invoked', lambda => 'f', server => 'aws')")
        yield mock


@pytest.fixture
def gate(sts):
    """STS answers no call until this is set, apart from one that has an external id."""
    opened = threading.Event()

    def wait(form):
        if "ExternalId" not in form:
            opened.wait(60)

    sts.fault = wait
    yield opened
    opened.set()


def test_a_silent_sts_delays_nobody_else_and_a_changed_mapping_calls_anew(db, sts, gate, hook):
    subscribe(db, "posted", url=hook.url)
    put(db, "a")
    wait_until(lambda: sts.calls)
    put(db, "b")
    wait_until(lambda: "".join(posted(hook)) == "ab")
    assert len(sts.calls) == 1

    db.sql(f"ALTER {MAPPING} OPTIONS (ADD external_id 'other')")
    settle(db, "invoked")
    assert len(sts.calls) == 2 and not sts.rejected


def test_early_renewal_goes_on_with_the_old_credentials(db, sts, gate):
    sts.lifetime, sts.sends_date = 3, False
    gate.set()

    def deliver_until(calls):
        put(db, [f"{len(sts.calls)} {db.value('SELECT random()')}"])
        settle(db, "invoked")
        return len(sts.calls) >= calls

    assert deliver_until(1)
    gate.clear()
    wait_until(partial(deliver_until, 2))
    assert deliver_until(2) and not sts.rejected


def test_a_failure_of_sts_shows_after_its_attempts(db, sts):
    sts.fault = lambda _: xml_error(500, "InternalFailure")
    put(db, "a")
    error = wait_until(lambda: shown(db, "last_error", "invoked"))
    assert "could not assume role" in error and "InternalFailure" in error
    assert len(sts.calls) >= 2

    sts.fault = lambda _: None
    wait_until(lambda: shown(db, "status", "invoked") == "ACTIVE")
    assert sts.expiries and not sts.rejected
