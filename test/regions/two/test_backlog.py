"""A region whose inbox is filling slows the writers that fill it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.backlog import impatient, puts_until_slowed
from harness.regions import QUICK, drain, replicate, running_world
from harness.tables import create_table
from regions.items import KEYS, item
from regions.two.pair import same_items

SLOWED = "are waiting for another region to catch up"
TEXT = "x" * 10_000


@pytest.fixture(scope="module")
def world():
    """In the west, each table has a share of 256 KB."""
    west = {**QUICK, "dynamo.replica_inbox_size": "4MB"}
    with running_world({"east": QUICK, "west": west}) as world:
        yield world


@contextlib.contextmanager
def filled(east, west, table):
    """The table is locked in the west, so that it can neither apply writes nor report."""
    drain(table, east, west)
    with contextlib.closing(west.connect(autocommit=False)) as holder:
        holder.execute(f'LOCK dynamo."{table.name}"')
        yield puts_until_slowed(east, table, (item(n, TEXT) for n in range(2000)), SLOWED)


def test_only_the_table_that_is_behind_is_slowed_until_it_catches_up(east, west, table):
    other = create_table(east, "Other", KEYS)
    replicate(other, east, west)
    with ThreadPoolExecutor(1) as pool:
        with filled(east, west, table) as count:
            assert count >= 25
            waiter = pool.submit(table.on(east.connect()).put, item(count, TEXT))

            impatient(east, other).load(item(number, "a") for number in range(100))
            wait_until(lambda: len(west.items(other)) == 100)
            east.sql(f'INSERT INTO dynamo."{table.name}" VALUES (-1, %s)', item(-1, "a"))
            assert not waiter.done()

        # The limit is lifted well before the two seconds after which it would run out.
        wait_until(lambda: west.status(table, east, "waiting") == 0)
        impatient(east, table, "1s").put(item(-2, "a"))
        waiter.result()
    assert len(same_items(table, east, west)) == count + 3


def test_a_region_that_is_cut_off_slows_nobody(world, east, west, table):
    with filled(east, west, table) as count, world.isolate(west):
        impatient(east, table, "20s").put(item(count, TEXT))
        impatient(east, table).load(item(count + n, TEXT) for n in range(1, 100))
    assert len(same_items(table, east, west)) == count + 100
