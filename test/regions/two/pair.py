"""What the tests of two regions share."""

from harness import call, wait_until
from harness.internals import stored_definition
from harness.regions import drain
from harness.tables import Table, table_request
from regions.items import KEYS

CONFLICT = "ZD041"


def same_items(table, east, west):
    drain(table, east, west)
    items = east.items(table)
    assert west.items(table) == items
    return items


def failure(region, table):
    wait_until(lambda: list(region.replicas(table).values()) == ["CREATION_FAILED"])
    return region.describe(table)["Replicas"][0]["ReplicaStatusDescription"]


def owned_table(region, name, role):
    region.sql(f"CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA dynamo TO {role}")
    connection = region.connect(user=role)
    call(connection, "CreateTable", table_request(name, KEYS))
    return Table(connection, name, ("id",))


def create_in(region):
    return [{"Create": {"RegionName": region.region}}]


def index_names(region, table):
    return {i["IndexName"] for i in region.describe(table).get("GlobalSecondaryIndexes", [])}


def wait_for_indexes(table, regions, *indexes):
    names = {index.name for index in indexes}
    wait_until(lambda: all(index_names(region, table) == names for region in regions))


def definition(region, table):
    return stored_definition(region, table.name)
