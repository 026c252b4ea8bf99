"""Regions are updated one at a time, so for a while they run different versions."""

import contextlib

import psycopg
import pytest

from harness import wait_until
from harness.backlog import impatient
from harness.errors import IN_USE, refused
from harness.regions import QUICK, drain, replicate, running_world
from harness.tables import create_table
from harness.values import S
from release.updating import released_cluster

OLD, ACKNOWLEDGED = ({"id": S("a"), "v": S(value)} for value in ("old", "acknowledged"))


@pytest.fixture(scope="module")
def regions():
    with (
        released_cluster("1.0", {**QUICK, "dynamo.region": "older"}) as db,
        running_world({"newer": {**QUICK, "dynamo.replica_inbox_size": "4MB"}}) as world,
    ):
        yield world.regions[0], world.join(db.cluster, "older")


def is_deleted(table):
    try:
        table.call("DeleteTable")
    except psycopg.Error as error:
        if error.sqlstate != IN_USE:
            raise
        return False
    return True


@pytest.mark.parametrize("way", ["DeleteTable", "Delete"])
def test_replica_stays_until_a_region_that_would_drop_its_writes_has_applied_them(regions, way):
    newer, older = regions
    table = create_table(newer, f"By{way}", {"id": "S"})
    table.put(OLD)
    replicate(table, newer, older)
    drain(table, newer, older)
    with contextlib.closing(older.connect(autocommit=False)) as holder:
        holder.execute(f'SELECT FROM dynamo."{table.name}" FOR UPDATE')
        table.put(ACKNOWLEDGED)
        wait_until(lambda: older.status(table, newer, "rejected") == 1)
        if way == "Delete":
            older.update_replicas(table, "Delete", newer)
            drain(table, newer, older)
            assert older.replicas(table) == {"newer": "DELETING"}
        else:
            with refused("region older has yet to apply", IN_USE):
                table.call("DeleteTable")
    if way == "DeleteTable":
        wait_until(lambda: is_deleted(table))
    wait_until(lambda: older.replicas(table) == {})
    assert (older.items(table), newer.describe(table)) == ([ACKNOWLEDGED], None)


def test_older_region_ignores_the_limits_of_a_filling_inbox(regions):
    newer, older = regions
    table = create_table(newer, "Limited", {"id": "S"})
    replicate(table, newer, older)
    items = [{"id": S(f"{number:02}"), "v": S("x" * 10_000)} for number in range(50)]
    with contextlib.closing(newer.connect(autocommit=False)) as holder:
        holder.execute(f'LOCK dynamo."{table.name}" IN SHARE MODE')
        older.table(table).load(items[:-1])
        limits = "SELECT count(*) FROM dynamo_internal.region_outbox WHERE body ? 'Room'"
        wait_until(lambda: newer.value(limits))
        since = newer.value("SELECT pg_current_wal_lsn()::text")
        sent = "SELECT confirmed_flush_lsn >= %s FROM pg_replication_slots"
        wait_until(lambda: newer.value(sent, since))
        impatient(older, table).put(items[-1])
    drain(table, newer, older)
    assert newer.items(table) == items
    assert older.status(table, newer, "(status, error)::text") == "(ACTIVE,)"
