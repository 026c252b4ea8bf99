"""A table is distributed or has replicas, never both."""

import pytest

from harness.distributed import distribute, owned_table
from harness.errors import refused

CREATE = [{"Create": {"RegionName": "west"}}]


@pytest.fixture
def table(citus, db):
    """In a database that has another region, where nothing listens."""
    db.sql("SELECT dynamo_add_region('west', %s)", f"host={citus.coordinator.data}/nowhere")
    yield owned_table(db, "Things", {"id": "N"})
    db.sql("SELECT dynamo_remove_region('west')")


def test_distributed_table_gets_no_replica(db, table):
    distribute(db, table)
    with refused("distributed over Citus, and so cannot have replicas"):
        table.call("UpdateTable", ReplicaUpdates=CREATE)
    assert "Replicas" not in table.call("DescribeTable")["Table"]


def test_table_with_a_replica_is_not_distributed(db, table):
    table.call("UpdateTable", ReplicaUpdates=CREATE)
    with refused("has replicas, and so cannot be distributed"):
        distribute(db, table)
