"""Three regions under conflicts and faults. `make test-regions` runs these."""

import contextlib
import itertools
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from cluster import LOCAL
from harness import Database, wait_until
from harness.errors import IN_USE, refused
from harness.indexes import (
    BY_GROUP,
    BY_RANK,
    add_index,
    assert_converged,
    create_indexed,
    grouped,
    insert_grouped,
)
from harness.regions import QUICK, drain, replicate, running_world, wait_until_active
from harness.tables import create_table
from harness.values import N
from regions.items import KEYS, item, key

NAMES = ("east", "west", "north")
UNTOUCHED = range(100_000_000, 100_020_000)
WRITES_PER_PHASE = 200
DISCONNECTED = (psycopg.OperationalError, psycopg.errors.AdminShutdown)


def skewed(hours):
    return {"LD_PRELOAD": str(LOCAL / "skew.so"), "SKEW_HOURS": str(hours)}


def hours_ahead(region):
    return round((float(region.value("SELECT extract(epoch FROM now())")) - time.time()) / 3600)


def restart(region, kill=False):
    region.close()
    if kill:
        region.cluster.kill()
    region.cluster.restart()


@pytest.fixture
def world():
    with running_world(dict.fromkeys(NAMES, QUICK)) as world:
        yield world


@pytest.fixture
def table(world):
    table = create_table(world.regions[0], "Global", KEYS)
    table.load(item(number, "first") for number in range(3))
    replicate(table, *world.regions)
    drain(table, *world.regions)
    return table


class Writer:
    """Writes items that all regions share, and items of its own whose outcome it knows.

    Both sets move along with time, so that later writes cannot hide a lost one.
    """

    def __init__(self, region, table, number):
        self.region = region
        self.table = table
        self.random = random.Random(number)
        self.first_own = (number + 1) * 1_000_000
        self.outcomes = {}  # of its own items: several after a write that got no reply
        self.writes = 0

    def run(self, began, stop):
        while not stop.is_set():
            try:
                with contextlib.closing(Database(self.region.cluster)) as db:
                    table = self.table.on(db.connection)
                    while not stop.wait(0.002):
                        moment = int((time.monotonic() - began) * 50)
                        self.write_shared(table, moment + self.random.randrange(10))
                        self.write_own(table, self.first_own + moment)
                        self.writes += 1
            except DISCONNECTED:
                stop.wait(0.05)

    def write_shared(self, table, number):
        choice = self.random.randrange(3)
        if choice == 0:
            table.put(grouped(number, f"{self.region.region} {self.writes}"))
        elif choice == 1:
            table.update(key(number), "ADD r :one", values={":one": N(1)})
        else:
            table.delete(key(number))

    def write_own(self, table, number):
        outcome = self.random.choice([None, grouped(number, f"own {self.writes}")])
        self.outcomes.setdefault(number, [None]).append(outcome)
        if outcome:
            table.put(outcome)
        else:
            table.delete(key(number))
        self.outcomes[number] = [outcome]


class Load:
    def __init__(self, table):
        self.table = table
        self.writers = []
        self._runs = []
        self._began = time.monotonic()
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(2 * len(NAMES))

    def start_in(self, region):
        for _ in range(2):
            self.writers.append(writer := Writer(region, self.table, len(self.writers)))
            self._runs.append(self._pool.submit(writer.run, self._began, self._stop))

    def go_on(self):
        """Until every writer has done some more."""
        goals = [(writer, writer.writes + WRITES_PER_PHASE) for writer in self.writers]
        wait_until(
            lambda: (
                any(run.done() for run in self._runs)
                or all(writer.writes >= goal for writer, goal in goals)
            ),
            60,
        )

    def close(self):
        self._stop.set()
        for run in self._runs:
            run.result()


@pytest.mark.parametrize("history", ["0", "1h"])
def test_regions_converge_through_faults(history):
    """With no history, tombstones go at the first moment that is thought safe."""
    settings = {**QUICK, "dynamo.replica_history": history}
    clocks = {"west": skewed(-2), "north": skewed(3)}
    with running_world(dict.fromkeys(NAMES, settings), clocks) as world:
        east, west, north = regions = world.regions
        assert [hours_ahead(region) for region in regions] == [0, -2, 3]
        table = create_indexed(east, "Global", KEYS, BY_GROUP)
        for numbers in (range(500), UNTOUCHED):
            insert_grouped(east.connection, table, numbers)

        with contextlib.closing(Load(table)) as load:
            load.start_in(east)
            replicate(table, east, west, timeout=120)
            load.start_in(west)
            load.go_on()

            # The source and the new replica both die once the first items have arrived.
            with world.cut((east, north)):
                west.update_replicas(table, "Create", north)
                count = 'SELECT count(*) FROM dynamo."Global"'
                wait_until(lambda: north.describe(table) and north.value(count) > 0)
                restart(west, kill=True)
                restart(north, kill=True)
                assert north.describe(table)["TableStatus"] == "CREATING"
            wait_until_active(table, *regions, timeout=120)
            load.start_in(north)
            load.go_on()

            with world.isolate(west):
                add_index(west.table(table), BY_RANK)
                load.go_on()
            load.go_on()
            with world.cut((east, north), (north, east)):
                load.go_on()
                restart(east)
                load.go_on()
            restart(north, kill=True)
            load.go_on()

        for region in regions:
            wait_until(lambda: region.count("replica_rejects") == 0)  # noqa: B023
        drain(table, *regions)
        for region in regions:
            wait_until(lambda: region.count("replica_rejects") == 0)  # noqa: B023

        items = {int(each["id"]["N"]): each for each in east.items(table)}
        for region in (west, north):
            theirs = {int(each["id"]["N"]): each for each in region.items(table)}
            differing = [n for n in items.keys() | theirs.keys() if items.get(n) != theirs.get(n)]
            assert not differing, f"{len(differing)} items differ in {region.region}"
        assert all(items.get(number) == grouped(number) for number in UNTOUCHED)
        for writer in load.writers:
            for number, outcomes in writer.outcomes.items():
                assert items.get(number) in outcomes
        for region in regions:
            assert_converged(region.table(table), BY_GROUP, BY_RANK)
            assert region.value("SELECT sum(conflicts) FROM dynamo_replica_status") > 0
            assert region.sql("SELECT DISTINCT error FROM dynamo_replica_status") == [(None,)]
            if history == "0":
                wait_until(lambda: region.count("replica_versions") == 0)  # noqa: B023


@pytest.mark.parametrize("history", ["0", "1h"])
def test_write_beats_what_it_replaces_whatever_the_clock(history):
    settings = {**QUICK, "dynamo.replica_history": history}
    with running_world(dict.fromkeys(NAMES[:2], settings), {"east": skewed(5)}) as world:
        east, west = world.regions
        table = create_table(east, "Global", KEYS)
        assert hours_ahead(east) == 5
        replicate(table, east, west)
        table.load([item(1, "from the future"), item(2, "from the future")])
        table.delete(key(2))
        drain(table, east, west)
        if history == "0":
            wait_until(lambda: east.count("replica_versions") + west.count("replica_versions") == 0)

        # The restart clears the clock's memory, and nothing arrives to set it again.
        with world.isolate(west):
            wait_until(lambda: west.count("region_inbox") == 0)
            restart(west, kill=True)
            west.table(table).load([item(1, "after"), item(2, "after")])
        wait_until(lambda: east.items(table) == [item(1, "after"), item(2, "after")])


def test_tombstone_waits_for_the_slowest_link(world, table):
    east, west, north = world.regions
    for region in world.regions:
        region.reconfigure({"dynamo.replica_history": 0})
    wait_until(lambda: north.count("replica_versions") == 0)
    with world.cut((east, north)):
        table.put(item(1, "late"))
        wait_until(lambda: west.table(table).get(key(1)) == item(1, "late"))
        west.table(table).delete(key(1))
        for _ in range(5):
            drain(table, west, north)
        assert north.count("replica_versions") == 1
    drain(table, *world.regions)
    for region in world.regions:
        assert region.items(table) == [item(0, "first"), item(2, "first")]
        wait_until(lambda: region.count("replica_versions") == 0)  # noqa: B023


def test_last_writes_of_a_lost_region_reach_all(world, table):
    east, west, north = world.regions
    expected = [item(0, "last"), item(2, "first")]
    with world.cut((east, north)):
        table.put(item(0, "last"))
        table.delete(key(1))
        wait_until(lambda: west.items(table) == expected)
        east.cluster.kill()
    north.sql("SELECT dynamo_remove_region('east')")
    wait_until_active(table, west, north)
    wait_until(lambda: north.items(table) == expected)


def test_write_of_a_lost_region_is_passed_on_once_it_applies(world, table):
    east, west, north = world.regions
    west.sql('ALTER TABLE dynamo."Global" ADD CONSTRAINT small CHECK (pk < 3)')
    with world.cut((east, north)):
        table.put(item(3, "last"))
        wait_until(lambda: west.status(table, east, "rejected") == 1)
        east.cluster.kill()
    west.sql("SELECT dynamo_remove_region('east')")
    wait_until_active(table, west, north)
    with refused("last writes", IN_USE):
        west.table(table).call("DeleteTable")
    west.sql('ALTER TABLE dynamo."Global" DROP CONSTRAINT small')
    wait_until(lambda: north.table(table).get(key(3)) == item(3, "last"))


def test_another_region_finishes_a_fill(world):
    east, west, north = world.regions
    table = create_table(east, "Global", KEYS)
    insert_grouped(east.connection, table, range(100))
    replicate(table, east, west)
    with world.cut((north, east)):
        east.update_replicas(table, "Create", north)
        wait_until(lambda: north.describe(table) and "north" in west.replicas(table))
        east.cluster.kill()
    west.sql("SELECT dynamo_remove_region('east')")
    wait_until_active(table, west, north)
    assert north.items(table) == [grouped(number) for number in range(100)]


def test_region_just_added_counts_for_an_invitation():
    """North's worker lists its regions only once in each interval."""
    slow = {**QUICK, "dynamo.replica_interval": "3s"}
    with running_world({"east": QUICK, "north": slow}) as world:
        east, north = world.regions
        replicate(create_table(east, "Earlier", KEYS), east, north)
        table = create_table(east, "Global", KEYS)
        world.add("west", QUICK, {})
        east.update_replicas(table, "Create", *world.regions[1:])
        wait_until(lambda: east.replicas(table)["north"] != "CREATING", 60)
        assert east.replicas(table)["north"] == "ACTIVE"


def test_two_regions_invite_at_once():
    with running_world(dict.fromkeys([*NAMES, "south"], QUICK)) as world:
        east, west, north, south = world.regions
        table = create_table(east, "Global", KEYS)
        replicate(table, east, west)
        sides = [east, north], [west, south]
        with world.cut(*itertools.product(*sides), *itertools.product(*reversed(sides))):
            east.update_replicas(table, "Create", north)
            west.update_replicas(table, "Create", south)
            table.put(item(1, "east"))
            west.table(table).put(item(2, "west"))
        wait_until_active(table, *world.regions)
        drain(table, *world.regions)
        for region in world.regions:
            assert region.items(table) == [item(1, "east"), item(2, "west")]


def test_failover_to_a_standby_that_lacks_writes(world, table):
    east, west, north = world.regions
    standby = world.lagging_standby(east)
    with world.cut((east, north)):
        table.put(item(0, "reached only the west"))
        west.table(table).delete(key(1))
        west.table(table).put(item(3, "acknowledged by the old primary"))
        drain(table, east, west)
        world.fail_over(east, standby)
    east.table(table).put(item(4, "after the failover"))

    expected = [
        item(0, "reached only the west"),
        item(2, "first"),
        item(3, "acknowledged by the old primary"),
        item(4, "after the failover"),
    ]
    for region in world.regions:
        wait_until(lambda: region.items(table) == expected)  # noqa: B023


def test_region_put_back_from_a_copy_of_its_disk(world, table):
    """It keeps its slots and its timeline."""
    east, west, _ = world.regions
    data = east.cluster.data
    copy = data.with_name("copy")
    east.cluster.stop()
    subprocess.run(["cp", "-a", data, copy], check=True)
    restart(east)
    east.table(table).put(item(0, "lost with the disk"))
    west.table(table).delete(key(1))
    drain(table, *world.regions)

    east.cluster.stop()  # which confirms to the others all that it has had
    data.rename(data.with_name("old"))
    copy.rename(data)
    restart(east)
    east.table(table).put(item(3, "passed over at first"))
    east.sql("SELECT pg_switch_wal()")

    expected = [item(0, "lost with the disk"), item(2, "first"), item(3, "passed over at first")]
    for region in world.regions:
        wait_until(lambda: region.items(table) == expected)  # noqa: B023


def test_former_primary_drops_its_slots(world):
    east = world.regions[0]
    slots = "SELECT count(*) FROM pg_replication_slots"
    wait_until(lambda: east.value(slots) == 2)
    (east.cluster.data / "standby.signal").touch()
    restart(east)
    wait_until(lambda: east.value(slots) == 0)


def test_region_restored_from_too_long_ago_leaves(world, table):
    east, west, north = world.regions
    standby = world.lagging_standby(east)
    west.table(table).delete(key(1))
    drain(table, *world.regions)
    for region in world.regions:
        region.reconfigure({"dynamo.replica_history": 0})
    wait_until(lambda: west.count("replica_versions") + north.count("replica_versions") == 0)
    world.fail_over(east, standby)

    wait_until(lambda: east.replicas(table) == {})
    wait_until_active(table, west, north)
    assert "no longer a replica" in standby.log.read_text()
    assert west.items(table) == north.items(table) == [item(0, "first"), item(2, "first")]


def test_slot_that_outgrows_its_limit_loses_no_write(world, table):
    east, west, _ = world.regions
    east.reconfigure({"max_slot_wal_keep_size": "1MB"})
    epoch = "SELECT epoch FROM dynamo_internal.region_links WHERE region = 'west'"
    before = east.value(epoch)

    def is_renewed():
        east.sql("SELECT pg_switch_wal()")
        east.sql("CHECKPOINT")
        return east.value(epoch) != before

    with world.cut((east, west)):
        table.put(item(0, "second"))
        table.delete(key(1))
        wait_until(is_renewed, interval=0.2)
        east.reconfigure({"max_slot_wal_keep_size": -1})
    wait_until(lambda: west.items(table) == [item(0, "second"), item(2, "first")])


def test_database_made_from_a_template_is_no_region(world, table):
    east, west, _ = world.regions
    for (subscription,) in (subscriptions := east.sql("SELECT subscription FROM dynamo_regions")):
        east.sql(f"ALTER SUBSCRIPTION {subscription} DISABLE")
    east.close()
    with world.isolate(east), contextlib.closing(Database(east.cluster, "template1")) as admin:
        admin.sql("CREATE DATABASE copy TEMPLATE postgres")
    for (subscription,) in subscriptions:
        east.sql(f"ALTER SUBSCRIPTION {subscription} ENABLE")

    with contextlib.closing(Database(east.cluster, "copy")) as copy:
        copied = table.on(copy.connection)
        copied.put(item(0, "only in the copy"))
        wait_until(lambda: "Replicas" not in copied.call("DescribeTable")["Table"])
        assert copy.sql("TABLE dynamo_regions") == []
    drain(table, *world.regions)
    assert west.table(table).get(key(0)) == item(0, "first")
