"""A Kinesis on loopback, and a table that may send to it."""

from collections.abc import Iterator

import pytest

from harness import Database
from harness.kinesis import MockKinesis, running_kinesis
from harness.tables import Table, create_table


@pytest.fixture
def kinesis() -> Iterator[MockKinesis]:
    with running_kinesis() as server:
        yield server


@pytest.fixture
def orders(db: Database, kinesis: MockKinesis) -> Table:
    kinesis.serve(db)
    return create_table(db, "Orders", {"id": "S"})
