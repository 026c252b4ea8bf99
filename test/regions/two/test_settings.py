"""The settings and indexes that replicas share."""

from harness import wait_until
from harness.indexes import (
    BY_GROUP,
    BY_RANK,
    Index,
    add_index,
    assert_converged,
    grouped,
    index_deletion,
)
from harness.partitions import partitions
from harness.regions import drain, replicate
from harness.tables import create_table
from harness.values import N, S
from regions.items import KEYS, item, key
from regions.two.pair import definition, index_names, same_items, wait_for_indexes


def test_each_region_has_its_own_insights(east, west, table):
    there = west.table(table)
    enable = {"ContributorInsightsAction": "ENABLE"}

    def listed(replica):
        summaries = replica.call("ListContributorInsights")["ContributorInsightsSummaries"]
        return [summary.get("IndexName") for summary in summaries]

    table.call("UpdateContributorInsights", **enable)
    there.call("UpdateContributorInsights", IndexName=BY_GROUP.name, **enable)
    table.call("UpdateTable", TableClass="STANDARD_INFREQUENT_ACCESS")
    wait_until(lambda: "TableClassSummary" in west.describe(table))
    assert (listed(table), listed(there)) == ([None], [BY_GROUP.name])

    table.call("UpdateTable", **index_deletion(BY_GROUP))
    wait_until(lambda: "GlobalSecondaryIndexes" not in west.describe(table))
    assert (listed(table), listed(there)) == ([None], [])


def test_settings_are_shared(world, east, west, table):
    there = west.table(table)
    by_size = Index("by_size", {"size": "N"}, {})
    table.load({**grouped(number), "size": N(number)} for number in range(20))
    expiry = {"Enabled": True, "AttributeName": "until"}
    with world.isolate(west):
        add_index(there, by_size)
        table.put({"id": N(99), "size": S("no number")})
        table.call("UpdateTimeToLive", TimeToLiveSpecification=expiry)
    wait_until(lambda: len(east.describe(table)["GlobalSecondaryIndexes"]) == 2)
    wait_until(lambda: "AttributeName" in there.call("DescribeTimeToLive")["TimeToLiveDescription"])
    assert len(same_items(table, east, west)) == 21
    for each in (table, there):
        assert_converged(each, BY_GROUP, by_size)

    table.call("UpdateTable", **index_deletion(BY_GROUP), TableClass="STANDARD_INFREQUENT_ACCESS")
    wait_until(lambda: "TableClassSummary" in west.describe(table))
    assert index_names(west, table) == {"by_size"}

    west.reconfigure({"dynamo.ttl_sweep": "off"})
    now = int(west.value("SELECT extract(epoch FROM now())"))
    there.put({"id": N(100), "until": N(now - 10)})
    wait_until(lambda: there.get(key(100)) is None)


def test_indexes_changed_at_once_are_all_kept(world, east, west, table):
    by_size = Index("by_size", {"size": "N"}, {})
    table.load({**grouped(number), "size": N(number)} for number in range(20))
    with world.isolate(west):
        add_index(table, by_size)
        add_index(west.table(table), BY_RANK)
        west.table(table).call("UpdateTable", **index_deletion(BY_GROUP))
        table.call("UpdateTable", TableClass="STANDARD_INFREQUENT_ACCESS")
    wait_for_indexes(table, world.regions, by_size, BY_RANK)
    drain(table, east, west)
    for region in world.regions:
        assert "TableClassSummary" in region.describe(table)
        assert_converged(region.table(table), by_size, BY_RANK)


def test_every_kind_of_throughput_and_key_is_shared(east, west, name):
    def units(count):
        return {"ProvisionedThroughput": {"ReadCapacityUnits": count, "WriteCapacityUnits": "9"}}

    def change(**members):
        updates = [{"Update": {"IndexName": "wide", **members}}]
        return {"GlobalSecondaryIndexUpdates": updates, **members}

    def shared(region):
        index = definition(region, table)["GlobalSecondaryIndexes"][0]
        members = ["BillingMode", "ThroughputHistory", "KeySchema", "Projection"]
        members += [f"{kind}Throughput" for kind in ("Provisioned", "OnDemand", "Warm")]
        return [
            each.get(member) for each in (definition(region, table), index) for member in members
        ]

    names = {"a\1\2" + "é" * 100: "HASH", "b": "HASH", "c": "RANGE"}
    creation = {
        "IndexName": "wide",
        "KeySchema": [{"AttributeName": a, "KeyType": kind} for a, kind in names.items()],
        "Projection": {"ProjectionType": "INCLUDE", "NonKeyAttributes": ["x", "y"]},
        "WarmThroughput": None,
    }
    table = create_table(east, name, KEYS)
    replicate(table, east, west)
    for request in [
        {
            "AttributeDefinitions": [{"AttributeName": a, "AttributeType": "B"} for a in names],
            "GlobalSecondaryIndexUpdates": [{"Create": creation}],
        },
        change(OnDemandThroughput={"MaxReadRequestUnits": 5}),
        change(WarmThroughput={"ReadUnitsPerSecond": 13_000}),
        change(**units(5)) | {"BillingMode": "PROVISIONED"},
        change(**units(6)),
        change(**units(4)),
    ]:
        table.call("UpdateTable", **request)
        wait_for_indexes(table, [west], Index("wide", {}, {}))
        wait_until(lambda: shared(west) == shared(east))
    assert west.status(table, east, "error") is None


def test_index_follows_a_billing_mode_that_changed_at_once(world, east, west, table):
    def units(count):
        return {"ProvisionedThroughput": {"ReadCapacityUnits": count, "WriteCapacityUnits": count}}

    with world.isolate(west):
        add_index(west.table(table), BY_RANK)
        updates = [{"Update": {"IndexName": BY_GROUP.name, **units(3)}}]
        table.call(
            "UpdateTable",
            BillingMode="PROVISIONED",
            GlobalSecondaryIndexUpdates=updates,
            **units(7),
        )

    def reads(region):
        indexes = region.describe(table)["GlobalSecondaryIndexes"]
        return {i["IndexName"]: i["ProvisionedThroughput"]["ReadCapacityUnits"] for i in indexes}

    wait_until(lambda: reads(east) == reads(west) == {"by_group": 3, "by_rank": 7})


def test_indexes_that_clash_wait_for_a_choice(world, east, west, table):
    numeric, textual = (Index(f"by_{kind}", {"size": kind}, {}) for kind in "NS")
    with world.isolate(west):
        add_index(table, numeric)
        add_index(west.table(table), textual)
    assert "different types" in wait_until(lambda: east.status(table, west, "error"))
    table.put(item(1, "a"))
    assert same_items(table, east, west) == [item(1, "a")]

    table.call("UpdateTable", **index_deletion(numeric))
    wait_for_indexes(table, world.regions, BY_GROUP, textual)
    wait_until(lambda: east.status(table, west, "error") is None)


def test_setting_that_cannot_be_shared_shows(east, west, table):
    east.reconfigure({"dynamo.volume_encrypted": "on"})
    wait_until(lambda: east.value("SHOW dynamo.volume_encrypted") == "on")
    table.call("UpdateTable", SSESpecification={"Enabled": True})
    assert "volume_encrypted" in wait_until(lambda: west.status(table, east, "error"))
    table.call("UpdateTable", SSESpecification={"Enabled": False})
    wait_until(lambda: west.status(table, east, "error") is None)


def test_autovacuum_makes_way_for_a_shared_setting(east, west, table):
    partition = 'dynamo_internal."{}"'.format(partitions(west, f'dynamo."{table.name}"')[0])
    west.sql(f"""ALTER TABLE {partition} SET (
        autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1,
        autovacuum_vacuum_insert_threshold = 100)""")
    # If autovacuum saw only the first rows counted, it would start an ANALYZE, and as slow a one.
    with west.connection.transaction():
        west.table(table).load(item(number, "x" * 1800) for number in range(2000))
    west.reconfigure({"autovacuum_naptime": 1})
    vacuums = "SELECT FROM pg_stat_progress_vacuum WHERE relid = %s::regclass"
    wait_until(lambda: west.sql(vacuums, partition))
    west.reconfigure({"autovacuum_naptime": 60})
    add_index(table, Index("by_size", {"size": "N"}, {}))
    wait_until(lambda: len(west.describe(table)["GlobalSecondaryIndexes"]) == 2, timeout=10)
