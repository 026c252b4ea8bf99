"""Logical replication of a table's items to another server that has the extension."""

import contextlib

from harness import Database, wait_until
from harness.indexes import BY_GROUP, assert_converged, create_indexed, grouped
from harness.values import N


def test_a_subscriber_gets_the_items_and_keeps_its_own_index(db, make_cluster):
    table = create_indexed(db, "Music", {"id": "N"}, BY_GROUP)
    table.load(map(grouped, range(5)))
    db.sql('CREATE PUBLICATION music FOR TABLE dynamo."Music" WITH (publish_via_partition_root)')

    with contextlib.closing(Database(make_cluster())) as other:
        other.sql("CREATE EXTENSION dynamo")
        copy = create_indexed(other, "Music", {"id": "N"}, BY_GROUP)
        source = db.cluster.conninfo(db.name)
        other.sql(f"CREATE SUBSCRIPTION music CONNECTION '{source}' PUBLICATION music")
        wait_until(lambda: other.sql("SELECT FROM pg_subscription_rel WHERE srsubstate = 'r'"))

        table.put(grouped(1, "moved"))
        table.delete({"id": N(2)})
        table.put(grouped(9))
        wait_until(lambda: copy.sorted(copy.scan()) == table.sorted(table.scan()))
        assert_converged(copy, BY_GROUP)
        other.sql("DROP SUBSCRIPTION music")
