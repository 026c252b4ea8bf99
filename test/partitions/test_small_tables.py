"""An on-demand table or index has one partition while it is small."""

import contextlib

import pytest

from harness import Database, wait_until
from harness.capacity import provisioned, sized, statistic
from harness.indexes import Index, assert_converged, create_indexed, index_relation
from harness.partitions import partitions, wait_for_splits
from harness.tables import create_table
from harness.values import N, S

KEYS = {"id": "N"}
INDEX = Index("ByState", {"state": "S"}, {})
RELATIONS = "SELECT count(*) FROM pg_class"


@pytest.fixture
def db(db):
    """The test clusters' own value is 0."""
    name = "dynamo.small_table_size"
    db.sql("SELECT set_config(name, boot_val, false) FROM pg_settings WHERE name = %s", name)
    return db


def count_partitions(db, name):
    return len(partitions(db, f'dynamo."{name}"'))


def test_an_empty_table_or_index_costs_six_relations(db):
    """A parent, a partition and its TOAST table have an index each."""
    before = db.value(RELATIONS)
    create_table(db, "Plain", KEYS)
    assert db.value(RELATIONS) - before == 6
    create_indexed(db, "Indexed", KEYS, INDEX)
    assert db.value(RELATIONS) - before == 18


def test_more_throughput_brings_all_the_partitions(db):
    warm = {"WarmThroughput": {"WriteUnitsPerSecond": 4001}}
    create_table(db, "Warm", KEYS, **warm)
    create_table(db, "Warmed", KEYS).call("UpdateTable", **warm)
    switch = {"BillingMode": "PROVISIONED", **provisioned(1, 4000)}
    create_table(db, "Switched", KEYS).call("UpdateTable", **switch)
    wait_for_splits(db)
    assert [count_partitions(db, name) for name in ("Warm", "Warmed", "Switched")] == [8, 8, 4]


def test_it_is_throttled_as_if_it_had_all_its_partitions(db):
    def refused_puts(name, key_of):
        items = [sized(200, id=N(key_of(n)), place=N(n)) for n in range(25)]
        puts = [{"PutRequest": {"Item": item}} for item in items]
        reply = db.call("BatchWriteItem", {"RequestItems": {name: puts}})
        return [put["PutRequest"]["Item"]["place"] for put in reply["UnprocessedItems"][name]]

    db.sql("SET dynamo.enforce_capacity = on")
    for name in ("Hot", "Small", "Whole"):
        if name == "Whole":
            db.sql("SET dynamo.small_table_size = 0")
        create_table(db, name, KEYS | {"place": "N"})
    assert [count_partitions(db, name) for name in ("Small", "Whole")] == [1, 4]

    assert len(refused_puts("Hot", lambda n: 1)) == 20
    refused = refused_puts("Small", lambda n: n)
    assert refused == refused_puts("Whole", lambda n: n)
    row = statistic(db.connection, "partitions", table_name="Small")
    assert (row["throttled_writes"], row["write_units"]) == (
        len(refused),
        200 * (25 - len(refused)),
    )


def test_it_splits_when_it_is_no_longer_small(make_cluster):
    with contextlib.closing(Database(make_cluster({"dynamo.small_table_size": "64kB"}))) as db:
        db.sql("CREATE EXTENSION dynamo")
        create_table(db, "Small", KEYS).put({"id": N(1)})
        pinned = create_table(db, "Referenced", KEYS)
        db.sql('CREATE TABLE refers (id numeric REFERENCES dynamo."Referenced")')
        slow = create_table(db, "Provisioned", KEYS, **provisioned(1, 1))
        grown = create_indexed(db, "Grown", KEYS, INDEX)
        items = [sized(1, id=N(n), state=S(f"{n}")) for n in range(200)]
        for table in (pinned, slow, grown):
            table.load(items)
        index = index_relation(db, grown, INDEX)

        def has_split():
            grown.load(items[:25])  # only writes have the partitions measured
            return count_partitions(db, "Grown") == len(partitions(db, index)) == 4

        wait_until(has_split, 60, 0.1)
        wait_for_splits(db)
        assert_converged(grown, INDEX)
        assert grown.sorted(grown.scan()) == items
        assert {count_partitions(db, name) for name in ("Small", "Referenced", "Provisioned")} == {
            1
        }
