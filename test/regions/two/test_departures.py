"""No acknowledged write is lost along with a replica or a region."""

import contextlib

import pytest

from harness import wait_until
from harness.errors import IN_USE, refused
from harness.regions import drain, replicate, wait_until_active
from regions.items import item, key


@contextlib.contextmanager
def open_transaction(region, statement):
    with contextlib.closing(region.connect(autocommit=False)) as holder:
        holder.execute(statement)
        yield holder


def wait_until_ordinary(region):
    wait_until(lambda: region.count("replicas") + region.count("replica_rejects") == 0)


@pytest.mark.parametrize("way", ["Delete", "DeleteTable", "remove region", "removed by it"])
def test_write_that_is_set_aside_outlives_its_sender(world, east, west, table, way):
    table.load([item(1, "old"), item(2, "old")])
    drain(table, east, west)
    with open_transaction(east, f'SELECT FROM dynamo."{table.name}" FOR UPDATE') as holder:
        west.table(table).load([item(1, "acknowledged"), item(2, "overtaken")])
        wait_until(lambda: east.status(table, west, "rejected") == 2)
        if way == "Delete":
            east.update_replicas(table, "Delete", west)
        elif way == "DeleteTable":
            west.table(table).call("DeleteTable")
        else:
            remover, removed = (east, west) if way == "remove region" else (west, east)
            with world.isolate(removed):
                remover.sql("SELECT dynamo_remove_region(%s)", removed.region)
                world.link(removed, remover)
        wait_until(lambda: not {"Replicas", "GlobalTableVersion"} & east.describe(table).keys())
        shown = east.sql("SELECT status, rejected FROM dynamo_replica_status")
        table.on(holder).put(item(2, "later"))
        holder.commit()
    wait_until_ordinary(east)
    assert east.items(table) == [item(1, "acknowledged"), item(2, "later")]
    assert shown == [("DELETED", 2)]
    east.sql(f'TRUNCATE dynamo."{table.name}"')
    wait_until(lambda: west.replicas(table) == {})


def test_inbox_is_applied_after_its_region_is_removed(world, east, west, table):
    drain(table, east, west)
    with open_transaction(east, f'LOCK dynamo."{table.name}" IN SHARE MODE') as holder:
        west.table(table).put(item(1, "acknowledged"))
        wait_until(lambda: east.status(table, west, "waiting") == 1)
        with world.isolate(west):
            holder.execute("SELECT dynamo_remove_region('west')")
            holder.commit()
            wait_until(lambda: east.count("region_inbox") == 0)
            items = east.items(table)
            world.link(west, east)
    assert items == [item(1, "acknowledged")]
    wait_until(lambda: west.replicas(table) == {})


def test_late_write_reaches_a_replica_that_is_made_again(east, west, table):
    relation = f'dynamo."{table.name}"'
    east.sql(f"ALTER TABLE {relation} ADD CONSTRAINT never CHECK (false)")
    west.table(table).put(item(1, "acknowledged"))
    west.table(table).call("DeleteTable")
    wait_until(lambda: east.replicas(table) == {})
    replicate(table, east, west)
    with refused("last writes of a replica that is gone", IN_USE):
        table.call("DeleteTable")
    west.update_replicas(table, "Delete", east)
    wait_until_active(table, east, west)
    assert "last writes" in west.describe(table)["Replicas"][0]["ReplicaStatusDescription"]
    east.sql(f"ALTER TABLE {relation} DROP CONSTRAINT never")
    wait_until(lambda: west.table(table).get(key(1)) == item(1, "acknowledged"))
    drain(table, east, west)


def test_replica_stays_until_its_writes_have_arrived(world, east, west, table):
    """A write that waits in the slot is lost with it, unless the table can send it again."""
    drain(table, east, west)
    with world.cut((west, east)):
        wait_until(lambda: not west.value("SELECT sending FROM dynamo_regions"))
        west.table(table).put(item(1, "acknowledged"))
        with refused("yet to reach region east", IN_USE):
            west.sql(f'DROP TABLE dynamo."{table.name}"')
        east.update_replicas(table, "Delete", west)
        own_status = f"""SELECT definition -> 'Replicas' @> '[{{"ReplicaStatus": "DELETING"}}]'
                         FROM dynamo_internal.tables WHERE name = '{table.name}'"""
        wait_until(lambda: west.value(own_status))
        west.sql("SELECT pg_drop_replication_slot(slot_name) FROM dynamo_regions")
    wait_until(lambda: east.replicas(table) == {})
    assert (east.items(table), west.describe(table)) == ([item(1, "acknowledged")], None)


def test_replica_without_recent_writes_is_deleted_while_cut_off(world, east, west, table):
    west.table(table).put(item(1, "arrived"))
    drain(table, east, west)
    unreported = """SELECT FROM dynamo_internal.replica_versions v
                    JOIN dynamo_internal.replicas r ON r.id = v.replica
                    WHERE stamp > (state #> '{Peers,east,Applied}')::bigint"""
    wait_until(lambda: not west.sql(unreported))
    with world.isolate(west):
        west.table(table).call("DeleteTable")
    wait_until(lambda: east.replicas(table) == {})
    assert east.items(table) == [item(1, "arrived")]
