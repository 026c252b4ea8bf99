"""Two clusters that have added each other, and a global table for each test."""

import itertools

import psycopg
import pytest

from harness import wait_until
from harness.endpoint import free_port
from harness.errors import IN_USE
from harness.indexes import (
    BY_GROUP,
    create_indexed,
)
from harness.regions import QUICK, replicate, running_world
from regions.items import KEYS

numbers = itertools.count(1)


@pytest.fixture(scope="module")
def world():
    settings = {**QUICK, "dynamo.ttl_interval": "50ms"}
    with running_world(
        {"east": {**settings, "dynamo.http_port": free_port()}, "west": settings}
    ) as world:
        yield world


@pytest.fixture
def east(world):
    return world.regions[0]


@pytest.fixture
def west(world):
    return world.regions[1]


def is_dropped(region, name):
    """A replica stays while it is sending writes again."""
    try:
        region.sql(f'DROP TABLE IF EXISTS dynamo."{name}" CASCADE')
    except psycopg.Error as error:
        if error.sqlstate != IN_USE:
            raise
        return False
    return True


@pytest.fixture
def name(world):
    """Of a table that is dropped from both regions afterwards."""
    yield (name := f"Global{next(numbers)}")
    for region in reversed(world.regions):
        wait_until(lambda region=region: is_dropped(region, name))


@pytest.fixture
def table(east, west, name):
    table = create_indexed(east, name, KEYS, BY_GROUP)
    replicate(table, east, west)
    return table
