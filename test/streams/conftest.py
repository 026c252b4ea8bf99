"""A table with a stream, and subscribers for it."""

import contextlib
from collections.abc import Callable, Iterator

import pytest

from cluster import Cluster, Settings
from harness import Database
from harness.tables import Table
from streams.subscribers import Webhook, prepare, running_webhook


@pytest.fixture
def orders(db: Database) -> Table:
    return prepare(db)


@pytest.fixture
def make_db(
    make_cluster: Callable[[Settings], Cluster],
) -> Iterator[Callable[[Settings], Database]]:
    """Gives the table a cluster of its own."""
    with contextlib.ExitStack() as stack:

        def make(settings: Settings) -> Database:
            db = stack.enter_context(contextlib.closing(Database(make_cluster(settings))))
            db.sql("CREATE EXTENSION dynamo")
            prepare(db)
            return db

        yield make


@pytest.fixture
def hook() -> Iterator[Webhook]:
    with running_webhook() as webhook:
        yield webhook
