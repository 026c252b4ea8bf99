"""Here db and endpoint are on the coordinator of the shared Citus cluster."""

import contextlib
import itertools

import pytest

from harness.endpoint import Endpoint

database_numbers = itertools.count(1)


@pytest.fixture
def db(citus):
    database = citus.create_database(f"spread_{next(database_numbers)}")
    yield database
    citus.drop_database(database)


@pytest.fixture(scope="session")
def endpoint(citus):
    endpoint = Endpoint(citus.coordinator)
    with contextlib.closing(endpoint.db):
        yield endpoint
