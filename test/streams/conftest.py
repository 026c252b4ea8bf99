"""A table with a stream, and subscribers for it."""

import threading
from collections.abc import Callable, Iterator

import pytest

from cluster import Settings
from harness import Database
from harness.endpoint import Request
from harness.remote import Proxy, Reply, running_proxy
from harness.tables import Table
from streams.subscribers import Webhook, prepare, running_webhook


@pytest.fixture
def orders(db: Database) -> Table:
    return prepare(db)


@pytest.fixture
def make_orders_db(make_db: Callable[[Settings], Database]) -> Callable[[Settings], Database]:
    """Gives the table a cluster of its own."""

    def make(settings: Settings) -> Database:
        db = make_db(settings)
        prepare(db)
        return db

    return make


@pytest.fixture
def hook() -> Iterator[Webhook]:
    with running_webhook() as webhook:
        yield webhook


@pytest.fixture
def receiver() -> Iterator[Proxy]:
    """A server that accepts every request, until a test sets its `intercept`."""
    with running_proxy("") as server:
        server.intercept = lambda _: Reply(200, b"null")
        yield server


@pytest.fixture
def gate(receiver: Proxy) -> Iterator[threading.Event]:
    """Requests to /held wait for it."""
    event = threading.Event()

    def answer(request: Request) -> Reply:
        if request.path == "/held":
            event.wait(60)
        return Reply(200)

    receiver.intercept = answer
    yield event
    event.set()
